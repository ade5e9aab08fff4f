"""Putting both encoders' vectors on one scale, for the LSTM that reads them."""

from typing import Any

import torch
from torch import Tensor, nn

from emodsc.models.dual_encoder import alexnet, speech2vec


class Fusion(nn.Module):
    """AlexNet's outputs are mostly a part that all clips share, and Adam soon makes that hundreds
    of times as large. Unless it is taken off, the LSTM saturates and no gradient comes back.
    """

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.words, self.columns = _Centred(speech2vec.WIDTH), _Centred(rows * alexnet.WIDTH)
        # One projection for each row of frequencies, which the LSTM could not tell apart.
        shape = (rows, alexnet.WIDTH, alexnet.WIDTH)
        self.by_row = nn.Parameter(torch.randn(shape) / alexnet.WIDTH**0.5)
        self.register_load_state_dict_pre_hook(_pass_through_if_missing)  # type: ignore[no-untyped-call]

    def forward(self, words: Tensor, columns: Tensor) -> tuple[Tensor, Tensor]:
        """`columns` is (columns, rows, width), and comes back as vectors in time-major order."""
        centred = self.columns(columns.flatten(1).float()).view_as(columns)
        vectors = torch.einsum("crw,rwv->crv", centred, self.by_row)
        return self.words(words.float()), vectors.flatten(0, 1)


class _Centred(nn.BatchNorm1d):
    def __init__(self, width: int) -> None:
        super().__init__(width, affine=False)

    def forward(self, vectors: Tensor) -> Tensor:
        # A single vector has no spread of its own.
        learns, momentum = self.training and len(vectors) > 1, self.momentum or 0
        return nn.functional.batch_norm(
            vectors, self.running_mean, self.running_var, training=learns, momentum=momentum
        )


def _pass_through_if_missing(
    fusion: Fusion, weights: dict[str, Tensor], prefix: str, *_: Any
) -> None:
    """Up to format version 4, a model's vectors went to the LSTM as they were."""
    if f"{prefix}by_row" not in weights:
        plain = Fusion(len(fusion.by_row))
        plain.by_row.data[:] = torch.eye(alexnet.WIDTH)
        weights.update(plain.state_dict(prefix=prefix))
