"""Making each clip of a `fbank_pitch` batch sound like another voice, microphone and pace."""

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from emodsc.models.frames import Frames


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


def hide_runs(values: Tensor, axis: int, most: float) -> Tensor:
    """Zero one run along `axis` in each clip, of up to the share `most`."""
    size, shape = values.shape[axis], (len(values), 1, 1)
    centre, width = size * torch.rand(2, *shape, device=values.device)
    places = torch.arange(size, device=values.device).view((-1, 1) if axis == 1 else (1, -1))
    return values.where((places - centre).abs() >= most * width / 2, 0)
