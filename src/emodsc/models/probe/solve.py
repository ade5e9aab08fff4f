"""Linear discriminants on each block of the inputs, mixed by how they do on held-out speakers.

The blocks keep time linear in the clips, and the mixture is still one linear layer.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from emodsc.models.base import Solution, TrainingSet
from emodsc.models.probe.adapter import Adapter
from emodsc.models.probe.discriminants import (
    Discriminant,
    discriminants,
    group_offsets,
    members_of,
)
from emodsc.models.probe.mixture import Mixture, never
from emodsc.models.probe.network import LinearNetwork, blocks_of


class _Head(NamedTuple):
    layer: nn.Linear
    held_out: Tensor
    chosen: dict[str, Any]


@torch.no_grad()
def solve(training: TrainingSet, shrinkages: Sequence[float]) -> Solution:
    shapes = [tuple(each.shape[1:]) for each in training.inputs]
    network = LinearNetwork(shapes, len(training.task.names))
    columns = network.flat.fit_lazily(training.inputs)
    width, blocks = network.flat.width, list(blocks_of(shapes, upper_means=training.transfer))
    network.head, held_out, chosen = _head(columns, width, blocks, training, shrinkages)
    if (voices := training.voices) is not None:
        blocks = list(blocks_of(shapes, upper_means=True))
        layer, others, _ = _head(columns, width, blocks, training, shrinkages, voices)
        network.adapter = Adapter(layer.in_features, layer.out_features)
        network.adapter.weight, network.adapter.bias = layer.weight.data, layer.bias.data
        network.adapter.fit(torch.cat([held_out, others], dim=1), members_of(training), voices)
    return Solution(network, held_out, chosen)


def _head(
    columns: Callable[[slice], Tensor],
    width: int,
    blocks: Sequence[slice],
    training: TrainingSet,
    shrinkages: Sequence[float],
    voices: Tensor | None = None,
) -> _Head:
    """With `voices`, it learns from rows without their voice's offset. `held_out` keeps those."""
    fits, centred, held_out, members = [], [], [], members_of(training)
    for block in blocks:
        own = plain = columns(block)
        if voices is not None:
            own = plain - group_offsets(plain, members, voices)[voices]
        whole, *others = discriminants(own, training, shrinkages)
        fits.append([whole, *others])
        held_out.append(_held_out(plain, training, others))
        if voices is not None and not training.transfer:
            centred.append(_held_out(own, training, others))
    logits, classes = torch.stack(held_out), len(training.task.names)
    if training.transfer:
        # A mixture that is fitted on a few corpora does worse on the next than an even one.
        # Fits on different corpora are put on one scale, so that they can share a temperature.
        spreads = torch.tensor([[each.spread for each in own] for own in fits]).sum(dim=0)
        scales = (spreads.clamp(min=1e-12) * len(blocks) * len(shrinkages)).rsqrt()
        logits *= (scales[1:] / scales[0])[training.folds.unique(return_inverse=True)[1], None]
        shares = scales[0].expand(len(blocks), len(shrinkages))
        across, offsets = torch.eye(classes) - 1 / classes, never(training)
    else:
        mixture = Mixture(torch.stack(centred) if centred else logits, training)
        mixture.fit()
        shares, across, offsets = mixture.parts()
    layer = nn.Linear(width, classes)
    layer.weight.zero_()
    layer.bias.copy_(offsets)
    for block, (whole, *_), share in zip(blocks, fits, shares, strict=True):
        layer.weight[:, block] = torch.einsum("s,swc,ck->kw", share, whole.slopes, across)
        layer.bias.add_(share @ whole.offsets @ across)
    chosen = {
        "block_shares": (shares.sum(dim=1) / shares.sum()).tolist(),
        "shrinkage_shares": (shares.sum(dim=0) / shares.sum()).tolist(),
    }
    return _Head(layer, torch.einsum("bs,bsrc->rc", shares, logits) @ across + offsets, chosen)


def _held_out(rows: Tensor, training: TrainingSet, without: Sequence[Discriminant]) -> Tensor:
    """Return (shrinkages, rows, classes): each row's logits, from the fit without its fold."""
    shrinkages, classes = without[0].offsets.shape
    logits = torch.empty(shrinkages, len(rows), classes)
    for number, (slopes, offsets, _) in zip(training.folds.unique(), without, strict=True):
        fold = training.folds == number
        logits[:, fold] = rows[fold] @ slopes + offsets[:, None]
    return logits
