"""How predictions of scales are laid out for files, pages and notebooks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from emodsc.corpora.base import SCALES
from emodsc.tasks.base import Scorer, Task

if TYPE_CHECKING:
    import polars as pl

PREDICTED = "predicted_"
_POINTS = 800


class ScaleReports(Task):
    bar = ("scale", "ccc")

    @property
    def _predicted(self) -> list[str]:
        return [PREDICTED + name for name in self.names]

    def pairs(self, predictions: pl.DataFrame) -> pl.DataFrame:
        import polars as pl

        def corner(prefix: str) -> pl.Expr:
            is_high = {name: pl.col(prefix + name) > pl.col(name).mean() for name in self.names}
            halves = [
                pl.when(high).then(pl.lit(f"high {name}")).otherwise(pl.lit(f"low {name}"))
                for name, high in is_high.items()
            ]
            return pl.concat_str(halves, separator=", ")

        values = pl.col(*self.names, *self._predicted)
        return predictions.select(
            "speaker", "seed", values, predicted=corner(PREDICTED), actual=corner("")
        )

    def mistakes(self, tested: pl.DataFrame) -> pl.DataFrame:
        import polars as pl

        errors = ((pl.col(PREDICTED + n) - pl.col(n)).abs() / pl.col(n).std() for n in self.names)
        shown = [prefix + name for name in self.names for prefix in ("", PREDICTED)]
        return tested.sort(-pl.sum_horizontal(errors), "clip_id", "seed")["clip_id", *shown]

    def plotted(self, tested: pl.DataFrame) -> dict[str, Any]:
        some = tested.sort("clip_id", "seed").sample(min(_POINTS, tested.height), seed=0)
        return {"points": {name: some[name, PREDICTED + name].rows() for name in self.names}}

    def tabulated(
        self, predictions: pl.DataFrame, given: Mapping[str, list[Any]]
    ) -> dict[str, Any]:
        return {**given, **predictions[*self._predicted, "fold", "seed"].to_dict()}

    def judged(self, clips: pl.DataFrame, labels: Mapping[str, str]) -> pl.DataFrame:
        return clips.drop_nulls(self.names) if {*self.names} <= {*SCALES} else clips.clear()

    def on_other_corpus(
        self, clips: pl.DataFrame, others: int, decoded: NDArray[Any], scores: Scorer
    ) -> dict[str, Any]:
        return {"clips_without_these_scales": others, **scores(decoded)}
