"""`emodsc compare`: what changed between two results, and whether that is more than noise."""

import json
import logging
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from emodsc.core.errors import EmodscError, require_version, suggest
from emodsc.core.yaml_file import parse_yaml
from emodsc.evaluation.intervals import Tally, judge, paired_margin
from emodsc.tasks.known import from_pairs

log = logging.getLogger(__name__)

WORKSPACE = "workspace"
SCORE_HEADER = ("Experiment", "Test score", "A", "B", "Change", "Low", "High", "Verdict")
SETTING_HEADER = ("Experiment", "Setting", "A", "B")
_Row = tuple[object, ...]


class Comparison(NamedTuple):
    settings: list[_Row]
    scores: list[_Row]


class _Side:
    """`REV`, `REV:EXPERIMENT`, or an experiment of the workspace. It reads only what Git holds."""

    def __init__(self, root: Path, given: str) -> None:
        self._root = root
        self.unscored: list[str] = []
        self.revision, _, self.experiment = given.partition(":")
        self._commit = None if self.revision in ("", WORKSPACE) else self._resolve(self.revision)
        if self._commit == "":
            if self.experiment or not (root / "reports" / given / "metrics.json").exists():
                raise EmodscError(f"`{self.revision}` is no Git revision, and no experiment here.")
            self.revision, self.experiment, self._commit = WORKSPACE, given, None
        if (text := self.read("params.yaml")) is None:
            raise EmodscError(f"{self.revision} has no params.yaml here. Go to a workspace.")
        self.params = parse_yaml(text, f"params.yaml of {self.revision}")
        self.experiments = list(self.params.get("experiments") or ())
        if self.experiment and self.experiment not in self.experiments:
            hint = suggest(self.experiment, self.experiments)
            raise EmodscError(f"{self.revision} has no experiment `{self.experiment}`. {hint}")

    def _git(self, *arguments: str) -> bytes | None:
        done = subprocess.run(["git", *arguments], cwd=self._root, capture_output=True)
        return None if done.returncode else done.stdout

    def _resolve(self, revision: str) -> str:
        # A fresh clone has the other branches only under origin/. DVC's experiments have refs too.
        for name in (revision, f"origin/{revision}"):
            if found := self._git(
                "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"
            ):
                return found.decode().strip()
        found = self._git("for-each-ref", "--format=%(objectname)", f"refs/exps/*/*/{revision}")
        return (found or b"").decode().partition("\n")[0]

    def read(self, path: str) -> bytes | None:
        if self._commit:
            return self._git("show", f"{self._commit}:./{path}")
        return (self._root / path).read_bytes() if (self._root / path).exists() else None

    def result(self, name: str) -> tuple[dict[str, Any], Tally] | None:
        if not (found := read_scores(self.read, name, f" of {self.revision or WORKSPACE}")):
            self.unscored.append(name)
        return found

    def advice(self) -> str:
        folders = ", ".join(f"reports/{name}" for name in self.unscored)
        if not self._commit:
            return f"The workspace has no scores in {folders}. Run `dvc repro`."
        return (
            f"{self.revision} has no scores committed in {folders}: the `git add` that DVC "
            "suggests leaves them out. On that branch, run `dvc repro`, `git add reports` and "
            "`git commit`."
        )

    def settings(self, name: str) -> dict[str, str]:
        experiment = self.params["experiments"][name]
        shared = {k: v for k, v in self.params.items() if k not in ("datasets", "experiments")}
        data = {"data": self.params["datasets"][experiment["dataset"]]}
        return dict(flat(shared | data | experiment))


def read_scores(
    read: Callable[[str], bytes | None], name: str, where: str = ""
) -> tuple[dict[str, Any], Tally] | None:
    """Return an experiment's metrics and its tally of the test clips, from files that Git holds."""
    files = [read(f"reports/{name}/{each}.json") for each in ("metrics", "test/confusion")]
    if not (files[0] and files[1]):
        return None
    rebuild = "run `dvc repro`" + " there" * bool(where)
    try:
        metrics, pairs = json.loads(files[0]), json.loads(files[1])
    except ValueError:
        raise EmodscError(
            f"reports/{name}{where} has damaged JSON, perhaps from a merge. To mend it, {rebuild}."
        ) from None
    what = f"reports/{name}/metrics.json{where}"
    require_version(what, metrics.get("version"), 1, rebuild=rebuild)
    return metrics, Tally.of(*from_pairs(pl.DataFrame(pairs, infer_schema_length=None)))


def flat(section: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield each value as text, with its dotted key."""
    for key, value in section.items():
        if isinstance(value, dict):
            yield from flat(value, f"{prefix}{key}.")
        else:
            yield (
                f"{prefix}{key}",
                ", ".join(map(str, value)) if isinstance(value, list) else str(value),
            )


def compare(root: Path, first: str, second: str) -> Comparison:
    a, b = _Side(root, first), _Side(root, second)
    if a.experiment or b.experiment:
        pairs = [(a.experiment or b.experiment, b.experiment or a.experiment)]
    else:
        pairs = [(name, name) for name in a.experiments]
    comparison = Comparison([], [])
    for one, other in pairs:
        if one not in a.experiments or other not in b.experiments:
            continue
        old, new = a.result(one), b.result(other)
        if not (old and new):
            continue
        name, before, after = (
            one if one == other else f"{one} / {other}",
            a.settings(one),
            b.settings(other),
        )
        for key in dict.fromkeys([*before, *after]):
            if before.get(key) != after.get(key):
                comparison.settings.append(
                    (name, key, before.get(key, "default"), after.get(key, "default"))
                )
        comparison.scores.extend((name, *row) for row in _scores(*old, *new))
    advice = "\n".join(dict.fromkeys(side.advice() for side in (a, b) if side.unscored))
    if not comparison.scores:
        raise EmodscError(
            advice
            or f"{first} and {second} have no experiment in common. Name one on each side, "
            "as REV:EXPERIMENT."
        )
    if advice:
        log.warning("%s", advice)
    return comparison


def _scores(old: dict[str, Any], a: Tally, new: dict[str, Any], b: Tally) -> Iterator[_Row]:
    differing = [key for key in ("protocol", "test_set") if old[key] != new[key]]
    for measure in (*a.by_seed(), "macro_f1"):
        if (before := old["test"].get(measure)) is None:
            continue
        if (after := new["test"].get(measure)) is None:
            yield measure, before, None, None, None, None, "not comparable: other targets"
            continue
        change = after - before
        verdict: _Row = (None, None, "")
        if differing:
            verdict = (None, None, f"not comparable: another {differing[0].replace('_', ' ')}")
        elif measure in a.by_seed():
            verdict = judge(change, *paired_margin(a, b, measure))
        yield measure, before, after, change, *verdict
