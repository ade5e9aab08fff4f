"""How predictions of classes are laid out for files, pages and notebooks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from emodsc.corpora.base import harmonise, spelling
from emodsc.dataset.votes import Votes, count_votes
from emodsc.tasks.base import Scorer, Task

if TYPE_CHECKING:
    import polars as pl


class ClassReports(Task):
    bar = ("class", "recall")

    def pairs(self, predictions: pl.DataFrame) -> pl.DataFrame:
        return predictions.select("speaker", "seed", "predicted", actual="label")

    def mistakes(self, tested: pl.DataFrame) -> pl.DataFrame:
        import polars as pl

        wrong = tested.filter(pl.col("label") != pl.col("predicted"))
        wrong = wrong.sort(-pl.col("confidence"), "clip_id", "seed")
        return wrong["clip_id", "label", "predicted", "confidence"]

    def plotted(self, tested: pl.DataFrame) -> dict[str, Any]:
        counts = tested.group_by("label", "predicted").len()
        return {"confusion": counts.sort("label", "predicted").rows()}

    def tabulated(
        self, predictions: pl.DataFrame, given: Mapping[str, list[Any]]
    ) -> dict[str, Any]:
        own = {str(each).strip(): each for each in given["label"]}
        columns = {**given, "predicted": [own.get(each, each) for each in predictions["predicted"]]}
        others = predictions["confidence", "fold", "seed"].to_dict()
        prefix = "p_" * bool({*columns, *others} & {*self.names})
        chances = zip(self.names, predictions["probabilities"].to_numpy().T, strict=True)
        return {**columns, **others, **{prefix + name: each for name, each in chances}}

    def judged(self, clips: pl.DataFrame, labels: Mapping[str, str]) -> pl.DataFrame:
        import polars as pl

        def label(clip_id: str, own: str | None, ratings: list[Any] | None) -> str | None:
            """As in a data set without `votes`: the corpus's one label, or else the majority."""
            words = [own] if own else [each["label"] for each in ratings or () if each["label"]]
            meant = {w: labels.get(spelling(w), labels.get(harmonise(w) or w)) for w in words}
            classes = {word: name for word, name in meant.items() if name is not None}
            return count_votes(clip_id, words, own, classes, Votes()).label if words else None

        found = [label(*row) for row in clips["clip_id", "source_label", "ratings"].rows()]
        return clips.with_columns(label=pl.Series(found, dtype=pl.String)).drop_nulls("label")

    def on_other_corpus(
        self, clips: pl.DataFrame, others: int, decoded: NDArray[Any], scores: Scorer
    ) -> dict[str, Any]:
        shared = among(decoded, np.isin(self.names, clips["label"].unique().to_list()))
        return {
            "clips_of_other_classes": others,
            "answers": "the classes that both have",
            **scores(shared),
            "with_all_classes": {"answers": "all of the model's classes", **scores(decoded)},
        }


def among(chances: NDArray[Any], allowed: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return the probabilities, given that the answer is one of the `allowed` classes."""
    # Shares, not zeros, even if the model is all but sure of a class that is ruled out.
    kept = (chances.astype(float) + 1e-30) * allowed
    return np.asarray(kept / kept.sum(axis=1, keepdims=True))
