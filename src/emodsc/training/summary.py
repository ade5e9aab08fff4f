"""What model.json says of finished runs. It needs no torch."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import polars as pl

from emodsc.corpora.base import harmonise, spelling
from emodsc.dataset.dataset import Dataset
from emodsc.models.saved import Run, SavedModel, speaker_hash


def as_model(
    dataset: Dataset, runs: Sequence[Run], inputs: list[dict[str, Any]], clips: pl.DataFrame
) -> SavedModel:
    """Return what model.json says of these runs. `clips` is the data set's catalog."""
    used = dataset.folds.clips.filter(dataset.folds.ever_in("train", "validation"))
    known = used.select(pl.col("^(speaker|take|recording)$"))
    heard = {speaker_hash(each) for column in known for each in column.unique() if each}
    pairs = [pair for each in dataset.label_map.values() for pair in each.items()]
    pairs = [(own, label) for own, label in pairs if label in dataset.classes]
    # A label's own spelling outranks the emotion that it counts as: `neutral` outranks `calm`.
    labels = {harmonise(own) or own: label for own, label in pairs}
    return SavedModel(
        classes=dataset.classes,
        targets=dataset.targets,
        inputs=inputs,
        corpora=[each for each in dataset.corpora if each in used["corpus"]],
        credits={},
        protocol=dataset.protocol,
        labels=labels | {spelling(own): label for own, label in pairs},
        heard=sorted(heard),
        runs=list(runs),
        sample_rate=int(max(clips.join(used, "clip_id", how="semi")["sample_rate"])),
        written_by=version("emodsc"),
    )
