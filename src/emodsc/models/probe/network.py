"""The probe as it is saved: one linear layer, and perhaps what adapts it to a speaker."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from emodsc.models.base import Shape
from emodsc.models.layers.standardise import FlatInputs
from emodsc.models.probe.adapter import Adapter

_WIDEST_BLOCK = 2048


class LinearNetwork(nn.Module):
    adapter: Adapter | None

    def __init__(self, shapes: Sequence[Shape], classes: int) -> None:
        super().__init__()
        self.flat = FlatInputs(shapes)
        self.head, self.adapter = nn.Linear(self.flat.width, classes), None

    def forward(self, *inputs: Tensor) -> Tensor:
        logits: Tensor = self.head(self.flat(inputs))
        return logits

    def evidence(self, *inputs: Tensor) -> Tensor:
        """Return the logits, and after them the adapter's own."""
        assert self.adapter is not None
        rows = self.flat(inputs)
        return torch.cat([self.head(rows), self.adapter(rows)], dim=1)

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        if f"{prefix}adapter.means" in state:
            self.adapter = Adapter(self.flat.width, self.head.out_features)
        super()._load_from_state_dict(state, prefix, *rest)


def blocks_of(shapes: Sequence[Shape], *, upper_means: bool = False) -> Iterator[slice]:
    """A block is one layer of an encoder, of shape (layers, 2, width), or one other feature.

    An encoder's deviations and its lowest layers tell much about the microphone, and `upper_means`
    leaves them out.
    """
    start = 0
    for shape in shapes:
        layers = shape[0] if len(shape) == 3 else 1
        width = math.prod(shape) // layers
        first, used = (layers // 4, shape[2]) if upper_means and shape[1:-1] == (2,) else (0, width)
        parts = math.ceil(used / _WIDEST_BLOCK)
        for own in range(start + first * width, start + layers * width, width):
            yield from (slice(own + part, own + used, parts) for part in range(parts))
        start += layers * width
