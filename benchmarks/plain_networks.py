"""The six proposed networks in plain float32 PyTorch: the baseline for speed and for values."""

import torch
from torch import nn


def _layers(conv, pool, blocks):
    layers, channels = [], 1
    for filters, kernel, padding, dropout in blocks:
        layers += [conv(channels, filters, kernel, padding=padding), nn.ReLU()]
        layers += [pool(2, ceil_mode=True), nn.Dropout(dropout)]
        channels = filters
    return nn.Sequential(*layers)


def _head(width, classes):
    return nn.Sequential(
        nn.Linear(width, 128), nn.ReLU(), nn.Dropout(0.15), nn.Linear(128, classes)
    )


class _Branched(nn.Module):
    def __init__(self, branches, width, classes):
        super().__init__()
        self.branches, self.head = nn.ModuleList(branches), _head(width, classes)

    def forward(self, *inputs):
        maps = [branch(each[:, None]) for branch, each in zip(self.branches, inputs, strict=True)]
        return self.head(torch.cat([each.movedim(1, -1).flatten(1) for each in maps], dim=1))


def _image():
    blocks = [(32, 3, 0, 0.05), (64, 5, 2, 0.25), (512, 5, 2, 0.5), (256, 5, 2, 0.3)]
    return _layers(nn.Conv2d, nn.MaxPool2d, blocks)


def _vector():
    blocks = [(128, 3, 1, 0.25), (256, 5, 2, 0.45), (128, 5, 2, 0.5)]
    return _layers(nn.Conv1d, nn.MaxPool1d, blocks)


def _four_blocks():
    cnn = nn.Sequential()
    for channels, filters, pool in [(1, 16, 2), (16, 32, 4), (32, 64, 4), (64, 64, 4)]:
        cnn.extend([nn.Conv2d(channels, filters, 3, padding=1), nn.BatchNorm2d(filters)])
        cnn.extend([nn.ReLU(), nn.MaxPool2d(pool), nn.Dropout(0.3)])
    return cnn


class CnnTransformer(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.cnn = _four_blocks()
        layer = nn.TransformerEncoderLayer(64, 4, 512, 0.4, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 4)
        self.head = nn.Linear(320, classes)

    def forward(self, mel):
        steps = nn.functional.max_pool2d(mel, (2, 4)).mT
        vectors = self.cnn(mel[:, None]).flatten(1), self.encoder(steps).mean(dim=1)
        return self.head(torch.cat(vectors, dim=1))


class CnnBlstmAttention(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.cnn = _four_blocks()
        self.lstm = nn.LSTM(64, 128, batch_first=True, bidirectional=True)
        self.dropout, self.score = nn.Dropout(0.1), nn.Linear(256, 1)
        self.head = nn.Linear(512, classes)

    def forward(self, mel):
        states = self.dropout(self.lstm(nn.functional.max_pool2d(mel, (2, 4)).mT)[0])
        attended = (self.score(states).softmax(dim=1) * states).sum(dim=1)
        return self.head(torch.cat([self.cnn(mel[:, None]).flatten(1), attended], dim=1))


def alexnet():
    def pooled():
        return nn.ReLU(), nn.LocalResponseNorm(5, 0.0005, 0.75, 2), nn.MaxPool2d(3, 2)

    layers = [nn.Conv2d(1, 96, 11, 4), *pooled(), nn.Conv2d(96, 256, 5, padding=2), *pooled()]
    for channels, filters in [(256, 384), (384, 384), (384, 256)]:
        layers += [nn.Conv2d(channels, filters, 3, padding=1), nn.ReLU()]
    return nn.Sequential(*layers, nn.MaxPool2d(3, 2))


class SpectrogramEncoder(nn.Module):
    """The dual encoder without its words, on padded clips. It is for timing only."""

    def __init__(self, classes):
        super().__init__()
        self.alexnet, self.lstm = alexnet(), nn.LSTM(256, 128, batch_first=True)
        self.head = nn.Sequential(nn.Dropout(0.5), nn.Linear(128, classes))

    def forward(self, _, spectrograms):
        vectors = self.alexnet(spectrograms.values[:, None]).permute(0, 3, 2, 1).flatten(1, 2)
        return self.head(self.lstm(vectors)[0].mean(dim=1))


BY_NAME = {
    "cnn1d": lambda classes: _Branched([_vector()], 2688, classes),
    "cnn2d": lambda classes: _Branched([_image()], 4096, classes),
    "fused": lambda classes: _Branched([_image(), _vector()], 4096 + 2688, classes),
    "cnn_transformer": CnnTransformer,
    "cnn_blstm_attention": CnnBlstmAttention,
    "dual_encoder": SpectrogramEncoder,
}
