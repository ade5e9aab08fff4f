"""AlexNet's convolutions, for spectrograms of any length."""

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d

from emodsc.models.layers.cpu import SameConv2d, as_pictures, use_channels_last
from emodsc.models.layers.frames import Frames, is_real

MIN_SIDE, WIDTH = 67, 256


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
        """Return (clips, positions, `WIDTH`) in time-major order, and how many are real."""
        maps, lengths = spectrograms
        maps = self.first(as_pictures(maps)).relu_()
        maps, lengths = _pooled(normalise_responses(maps), (lengths - 11) // 4 + 1)
        maps = self.second(_cleared(maps, lengths)).relu()
        maps, lengths = _pooled(normalise_responses(maps), lengths)
        for conv in self.deeper:
            maps = conv(_cleared(maps, lengths)).relu()
        maps, lengths = _pooled(maps, lengths)
        return maps.permute(0, 3, 2, 1).flatten(1, 2), lengths * maps.shape[2]


def _pooled(maps: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    return max_pool2d(maps, 3, 2), (lengths - 3) // 2 + 1


def _cleared(maps: Tensor, lengths: Tensor) -> Tensor:
    """Past a clip's end, the next convolution must see the zeros that it would see alone."""
    return maps * is_real(lengths, maps.shape[3])[:, None, None]


def normalise_responses(maps: Tensor) -> Tensor:
    """Divide by (2 + 0.0001 × the squares of five adjacent channels) ^ 0.75."""
    # As a matrix product, which is several times as fast as torch's own.
    band = torch.full((maps.shape[1],) * 2, 1e-4, device=maps.device).triu(-2).tril(2)
    last = maps.permute(0, 2, 3, 1)
    root = ((last * last) @ band + 2).rsqrt()
    return (last * (root * root.sqrt())).permute(0, 3, 1, 2)
