"""Convolutions over time, pooled to a mean and a deviation."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from emodsc.augment.specaugment import SpecAugment
from emodsc.models.base import Shape
from emodsc.models.layers.frames import Frames, is_real
from emodsc.models.layers.standardise import Standardise

# Kernel, stride and dilation. The last layer sees 0.65 s.
_LAYERS = ((5, 2, 1), (3, 2, 1), (3, 1, 2), (3, 1, 4))
# Pitch and periodicity are two rows beside dozens of bands, and would hardly be heard.
_PITCH_GAIN = 3


class TdnnNetwork(nn.Module):
    def __init__(self, shape: Shape, width: int, perturbation: float, classes: int) -> None:
        super().__init__()
        self.scaler, self.perturbation = Standardise(shape), perturbation
        self.layers = nn.ModuleList(
            nn.Sequential(
                nn.Conv1d(inputs, width, kernel, stride, kernel // 2 * gap, gap, bias=False),
                nn.BatchNorm1d(width),
                nn.ReLU(inplace=True),
            )
            for inputs, (kernel, stride, gap) in zip([shape[0]] + [width] * 3, _LAYERS, strict=True)
        )
        self.head = nn.Sequential(nn.Dropout(0.3), nn.Linear(2 * width * len(_LAYERS), classes))

    def fit_inputs(self, batches: Iterable[list[Frames]]) -> None:
        self.scaler.fit(batch for (batch,) in batches)
        self.scaler.deviation[-2:] /= _PITCH_GAIN

    def forward(self, batch: Frames) -> Tensor:
        amount = self.perturbation if self.training else 0
        values, lengths = perturb(batch, amount) if amount else batch
        values = self.scaler(values)
        if amount:
            values = _masked(values, 0.2 * amount)
        values, pooled = values * is_real(lengths, values.shape[2])[:, None], []
        for layer, (_, stride, _) in zip(self.layers, _LAYERS, strict=True):
            values, lengths = layer(values), (lengths + stride - 1) // stride
            values = values * is_real(lengths, values.shape[2])[:, None]
            mean, square = (each.sum(dim=2) / lengths[:, None] for each in (values, values**2))
            pooled += [mean, (square - mean**2).clamp(min=1e-4).sqrt()]
        logits: Tensor = self.head(torch.cat(pooled, dim=1))
        return logits


def perturb(batch: Frames, amount: float) -> Frames:
    values, lengths = batch
    bands, pitch, periodicity = values[:, :-2], values[:, -2:-1], values[:, -1:]
    places = torch.arange(bands.shape[1], device=values.device)

    def drawn(most: float, count: int = 1) -> Tensor:
        return amount * most * (2 * torch.rand(len(values), count, 1, device=values.device) - 1)

    # A longer or shorter vocal tract, and a higher or lower voice to go with it.
    tract = drawn(0.06)
    sources = (places[:, None] * (1 - tract)).clamp(max=len(places) - 1)
    bands = (1 - (sources - places).abs()).clamp(min=0) @ bands
    pitch = pitch + 2 * tract + drawn(0.15)
    # A smooth curve over the bands, of which the first term is plain gain.
    curves = torch.cos(torch.pi * places[:, None] / len(places) * places[:4])
    bands = bands + curves @ drawn(3, 4)
    values = torch.cat([bands, pitch, periodicity], dim=1)
    frames = max(round(values.shape[2] * (1 + float(drawn(0.1)[0]))), 1)
    paced = (lengths * frames // values.shape[2]).clamp(min=1)
    return Frames(interpolate(values, frames, mode="nearest"), paced)


def _masked(values: Tensor, share: float) -> Tensor:
    """Zero one run of bands and one of frames in each clip, each of up to `share` of them."""
    masker = SpecAugment(max_frequency_share=share, max_time_share=share)
    # Seeded from torch, so that one seed still decides the whole run.
    rng = np.random.default_rng(int(torch.randint(2**62, ())))
    hidden = np.stack([masker.mask(rng, *values.shape[1:]) for _ in range(len(values))])
    return values.masked_fill(torch.from_numpy(hidden).to(values.device), 0)
