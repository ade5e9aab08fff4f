"""From the frozen layers' states, through the upper layers, to a head on each one's moments."""

import math
from collections.abc import Iterable, Sequence
from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import layer_norm
from torch.nn.utils.rnn import pad_sequence

from emodsc.features.encoders.source import layers_at
from emodsc.features.encoders.whisper import POSITIONS, Whisper
from emodsc.features.hidden_states import TAIL, HiddenStates
from emodsc.models.finetune.adapters import adapted
from emodsc.models.layers.frames import Frames, is_real
from emodsc.models.layers.standardise import Standardise

# A step keeps all that it computes, so it hears at most 8 s of a clip.
_TRAINED_FRAMES = 400
_WINDOWS_AT_ONCE, _CLIPS_FOR_SCALER = 32, 256
# The head's steps are those of one with this many inputs, whatever the encoder's size.
_HEAD_INPUTS = 512


def upper_layers(base: HiddenStates, rank: int | None, pace: float) -> list[nn.Module]:
    whole = base.model_copy(update={"depth": 1, "precision": "float32"}).network("cpu")
    assert isinstance(whole, Whisper)
    frozen = layers_at(base.depth, len(whole.layers))
    return [adapted(layer, rank, pace) for layer in whole.layers[frozen:]]


class Finetuned(nn.Module):
    def __init__(self, layers: Sequence[nn.Module], width: int, crop: float, classes: int) -> None:
        super().__init__()
        self.layers, self.crop = nn.ModuleList(layers), crop
        inputs = 2 * width * (1 + len(layers))
        self.scaler, self.gain = Standardise((inputs,)), min(_HEAD_INPUTS / inputs, 1)
        self.dropout, self.head = nn.Dropout(0.1), nn.Linear(inputs, classes)
        # A random head's first gradients would only spoil the layers.
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    @torch.no_grad()
    def fit_inputs(self, batches: Iterable[list[Frames]]) -> None:
        found: list[Tensor] = []
        for (batch,) in batches:
            found += self._moments(list(map(self._stretch, _windows(batch))))
            if len(found) >= _CLIPS_FOR_SCALER:
                break
        self.scaler.fit([torch.stack(found)])

    def forward(self, batch: Frames) -> Tensor:
        clips = _windows(batch)
        if self.training:
            clips = [self._stretch(each)[None] for each in clips]
        every, most = [window for each in clips for window in each], _WINDOWS_AT_ONCE
        pooled = torch.cat([self._moments(every[n : n + most]) for n in range(0, len(every), most)])
        outputs = self.head(self.dropout(self.scaler(pooled)) * self.gain)
        return torch.stack([each.mean(dim=0) for each in outputs.split(list(map(len, clips)))])

    def _stretch(self, windows: Tensor) -> Tensor:
        """Return a random stretch of one of a clip's windows, and that window's tail."""
        window = windows[int(torch.randint(len(windows), ()))]
        own = len(window) - TAIL
        frames = min(math.ceil(self.crop * own), _TRAINED_FRAMES)
        start = int(torch.randint(own - frames + 1, ()))
        return torch.cat([window[start : start + frames], window[own:]])

    def _moments(self, windows: list[Tensor]) -> Tensor:
        """Return the mean and deviation over time of the input, and of each layer's states."""
        states = pad_sequence(windows, batch_first=True)
        frames = torch.tensor(list(map(len, windows)), device=states.device)
        shares = (is_real(frames - TAIL, states.shape[1]) / (frames - TAIL)[:, None])[..., None]
        found = [_pooled(states, shares)]
        # The gradients of a GPU's fused attention are not repeatable.
        with sdpa_kernel(SDPBackend.MATH) if states.is_cuda and self.training else nullcontext():
            for layer in self.layers:
                states = layer(states, frames)
                found.append(_pooled(states, shares))
        return torch.cat(found, dim=1)


def _windows(batch: Frames) -> list[Tensor]:
    """Return (windows, frames, width) for each clip. Up to 30 s, it is one window."""
    return [
        values[:, :length].T.unflatten(0, (math.ceil(length / POSITIONS), -1))
        for values, length in zip(batch.values, batch.lengths.tolist(), strict=True)
    ]


def _pooled(states: Tensor, shares: Tensor) -> Tensor:
    states = layer_norm(states, states.shape[2:])
    mean = (states * shares).sum(dim=1)
    variance = ((states - mean[:, None]).square() * shares).sum(dim=1)
    return torch.cat([mean, (variance + 1e-6).sqrt()], dim=1)
