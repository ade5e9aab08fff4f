"""`score`: what a table of predictions amounts to, pooled over folds and averaged over seeds."""

from typing import Any

import numpy as np
import polars as pl

from emodsc.core.hashing import digest
from emodsc.dataset.dataset import Dataset
from emodsc.dataset.folds import MARKS
from emodsc.dataset.matrix import across_corpora, trained_on
from emodsc.dataset.settings import ACROSS_CORPORA, ORIGINAL
from emodsc.evaluation.intervals import MIN_SPEAKERS, Tally, margin
from emodsc.tasks.base import Task

_DIGITS = 6


def score(task: Task, predictions: pl.DataFrame) -> dict[str, Any]:
    """Score one split's predictions, as metrics.json does."""
    tally, headline = Tally.of(task, predictions), task.headline
    scores: dict[str, Any] = {name: each.mean() for name, each in tally.by_seed().items()}
    for measure in task.with_intervals:
        if (half := margin(tally, measure)) is None:
            scores["interval"] = f"none: fewer than {MIN_SPEAKERS} named speakers"
        else:
            scores[f"{measure}_low"] = max(scores[measure] - half, task.lowest)
            scores[f"{measure}_high"] = min(scores[measure] + half, 1.0)
    for kind in ("seed", "fold", "corpus"):
        groups = [row[headline] for row in group_scores(task, predictions, kind)]
        if kind == "corpus":
            scores[f"corpus_mean_{headline}"] = np.mean(groups)
        elif len(groups) > 1:
            scores[f"{headline}_{kind}_deviation"] = np.std(groups, ddof=1)
    if (narrowed := task.narrowed(predictions)) is not None:
        groups = [row[headline] for row in group_scores(task, narrowed, "corpus")]
        scores[f"own_classes_{headline}"] = np.mean(groups)
    scores["clips"] = predictions.height // predictions["seed"].n_unique()
    scores["speakers"] = predictions["speaker"].drop_nulls().n_unique()
    return rounded(scores | task.details(predictions))


def adapted_rows(predictions: pl.DataFrame) -> pl.DataFrame | None:
    """Return them with their adapted answers in place of the plain, if they have any."""
    twins = {c: c.removeprefix("adapted_") for c in predictions.columns if c.startswith("adapted_")}
    return predictions.drop(*twins.values(), "^raw_.*$").rename(twins) if twins else None


def all_scores(task: Task, predictions: pl.DataFrame, *keys: str) -> list[dict[str, Any]]:
    """As `group_scores`, with the headline adapted, and over a corpus's own classes."""
    rows, headline = group_scores(task, predictions, *keys), task.headline
    adapted = adapted_rows(predictions)

    def narrowed(own: pl.DataFrame | None) -> pl.DataFrame | None:
        return task.narrowed(own) if own is not None and rows and "corpus" in keys else None

    others = {
        "own_classes_": narrowed(predictions),
        "adapted_": adapted,
        "adapted_own_classes_": narrowed(adapted),
    }
    for prefix, other in others.items():
        if other is not None:
            for row, found in zip(rows, group_scores(task, other, *keys), strict=True):
                row[prefix + headline] = found[headline]
    return rows


def group_scores(task: Task, predictions: pl.DataFrame, *keys: str) -> list[dict[str, Any]]:
    """Return the keys, the measures and `clips` of each group."""
    if not predictions.height:
        return []
    parts = list(dict.fromkeys([*keys, "seed"]))
    groups = predictions.with_row_index().group_by(parts).agg("index", clips=pl.len()).sort(parts)
    sums = task.sums(predictions)
    measures = task.measures(np.stack([sums[rows].sum(axis=0) for rows in groups["index"]]))
    means = groups.with_columns(**measures).group_by(keys, maintain_order=True)
    return means.agg(pl.col(*measures).mean().round(_DIGITS), pl.first("clips")).to_dicts()


def clip_rows(dataset: Dataset, every_view: pl.DataFrame) -> pl.DataFrame:
    """Return the predictions to keep. Those of a matrix say which cell they are in."""
    rows = _of_originals(dataset, every_view)
    if dataset.split_by != "matrix":
        return rows
    sources = dict(enumerate(trained_on(dataset.folds)))
    return rows.with_columns(trained_on=pl.col("fold").replace_strict(sources))


def headline_rows(dataset: Dataset, every_view: pl.DataFrame) -> pl.DataFrame:
    return _off_diagonal_once(dataset, _of_originals(dataset, every_view))


def _of_originals(dataset: Dataset, every_view: pl.DataFrame) -> pl.DataFrame:
    """Augmented test clips are scored beside the headline, unless the split is by view."""
    return every_view if dataset.split_by == "view" else every_view.filter(view=ORIGINAL)


def _off_diagonal_once(dataset: Dataset, rows: pl.DataFrame) -> pl.DataFrame:
    """Every corpus's model answers each clip of a matrix. The headline takes one other corpus's."""
    if not dataset.protocol.startswith(ACROSS_CORPORA):
        return rows
    once = across_corpora(dataset.folds).counted_once()
    kept = pl.concat(once.rows(fold)["clip_id", "fold"] for fold in range(len(once)))
    return rows.join(kept, ["clip_id", "fold"], "semi", maintain_order="left")


def breakdowns(task: Task, dataset: Dataset, every_view: pl.DataFrame) -> list[dict[str, Any]]:
    """Score the test clips by corpus, speaker and so on."""
    every_view = every_view.filter(split="test")
    views = _off_diagonal_once(dataset, every_view)
    tested = _of_originals(dataset, views)
    groups = [
        (kind, row.pop(kind), row)
        for kind in ("corpus", "gender", "speaker", "fold", "seed", "view")
        for row in all_scores(task, (views if kind == "view" else tested).drop_nulls(kind), kind)
    ]
    if dataset.split_by == "matrix":
        cells = clip_rows(dataset, every_view).partition_by("trained_on", "corpus", as_dict=True)
        for (source, target), rows in sorted(cells.items()):
            row = {"trained_on": source, "corpus": target, **score(task, rows)}
            groups.append(("matrix", f"{source} to {target}", row))
    return [
        {"group": f"{k} {name}", "kind": k, "name": str(name), **row} for k, name, row in groups
    ]


def worst_mistakes(task: Task, tested: pl.DataFrame, count: int = 10) -> pl.DataFrame:
    return task.mistakes(tested).unique("clip_id", keep="first", maintain_order=True).head(count)


def test_set_id(dataset: Dataset) -> str:
    """Equal for data sets that test the same takes, with the same labels and speakers."""
    clips, marks = dataset.folds.clips, dataset.folds.marks
    columns = ["take", "label", "speaker", "view", *sorted(dataset.targets)]
    columns = [each for each in columns if each in clips]
    tested = clips[(marks == MARKS["test"]).nonzero()[1], columns]
    # The letter keeps YAML and spreadsheets from reading it as a number.
    return "t" + digest(tested.sort(columns).rows())[:11]


def rounded(scores: dict[str, Any]) -> dict[str, Any]:
    return {k: round(float(v), _DIGITS) if isinstance(v, float) else v for k, v in scores.items()}
