"""A workspace's scores as typed rows, ranked on each test set and tested against its best."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from emodsc.core.errors import EmodscError
from emodsc.core.files import read_json
from emodsc.evaluation.intervals import Tally, holm, paired_margin, paired_p
from emodsc.models.registry import MODELS
from emodsc.pipeline.compare import flat, read_scores
from emodsc.pipeline.lock import Lock
from emodsc.pipeline.params import Params
from emodsc.pipeline.upstream import changed_since_scored
from emodsc.pipeline.workspace import Workspace
from emodsc.tasks.kinds import Kind
from emodsc.training.settings import Experiment, Training

LEVEL = 0.05


class Score(NamedTuple):
    mean: float
    over_seeds: float | None
    """The standard deviation, if there are several."""
    over_folds: float | None
    low: float | None
    """The 95% interval, if there are enough named speakers."""
    high: float | None

    @classmethod
    def of(cls, scores: dict[str, Any], measure: str) -> "Score":
        """From a section of metrics.json, or a row of groups.json."""
        others = ("seed_deviation", "fold_deviation", "low", "high")
        return cls(scores[measure], *(scores.get(f"{measure}_{each}") for each in others))


class Cell(NamedTuple):
    """One of a matrix of corpora."""

    trained_on: str
    tested_on: str
    score: Score
    clips: int
    scored_classes: str | None
    """If those are not all of the data set's."""


class Paired(NamedTuple):
    """An experiment against the best on its test set."""

    change: float
    margin: float
    """Half the 95% interval of the change, as `emodsc compare` gives it: not corrected."""
    p: float
    corrected_p: float
    """By Holm's method, for the number of tests in the ranking."""
    counts_seeds: bool
    """With one seed on each side, the test knows only the noise of speakers."""

    @property
    def verdict(self) -> Literal["within noise", "worse", "unknown: train several seeds"]:
        if self.corrected_p >= LEVEL:
            return "within noise"
        return "worse" if self.counts_seeds else "unknown: train several seeds"


@dataclass(frozen=True)
class Row:
    experiment: str
    dataset: str
    model: str
    features: str
    augmentation: str
    """Empty for none."""
    settings: dict[str, str]
    """Those that are not defaults, by dotted key."""
    metrics: dict[str, Any]
    tally: Tally
    folds: int
    cells: list[Cell]
    rank: int = 1
    """Scores that are equal as shown share it."""
    paired: Paired | None = None
    """None for the best, and with too few named speakers."""

    @property
    def kind(self) -> Kind:
        return self.tally.task.kind

    @property
    def score(self) -> Score:
        return Score.of(self.metrics["test"], self.kind.headline)

    @property
    def adapted(self) -> Score | None:
        """Under the protocol `metrics["adapted"]["protocol"]`, so it never ranks."""
        scores = self.metrics.get("adapted")
        return Score.of(scores, self.kind.headline) if scores else None

    @property
    def seeds(self) -> int:
        return len(self.tally.sums)


class Results(NamedTuple):
    rankings: list[list[Row]]
    """One for each protocol and test set, best first."""
    left_out: dict[str, str]
    """Why each other experiment has no current score."""


def read_results(workspace: Workspace, params: Params) -> Results:
    """It needs only what Git holds."""
    lock, rows, left_out = Lock(workspace.root), [], {}
    for name in params.experiments:
        try:
            row = read_row(workspace, params, name)
            if changed := next(changed_since_scored(workspace, params, name, lock), None):
                raise EmodscError(f"Out of date, since {changed} has changed. Run `dvc repro`.")
            rows.append(row)
        except EmodscError as error:
            left_out[name] = str(error)
    return Results(rankings(rows), left_out)


def read_row(workspace: Workspace, params: Params, name: str) -> Row:
    """Describe an experiment by `params`, without asking whether its score is out of date."""

    def read(path: str) -> bytes | None:
        return (workspace.root / path).read_bytes() if (workspace.root / path).exists() else None

    if not (found := read_scores(read, name)):
        raise EmodscError("Not scored yet. Run `dvc repro`.")
    (metrics, tally), experiment = found, params.experiment(name)
    groups = read_json(workspace.report(name) / "test/groups.json")
    copies = [view + f" x{n}" * (n > 1) for view, n in experiment.augment.items() if n]
    return Row(
        experiment=name,
        dataset=experiment.dataset,
        model=MODELS.name(experiment.model),
        features=", ".join(experiment.inputs),
        augmentation=", ".join(copies or params.datasets[experiment.dataset].split.views),
        settings=_chosen(params, experiment, tally.task.kind),
        metrics=metrics,
        tally=tally,
        folds=sum(each["kind"] == "fold" for each in groups),
        cells=[
            Cell(
                *(each["trained_on"], each["corpus"], Score.of(each, tally.task.headline)),
                *(each["clips"], each.get("scored_classes")),
            )
            for each in groups
            if each["kind"] == "matrix"
        ],
    )


def _chosen(params: Params, experiment: Experiment, kind: Kind) -> dict[str, str]:
    usual = experiment.model_copy(update={"train": Training(**experiment.model.training)})
    defaults = usual.suited_to(kind).train.model_dump(mode="json")
    train = {k: v for k, v in experiment.describe()["train"].items() if v != defaults[k]}
    others = experiment.chosen("dataset", "model", "features", "augment", "train", "card")
    features = {name: params.feature(name).chosen() for name in experiment.inputs}
    own = {"model": experiment.model.chosen(), "features": features, "train": train}
    return dict(flat(own | others))


def rankings(rows: Iterable[Row]) -> list[list[Row]]:
    """Only scores under one protocol and on one test set can be compared."""
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        groups.setdefault((row.metrics["protocol"], row.metrics["test_set"]), []).append(row)
    return list(map(_ranked, groups.values()))


def _ranked(rows: list[Row]) -> list[Row]:
    best, *others = rows = sorted(rows, key=lambda row: (-row.score.mean, row.experiment))
    measure, tests = best.kind.headline, []
    for row in others:
        margin, counts_seeds = paired_margin(best.tally, row.tally, measure)
        if margin is not None:
            p = paired_p(best.tally, row.tally, measure)
            tests.append(Paired(row.score.mean - best.score.mean, margin, p, p, counts_seeds))
    corrected = holm([each.p for each in tests])
    tests = [each._replace(corrected_p=p) for each, p in zip(tests, corrected, strict=True)]
    shown = [format(row.score.mean, best.kind.score_format) for row in rows]
    return [
        replace(row, rank=shown.index(shown[n]) + 1, paired=tests[n - 1] if n and tests else None)
        for n, row in enumerate(rows)
    ]
