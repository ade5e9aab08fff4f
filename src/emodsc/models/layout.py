"""The memory layout in which torch convolves and pools fastest."""

import torch
from torch import nn


def use_channels_last(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.to(memory_format=torch.channels_last)
