"""What the results page and the figures show of an experiment, and of a ranking."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from emodsc.core.errors import require_version
from emodsc.core.files import read_json
from emodsc.core.parquet import read_frame
from emodsc.evaluation.suspects import rank_suspects
from emodsc.pipeline.evaluation import VERSION
from emodsc.pipeline.workspace import Workspace
from emodsc.report import plots
from emodsc.report.grids import Cell, Grid, confusion_grid
from emodsc.report.ranking import Row, Score
from emodsc.report.rendering import Plot

_IN_OWN_ORDER = ("fold", "seed")
_SUSPECTS = 10


class Scored:
    def __init__(self, workspace: Workspace, row: Row) -> None:
        self.row, self.name = row, row.experiment
        self.facts = read_json(path := workspace.result(self.name))
        require_version(path, self.facts.get("version"), 1, 2)
        self.measure = plots.Measure(row.kind.headline, row.kind.score_format)
        self._answers, _ = read_frame(workspace.report(self.name) / "predictions.parquet", VERSION)
        self.folds = self._answers["fold"].n_unique()
        self.scored_classes = sorted({true for true, *_ in self.facts.get("confusion", ())})

    def groups(self, kind: str) -> list[dict[str, Any]]:
        """Return the test scores of each speaker, say, the worst first."""
        rows = [each for each in self.facts["groups"] if each["kind"] == kind]
        return rows if kind in _IN_OWN_ORDER else sorted(rows, key=lambda it: it[self.measure.name])

    def suspects(self) -> list[tuple[Any, ...]]:
        """Return the top of `emodsc suspects`, as far as a label is more doubted than believed."""
        if not self.scored_classes:
            return []
        ranked = rank_suspects(self.facts["classes"], self._answers)
        return ranked.filter(pl.col("score") > 0.5).head(_SUSPECTS).rows()

    def grids(self) -> dict[str, Grid]:
        found = {}
        if self.row.cells:
            found["matrix"] = self._matrix()
        if self.scored_classes:
            found["confusion"] = confusion_grid(self.facts["confusion"], self.facts["classes"])
        return found

    def plots(self) -> dict[str, Plot]:
        found = {
            name: Plot(f"Predicted against rated {name}", plots.scatter, points, name)
            for name, points in self.facts.get("points", {}).items()
        }
        if len(epochs := self.facts["curve"]) > 1:
            found["curves"] = Plot("Learning curves", plots.curves, epochs, self.measure)
        return found

    def _matrix(self) -> Grid:
        form, cells = self.measure.form, {}
        for each in self.row.cells:
            mean, low, high = _with_interval(each.score)
            interval = "no interval" if low is None else f"{low:{form}} to {high:{form}}"
            note = f"{interval}\n{each.clips:,} clips"
            cells[each.trained_on, each.tested_on] = Cell(f"{mean:{form}}", max(mean, 0), note)
        trained, tested = (sorted(set(each)) for each in zip(*cells, strict=True))
        rows = [(a, [cells.get((a, b), Cell()) for b in tested]) for a in trained]
        return Grid("Trained on", "Tested on", tested, rows)


def ranking_plots(ranking: Sequence[Scored]) -> dict[str, Plot]:
    best, marks = ranking[0], list(map(_mark, ranking))
    chance = 1 / len(best.scored_classes) if best.scored_classes else 0
    name = best.measure.name.upper()
    found = {"ranking": Plot(f"{name} on test", plots.ranking, marks, best.measure, chance)}
    if len(marks) > 1:
        found["sizes"] = Plot(f"{name} against parameters", plots.sizes, marks, best.measure)
    return found


def _mark(it: Scored) -> plots.Mark:
    adapted = _with_interval(it.row.adapted) if it.row.adapted else None
    score = _with_interval(it.row.score)
    return plots.Mark(it.name, it.row.rank, it.facts["parameters"], score, adapted)


def _with_interval(score: Score) -> tuple[float, float | None, float | None]:
    return score.mean, score.low, score.high
