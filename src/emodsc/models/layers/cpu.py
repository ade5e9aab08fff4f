"""Layers and a memory layout that train faster on a CPU. Other devices get torch's own layers."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)
_SIZE = len(_POINTS) + 1
# Below this, transforming the kernels costs more than it saves.
_MIN_PIXELS = 1024


class SameConv2d(nn.Conv2d):
    """A 3 × 3 or 5 × 5 convolution that keeps the size. It pays from some 32 channels on.

    Winograd's method takes 64 products for a tile of 4 × 4 outputs of a 5 × 5 kernel, not 400.
    """

    def __init__(self, channels: int, filters: int, kernel: int) -> None:
        super().__init__(channels, filters, kernel, padding=kernel // 2)

    def forward(self, batch: Tensor) -> Tensor:
        is_plain_cpu = batch.device.type == "cpu" and not torch.is_autocast_enabled("cpu")
        if not (self.training and is_plain_cpu and batch[:, 0].numel() >= _MIN_PIXELS):
            return super().forward(batch)
        clips, channels, height, width = batch.shape
        kernel, filters = self.kernel_size[0], self.out_channels
        side, margin = _SIZE + 1 - kernel, kernel // 2
        down, across = -(-height // side), -(-width // side)
        into_points, kernel_points, from_points = _matrices(kernel)
        margins = (0, 0, 0, 0, margin, margin + -width % side, margin, margin + -height % side)
        pixels = pad(batch.permute(2, 3, 0, 1), margins).contiguous()
        places = torch.arange(pixels.shape[0] * pixels.shape[1]).view(pixels.shape[:2])
        places = places.unfold(0, _SIZE, side).unfold(1, _SIZE, side).permute(2, 3, 0, 1)
        tiles = pixels.view(-1, clips * channels).index_select(0, places.flatten())
        tiles = (into_points @ tiles.view(_SIZE**2, -1)).view(_SIZE**2, -1, channels)
        kernels = kernel_points @ self.weight.permute(2, 3, 0, 1).reshape(kernel**2, -1)
        tiles = tiles @ kernels.view(-1, filters, channels).mT
        tiles = (from_points @ tiles.view(_SIZE**2, -1)).view(side, side, down, across, clips, -1)
        maps = tiles.permute(4, 2, 0, 3, 1, 5).reshape(clips, down * side, across * side, filters)
        assert self.bias is not None
        return (maps[:, :height, :width] + self.bias).permute(0, 3, 1, 2)


@cache
def _matrices(kernel: int) -> tuple[Tensor, ...]:
    """Correlation is the transpose of multiplying polynomials by their values at some points."""

    def values_at_points(terms: int) -> Tensor:
        finite = torch.tensor(_POINTS, dtype=torch.float64)[:, None] ** torch.arange(terms)
        return torch.cat([finite, torch.eye(terms)[-1:]])

    side = _SIZE + 1 - kernel
    axes = values_at_points(_SIZE).inverse().T, values_at_points(kernel), values_at_points(side).T
    return tuple(torch.kron(each.contiguous(), each.contiguous()).float() for each in axes)


def use_channels_last(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.to(memory_format=torch.channels_last)


def as_pictures(batch: Tensor) -> Tensor:
    """Give (clips, height, width) one channel, with strides that torch takes for channels-last."""
    return batch.contiguous()[..., None].permute(0, 3, 1, 2)


class Dropout(nn.Dropout):
    """Drawing torch's own mask costs a CPU as much as a convolution."""

    def forward(self, batch: Tensor) -> Tensor:
        if not self.training or batch.device.type != "cpu":
            return super().forward(batch)
        # Seeded from torch, so that one seed still decides the whole run.
        bits = np.random.SFC64(int(torch.randint(2**62, ())))
        draws = bits.random_raw(batch.numel() // 4 + 1).view(np.uint16)[: batch.numel()]
        scales = (draws >= round(self.p * 2**16)) * np.float32(1 / (1 - self.p))
        # The mask takes the batch's own memory layout, which keeps the product a plain loop.
        strides = torch.empty_like(batch, device="meta").stride()
        return batch * torch.from_numpy(scales).as_strided(batch.shape, strides).to(batch.dtype)
