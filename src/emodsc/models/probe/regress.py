"""Ridge regressions on each block of the inputs, mixed by how they do on held-out speakers."""

from collections.abc import Sequence

import torch
from torch import Tensor

from emodsc.models.base import Solution, TrainingSet
from emodsc.models.probe.network import LinearNetwork, blocks_of

# What leaving an even mixture costs, in squared error summed over the rows.
_PRICE = 100


@torch.no_grad()
def regress(training: TrainingSet, shrinkages: Sequence[float]) -> Solution:
    shapes = [tuple(each.shape[1:]) for each in training.inputs]
    network, blocks = LinearNetwork(shapes, len(training.task.names)), list(blocks_of(shapes))
    rows = network.flat.fit(training.inputs)
    fits = [_ridges(rows[:, block], training, shrinkages) for block in blocks]
    held_out = torch.cat([each for _, each in fits]).permute(2, 1, 0)
    shares = _shares(held_out, training.targets.T[:, :, None])
    by_block = shares.view(len(shares), len(blocks), len(shrinkages))
    network.head.bias.zero_()
    for block, (slopes, _), share in zip(blocks, fits, by_block.unbind(1), strict=True):
        network.head.weight[:, block] = torch.einsum("ks,swk->kw", share, slopes)
    chosen = dict(zip(training.task.names, by_block.sum(dim=2).tolist(), strict=True))
    return Solution(network, (held_out @ shares)[:, :, 0].T, {"block_shares": chosen})


def _ridges(
    rows: Tensor, training: TrainingSet, shrinkages: Sequence[float]
) -> tuple[Tensor, Tensor]:
    """Return slopes (shrinkages, width, scales), and each row's outputs without its fold."""
    both = torch.cat([rows, training.targets], dim=1)
    total, width = rows.T @ both, rows.shape[1]

    def slopes(products: Tensor) -> Tensor:
        ridges = (products[:, :width] + each * torch.eye(width) for each in shrinkages)
        factors = map(torch.linalg.cholesky, ridges)
        return torch.stack([torch.cholesky_solve(products[:, width:], f) for f in factors])

    held_out = torch.empty(len(shrinkages), *training.targets.shape)
    for fold in (training.folds == number for number in training.folds.unique()):
        held_out[:, fold] = rows[fold] @ slopes((total - rows[fold].T @ both[fold]) / (~fold).sum())
    return slopes(total / len(rows)), held_out


def _shares(held_out: Tensor, targets: Tensor) -> Tensor:
    """From (scales, rows, regressions) and (scales, rows, 1), return (scales, regressions, 1)."""
    count = held_out.shape[2]
    products = held_out.mT @ held_out + _PRICE * torch.eye(count)
    shares: Tensor = torch.linalg.solve(products, held_out.mT @ targets + _PRICE / count)
    return shares.contiguous()
