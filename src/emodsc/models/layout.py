"""The memory layout in which torch convolves and pools fastest."""

import torch
from torch import Tensor, nn


def use_channels_last(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.to(memory_format=torch.channels_last)


def as_pictures(batch: Tensor) -> Tensor:
    """Give (clips, height, width) one channel, with strides that torch takes for channels-last."""
    return batch.contiguous()[..., None].permute(0, 3, 1, 2)
