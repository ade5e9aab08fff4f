"""Branches that read one standardised spectrogram side by side, and a dense layer over them."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from emodsc.models.base import Shape
from emodsc.models.layers.cpu import Dropout, as_pictures, use_channels_last
from emodsc.models.layers.settling import settle_norms
from emodsc.models.layers.standardise import Standardise
from emodsc.models.parallel.blocks import AttentionPool, ConvBlock, EncoderLayer, FirstConvBlock

_CHUNK_FRAMES, _CHUNK_HOP = 128, 64


class Branch(nn.Sequential):
    """From (clips, 1, bands, frames) to (clips, width)."""

    def __init__(self, *layers: nn.Module, width: int) -> None:
        super().__init__(*layers)
        self.width = width


class MelNetwork(nn.Module):
    def __init__(self, shape: Shape, branches: Sequence[Branch], classes: int) -> None:
        super().__init__()
        self.scaler = Standardise(shape)
        self.branches = nn.ModuleList(branches)
        self.head = nn.Linear(sum(branch.width for branch in branches), classes)
        use_channels_last(self)

    def fit_inputs(self, batches: Iterable[list[Tensor]]) -> None:
        self.scaler.fit(mel for (mel,) in batches)

    def settle(self, batches: Iterable[list[Tensor]]) -> None:
        """The convolutions are all in the first branch."""
        first = self.branches[0]
        settle_norms(first, batches, lambda mel: first(as_pictures(self.scaler(mel))))

    def forward(self, mel: Tensor) -> Tensor:
        pictures = as_pictures(self.scaler(mel))
        logits: Tensor = self.head(torch.cat([branch(pictures) for branch in self.branches], dim=1))
        return logits


def cnn(bands: int, frames: int) -> Branch:
    width = 64 * (bands // 128) * (frames // 128)
    return Branch(*_three_blocks(), ConvBlock(64, 64, 4), nn.Flatten(), width=width)


def transformer(bands: int) -> Branch:
    layers = [EncoderLayer(bands // 2) for _ in range(4)]
    return Branch(_Steps(), *layers, _Mean(), width=bands // 2)


def blstm(bands: int) -> Branch:
    return Branch(_Steps(), _Blstm(bands // 2, 128), Dropout(0.1), AttentionPool(256), width=256)


def chunks_blstm(bands: int) -> Branch:
    chunks = _Chunks(bands)
    return Branch(chunks, _Blstm(chunks.width, 64), Dropout(0.4), AttentionPool(128), width=128)


def chunks_transformer(bands: int) -> Branch:
    chunks = _Chunks(bands)
    layers = [EncoderLayer(chunks.width) for _ in range(2)]
    return Branch(chunks, *layers, _Mean(), width=chunks.width)


def _three_blocks() -> list[nn.Module]:
    return [FirstConvBlock(16, 2), ConvBlock(16, 32, 4), ConvBlock(32, 64, 4)]


class _Steps(nn.Module):
    """Pools by 2 bands and 4 frames, to (clips, steps, bands)."""

    def forward(self, pictures: Tensor) -> Tensor:
        rows = pictures[:, 0, ::2].maximum(pictures[:, 0, 1::2])
        return nn.functional.max_pool1d(rows, 4).mT.contiguous()


class _Chunks(nn.Module):
    """One CNN for each overlapping window, to (clips, windows, width)."""

    def __init__(self, bands: int) -> None:
        super().__init__()
        self.cnn = nn.Sequential(*_three_blocks(), nn.Flatten())
        self.width = 64 * (bands // 32) * (_CHUNK_FRAMES // 32)

    def forward(self, pictures: Tensor) -> Tensor:
        windows = pictures[:, 0].unfold(2, _CHUNK_FRAMES, _CHUNK_HOP).transpose(1, 2).flatten(0, 1)
        vectors: Tensor = self.cnn(as_pictures(windows))
        return vectors.view(pictures.shape[0], -1, self.width)


class _Blstm(nn.Module):
    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, units, batch_first=True, bidirectional=True)

    def forward(self, steps: Tensor) -> Tensor:
        states: Tensor = self.lstm(steps)[0]
        return states


class _Mean(nn.Module):
    def forward(self, steps: Tensor) -> Tensor:
        return steps.mean(dim=1)
