"""Two networks written plainly in float32 PyTorch: the baseline for speed and for values."""

import torch
from torch import nn


def _layers(conv, pool, blocks):
    layers, channels = [], 1
    for filters, kernel, padding, dropout in blocks:
        layers += [conv(channels, filters, kernel, padding=padding), nn.ReLU()]
        layers += [pool(2, ceil_mode=True), nn.Dropout(dropout)]
        channels = filters
    return nn.Sequential(*layers)


class Fused(nn.Module):
    def __init__(self, classes):
        super().__init__()
        blocks = [(32, 3, 0, 0.05), (64, 5, 2, 0.25), (512, 5, 2, 0.5), (256, 5, 2, 0.3)]
        self.image = _layers(nn.Conv2d, nn.MaxPool2d, blocks)
        blocks = [(128, 3, 1, 0.25), (256, 5, 2, 0.45), (128, 5, 2, 0.5)]
        self.vector = _layers(nn.Conv1d, nn.MaxPool1d, blocks)
        self.head = nn.Sequential(
            nn.Linear(4096 + 2688, 128), nn.ReLU(), nn.Dropout(0.15), nn.Linear(128, classes)
        )

    def forward(self, image, vector):
        maps = self.image(image[:, None]), self.vector(vector[:, None])
        return self.head(torch.cat([each.movedim(1, -1).flatten(1) for each in maps], dim=1))


class CnnTransformer(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.cnn = nn.Sequential()
        for channels, filters, pool in [(1, 16, 2), (16, 32, 4), (32, 64, 4), (64, 64, 4)]:
            self.cnn.extend([nn.Conv2d(channels, filters, 3, padding=1), nn.BatchNorm2d(filters)])
            self.cnn.extend([nn.ReLU(), nn.MaxPool2d(pool), nn.Dropout(0.3)])
        layer = nn.TransformerEncoderLayer(64, 4, 512, 0.4, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 4)
        self.head = nn.Linear(320, classes)

    def forward(self, mel):
        steps = nn.functional.max_pool2d(mel, (2, 4)).mT
        vectors = self.cnn(mel[:, None]).flatten(1), self.encoder(steps).mean(dim=1)
        return self.head(torch.cat(vectors, dim=1))
