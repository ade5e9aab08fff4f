"""`predict`: a network's outputs for examples, and a model's answers for a data set's rows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from emodsc.audio.types import Floats
from emodsc.features.base import Feature
from emodsc.inference.batches import Examples, as_input, loaded
from emodsc.inference.device import repeatable
from emodsc.models.saved import Run

if TYPE_CHECKING:
    import polars as pl

    from emodsc.inference.rows import Rows

_COLUMNS = ("clip_id", "view", "corpus", "speaker", "gender", "fold", "split")


@torch.no_grad()
def predict(network: nn.Module, examples: Examples, size: int, device: torch.device) -> Tensor:
    """Return the outputs on the CPU, shape (examples, outputs), computed in float32."""
    network.to(device).eval()
    plan = examples.plan(size)
    with repeatable(device):
        outputs = torch.cat([network(*batch) for batch in loaded(plan, examples.take, device)])
    return outputs.cpu()[np.concatenate(plan).argsort()]


def predict_values(
    network: nn.Module,
    run: Run,
    features: Sequence[Feature],
    clips: Sequence[Sequence[Floats]],
    device: torch.device,
) -> Tensor:
    """Return the outputs for clips, each given as its row of each feature."""
    inputs = [
        as_input(list(rows) if feature.series else np.stack(rows), run.frames, feature.padding)
        for feature, rows in zip(features, zip(*clips, strict=True), strict=True)
    ]
    return predict(network, Examples(inputs, np.arange(len(clips)), torch.empty(0)), 32, device)


def predict_rows(
    folder: Path, runs: Sequence[Run], rows: Rows, device: torch.device
) -> pl.DataFrame:
    """Return a row for each seed and each of `rows`, answered by its own fold's network."""
    import polars as pl

    task, tables = rows.task, []
    for run in runs:
        inputs = rows.inputs(run.frames, device)
        network = cache(partial(run.network, task))
        for split in rows.splits:
            if len(examples := rows.examples(inputs, run.fold, split)):
                weights = folder / run.weights_for(split)
                outputs = predict(network(weights), examples, run.train["batch_size"], device)
                raw = task.answers(task.decode(outputs, 1).numpy())
                table = rows.table(run.fold, split).select(
                    *_COLUMNS,
                    *task.columns,
                    seed=pl.lit(run.seed, pl.Int64),
                    **task.answers(task.decode(outputs, run.temperature).numpy()),
                    **{f"raw_{name}": raw[name] for name in raw.keys() & {"confidence"}},
                )
                tables.append(table)
    return pl.concat(tables)
