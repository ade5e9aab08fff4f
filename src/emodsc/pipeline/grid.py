"""`emodsc grid`: an experiment in params.yaml for each combination of some choices."""

import json
import math
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, product
from pathlib import Path
from typing import Any, NamedTuple

from emodsc.core.errors import EmodscError
from emodsc.core.files import replacing
from emodsc.core.yaml_file import entry_line, parse_yaml, read_yaml, with_changes, with_entries
from emodsc.pipeline.params import check_params
from emodsc.training.settings import Experiment

MAX_CELLS = 500
_NAME_LENGTH = 60
_FILE = "params.yaml"


class Grid(NamedTuple):
    added: list[str]
    """The new lines of params.yaml."""
    skipped: list[str]
    """Why each other combination is not among them."""


def write_grid(
    path: Path,
    typed: Mapping[str, Sequence[str]],
    like: str | None = None,
    changes: Sequence[str] = (),
    *,
    dry_run: bool = False,
) -> Grid:
    """`typed` has the values of each option, by its key in an experiment. Nothing is replaced."""
    document = read_yaml(path)
    params = check_params(document)
    axes = {key: _choices(key, texts) for key, texts in typed.items() if texts}
    if like:
        params.experiment(like)
    base = document["experiments"][like] if like else {"dataset": _usual([*params.datasets], axes)}
    if not (like or "model" in axes):
        raise EmodscError("Give --models, or an experiment to vary with --like.")
    if (size := math.prod(map(len, axes.values()))) > MAX_CELLS:
        raise EmodscError(f"{size:,} combinations pass the limit of {MAX_CELLS}. Give fewer.")
    known, entries, skipped = dict(params.experiments), {}, []
    faults: dict[tuple[Any, ...], str] = {}
    cells = list(product(*(range(len(each)) for each in axes.values())))
    for cell in cells:
        chosen = {key: axes[key][place] for key, place in zip(axes, cell, strict=True)}
        entry = {key: value for key, value in (base | chosen).items() if value != []}
        entry = parse_yaml(with_changes(entry_line(entry), changes), "--set")
        wanted = _name(like, chosen, base["dataset"])
        try:
            experiment = check_params(document | {"experiments": {wanted: entry}}).experiment(
                wanted
            )
        except EmodscError as error:
            faults[cell] = str(error).replace(f"{_FILE}: experiments.", "")
            continue
        if same := [name for name, each in known.items() if _work(each) == _work(experiment)]:
            skipped.append(
                f"{wanted}: it is there already" + f", as {same[0]}" * (wanted != same[0])
            )
            continue
        name = _free(wanted, known)
        known[name], entries[name] = experiment, entry
    _require_each_choice(cells, faults)
    if entries:
        text = with_entries(path.read_bytes(), "experiments", entries, _FILE)
        if not dry_run:
            with replacing(path.resolve()) as temporary:
                temporary.write_bytes(text)
                shutil.copymode(path, temporary)
    lines = [entry_line({name: entry})[1:-1] for name, entry in entries.items()]
    return Grid(lines, [*(f"{each}." for each in skipped), *faults.values()])


def _choices(key: str, texts: Sequence[str]) -> list[Any]:
    """Each text is the inside of a YAML list, so a choice is written as in params.yaml."""
    choices: list[Any] = []
    for text in texts:
        inside = re.sub(r"\s*\+\s*", "+", text).replace(";", ",").strip()
        for given in parse_yaml(f"[{inside}]", f"`{text}`"):
            choices += _expanded(key, given)
    if not choices:
        raise EmodscError(f"The list of choices for `{key}` is empty. Give one, or leave it out.")
    return list({repr(each): each for each in choices}.values())


def _expanded(key: str, given: Any) -> Iterator[Any]:
    takes_list = key in ("features", "augment")
    if isinstance(given, dict | list):
        yield from [given] if takes_list or isinstance(given, dict) else given
        return
    for word in str(given).split():
        if key == "augment" and word.lower() == "none":
            yield []
        else:
            yield word.split("+") if key == "features" else [word] if takes_list else word


def _usual(datasets: list[str], axes: Mapping[str, Any]) -> str:
    if len(datasets) == 1:
        return datasets[0]
    if "main" not in datasets and "dataset" not in axes:
        raise EmodscError(f"Choose among {', '.join(datasets)} with --datasets.")
    return "main"


def _name(like: str | None, chosen: Mapping[str, Any], usual: str) -> str:
    """Such as `probe-embedding-noise`."""
    shown = [each for key, each in chosen.items() if (key, each) != ("dataset", usual)]
    parts = [like] if like else []
    for text in (json.dumps(each, default=str, ensure_ascii=False) for each in shown):
        # A class's name stands for its import path.
        text = re.sub(r'"model": |(?<=")[A-Za-z_][\w.]*[.:](?=[A-Za-z_]\w*")', "", text)
        parts.append("_".join(re.findall(r"[A-Za-z0-9_-]+", text.replace("+", " then "))))
    return re.sub(r"^[^A-Za-z]*", "", "-".join(filter(None, parts)))[:_NAME_LENGTH] or "grid"


def _free(name: str, known: Mapping[str, Any]) -> str:
    taken, tries = set(map(str.lower, known)), (f"{name}-{n}" if n > 1 else name for n in count(1))
    return next(each for each in tries if each.lower() not in taken)


def _work(experiment: Experiment) -> tuple[object, ...]:
    return experiment.settings(), experiment.inputs, experiment.augment


def _require_each_choice(
    cells: list[tuple[int, ...]], faults: Mapping[tuple[int, ...], str]
) -> None:
    """Not every model takes every feature. But a choice that fits nowhere is a mistake."""
    fitting = {choice for cell in cells if cell not in faults for choice in enumerate(cell)}
    for cell, fault in faults.items():
        if not fitting or not fitting.issuperset(enumerate(cell)):
            raise EmodscError(f"{fault}\nMend that choice or leave it out. {_FILE} is as it was.")
