"""VGG-16 and ResNet50 up to their last layer, untrained."""

import torch
from torch import Tensor, nn

from emodsc.models.layers.cpu import Dropout
from emodsc.models.parallel.network import Branch

_POOLED = 7


def vgg16() -> Branch:
    layers: list[nn.Module] = []
    channels = 1
    for filters, depth in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
        for _ in range(depth):
            layers += [_conv(channels, filters, 3, bias=True), nn.ReLU(inplace=True)]
            channels = filters
        layers.append(nn.MaxPool2d(2))
    layers += [AveragePool(), nn.Flatten()]
    for width in (512 * _POOLED**2, 4096):
        layers += [nn.Linear(width, 4096), nn.ReLU(), Dropout(0.5)]
    return Branch(*layers, width=4096)


def resnet50() -> Branch:
    layers = [_ThreeChannels(), *_normed(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, padding=1)]
    channels = 64
    for width, depth, stride in ((64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)):
        for place in range(depth):
            layers.append(_Bottleneck(channels, width, 1 if place else stride))
            channels = 4 * width
    return Branch(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), width=channels)


class AveragePool(nn.Module):
    """As matrix products, since the gradient of torch's own is not repeatable on a GPU."""

    def forward(self, maps: Tensor) -> Tensor:
        if not self.training:
            return nn.functional.adaptive_avg_pool2d(maps, _POOLED)
        rows, columns = (
            nn.functional.adaptive_avg_pool1d(torch.eye(size, device=maps.device), _POOLED)
            for size in maps.shape[2:]
        )
        return rows.T @ maps @ columns


class _ThreeChannels(nn.Module):
    def forward(self, pictures: Tensor) -> Tensor:
        return pictures.expand(-1, 3, -1, -1)


class _Bottleneck(nn.Module):
    def __init__(self, channels: int, width: int, stride: int) -> None:
        super().__init__()
        self.residual = nn.Sequential(
            *(*_normed(channels, width, 1), nn.ReLU(inplace=True)),
            *(*_normed(width, width, 3, stride), nn.ReLU(inplace=True)),
            *_normed(width, 4 * width, 1),
        )
        reshapes = channels != 4 * width
        self.shortcut = nn.Sequential(
            *(_normed(channels, 4 * width, 1, stride) if reshapes else ())
        )

    def forward(self, maps: Tensor) -> Tensor:
        joined: Tensor = self.residual(maps) + self.shortcut(maps)
        return joined.relu_()


def _normed(channels: int, filters: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    return [_conv(channels, filters, kernel, stride, bias=False), nn.BatchNorm2d(filters)]


def _conv(channels: int, filters: int, kernel: int, stride: int = 1, *, bias: bool) -> nn.Conv2d:
    conv = nn.Conv2d(channels, filters, kernel, stride, kernel // 2, bias=bias)
    nn.init.kaiming_normal_(conv.weight, mode="fan_out", nonlinearity="relu")
    return conv
