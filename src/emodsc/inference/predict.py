"""`predict`: a network's outputs for examples, and a model's answers for a data set's rows."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from emodsc.audio.types import Floats
from emodsc.core.errors import EmodscError
from emodsc.features.base import Feature
from emodsc.inference.adapt import WithEvidence, can_adapt, decoded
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
    folder: Path,
    runs: Sequence[Run],
    rows: Rows,
    device: torch.device,
    adapt: str | None = None,
    standardised: Sequence[Run] = (),
) -> pl.DataFrame:
    """Return a row for each seed and each of `rows`, answered by its own fold's network.

    With `adapt`, each answer's column has a twin that starts with `adapted_`. `standardised` has a
    twin of each run, which learnt from values that were standardised within each speaker.
    """
    import polars as pl

    task, tables = rows.task, []
    for run in runs:
        inputs = rows.inputs(run.frames, device)
        networks = cache(partial(run.network, task))
        for split in rows.splits:
            if not len(examples := rows.examples(inputs, run.fold, split)):
                continue
            network, table = networks(folder / run.weights_for(split)), rows.table(run.fold, split)
            evidence = predict(WithEvidence(network), examples, run.train["batch_size"], device)
            decode = partial(decoded, network, task, evidence=evidence)
            raw = task.answers(decode(1).numpy())
            answers = task.answers(decode(run.temperature).numpy())
            if adapt == "speaker":
                found = decode(run.temperature, speakers=_voices(network, table, run.fold))
                answers |= {f"adapted_{k}": v for k, v in task.answers(found.numpy()).items()}
            answers |= {f"raw_{name}": raw[name] for name in raw.keys() & {"confidence"}}
            seed = pl.lit(run.seed, pl.Int64)
            tables.append(table.select(*_COLUMNS, *task.columns, seed=seed, **answers))
    predictions = pl.concat(tables)
    if adapt != "standardise":
        return predictions
    others = predict_rows(folder, standardised, rows.standardised(), device)
    answered = others.drop(*_COLUMNS, *task.columns, "seed", "^raw_.*$")
    return predictions.with_columns(answered.select(pl.all().name.prefix("adapted_")))


def _voices(network: nn.Module, table: pl.DataFrame, fold: int) -> list[Hashable]:
    if not can_adapt(network):
        raise EmodscError(
            f"Fold {fold} trains on under four named speakers, too few to learn how speakers "
            "differ. Add speakers, or remove `adapt`."
        )
    return [speaker and (speaker, view) for speaker, view in table["speaker", "view"].rows()]
