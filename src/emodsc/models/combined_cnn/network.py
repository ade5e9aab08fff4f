"""A convolutional branch for each input, joined by a dense head."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from emodsc.models.base import Shape
from emodsc.models.layers.cpu import Dropout, SameConv2d, as_pictures, use_channels_last
from emodsc.models.layers.standardise import Standardise

# Filters, kernel, padding and dropout of each block.
_VECTOR_BLOCKS = ((128, 3, 1, 0.25), (256, 5, 2, 0.45), (128, 5, 2, 0.5))
_IMAGE_BLOCKS = ((32, 3, 0, 0.05), (64, 5, 2, 0.25), (512, 5, 2, 0.5), (256, 5, 2, 0.3))


class _Branch(nn.Module):
    """A vector is treated as a picture one row high, for which torch has its fastest layout."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        is_image = len(shape) == 2
        self.scaler = None if is_image else Standardise(shape)
        self.blocks = nn.Sequential()
        channels = 1
        for filters, kernel, padding, dropout in _IMAGE_BLOCKS if is_image else _VECTOR_BLOCKS:
            kernel_rows, padding_rows, pool_rows = (kernel, padding, 2) if is_image else (1, 0, 1)
            self.blocks += nn.Sequential(
                SameConv2d(channels, filters, kernel)
                if is_image and padding
                else nn.Conv2d(
                    channels, filters, (kernel_rows, kernel), 1, (padding_rows, padding)
                ),
                # Pooling first gives the same result as ReLU first, for less work.
                nn.MaxPool2d((pool_rows, 2), ceil_mode=True),
                nn.ReLU(),
                Dropout(dropout),
            )
            shape = tuple((side + 2 * padding - kernel + 2) // 2 for side in shape)
            channels = filters
        self.width = channels * torch.Size(shape).numel()

    def forward(self, batch: Tensor) -> Tensor:
        pictures = batch if self.scaler is None else self.scaler(batch)[:, None]
        maps: Tensor = self.blocks(as_pictures(pictures))
        return maps.permute(0, 2, 3, 1).flatten(1)


class BranchedCnn(nn.Module):
    def __init__(self, shapes: Sequence[Shape], classes: int) -> None:
        super().__init__()
        branches = [_Branch(shape) for shape in shapes]
        self.branches = nn.ModuleList(branches)
        self.head = nn.Sequential(
            nn.Linear(sum(branch.width for branch in branches), 128),
            nn.ReLU(),
            Dropout(0.15),
            nn.Linear(128, classes),
        )
        # Keras's defaults, which the authors' learning rate was tuned for.
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)
        use_channels_last(self)

    def fit_inputs(self, batches: Iterable[list[Tensor]]) -> None:
        for place, branch in enumerate(self.branches):
            if isinstance(branch.scaler, Standardise):
                branch.scaler.fit(batch[place] for batch in batches)

    def forward(self, *inputs: Tensor) -> Tensor:
        outputs = [branch(batch) for branch, batch in zip(self.branches, inputs, strict=True)]
        logits: Tensor = self.head(torch.cat(outputs, dim=1))
        return logits
