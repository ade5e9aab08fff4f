"""AlexNet's convolutions, for spectrograms of any length."""

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d, pad

from emodsc.models.layers.cpu import SameConv2d, as_pictures, use_channels_last
from emodsc.models.layers.frames import Frames, is_real

MIN_SIDE, WIDTH = 67, 256
_STRIDE, _WIDTH_STEP = 32, 512


class AlexNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Conv2d(1, 96, 11, stride=4)
        self.second = SameConv2d(96, 256, 5)
        sizes = ((256, 384), (384, 384), (384, WIDTH))
        self.deeper = nn.ModuleList(SameConv2d(*size, 3) for size in sizes)
        # With torch's own start, the signal fades over the five layers and training stalls.
        for conv in (self.first, self.second, *self.deeper):
            nn.init.kaiming_normal_(conv.weight, nonlinearity="relu")
        use_channels_last(self)

    def forward(self, spectrograms: Frames) -> tuple[Tensor, Tensor]:
        """Return all clips' columns, as (columns, rows, `WIDTH`), and how many each clip has.

        The clips are laid end to end in one picture, so that no work goes on padding. Each starts
        at a multiple of the total stride, which leaves room for every layer's margin between two.
        """
        values, lengths = spectrograms
        sounding, lengths = lengths, lengths.clamp(min=MIN_SIDE)
        slots = lengths + -lengths % _STRIDE
        longest = int(slots.max())

        def real(lengths: Tensor, stride: int, maps: Tensor) -> Tensor:
            columns = is_real(lengths, longest // stride)
            columns = columns[is_real(slots // stride, longest // stride)]
            return pad(columns, (0, maps.shape[3] - len(columns)))

        frames = pad(values.mT, (0, 0, 0, longest - values.shape[2]))[is_real(slots, longest)]
        # torch compiles and keeps a kernel for each width that it meets.
        spare = -len(frames) % _WIDTH_STEP if self.training else 0
        maps = as_pictures(pad(frames.T, (0, spare))[None])
        maps = self.first(maps * real(sounding, 1, maps)).relu_()
        maps, lengths = _pooled(normalise_responses(maps), (lengths - 11) // 4 + 1)
        maps = self.second(maps * real(lengths, 8, maps)).relu()
        maps, lengths = _pooled(normalise_responses(maps), lengths)
        for conv in self.deeper:
            maps = conv(maps * real(lengths, 16, maps)).relu()
        maps, lengths = _pooled(maps, lengths)
        return maps[0].permute(2, 1, 0)[real(lengths, _STRIDE, maps)], lengths


def rows_for(bins: int) -> int:
    return (bins - MIN_SIDE) // _STRIDE + 1


def _pooled(maps: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    return max_pool2d(maps, 3, 2), (lengths - 3) // 2 + 1


def normalise_responses(maps: Tensor) -> Tensor:
    """Divide by (2 + 0.0001 × the squares of five adjacent channels) ^ 0.75."""
    # As a matrix product, which is several times as fast as torch's own.
    band = torch.full((maps.shape[1],) * 2, 1e-4, device=maps.device).triu(-2).tril(2)
    last = maps.permute(0, 2, 3, 1)
    root = ((last * last) @ band + 2).rsqrt()
    return (last * (root * root.sqrt())).permute(0, 3, 1, 2)
