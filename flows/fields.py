"""The fields of each form as JSON Schema, with the values that params.yaml has in force."""

from collections.abc import Mapping
from typing import Any

from emodsc.corpora.known import CORPORA, DOWNLOADS
from emodsc.pipeline.attempts import unconfirmed, value_of
from emodsc.pipeline.params import load_params
from emodsc.pipeline.workspace import Workspace

Field = dict[str, Any]


def form_fields(workspace: Workspace) -> dict[str, dict[str, Field]]:
    """Return them by the name of the flow's function."""
    params, passing = load_params(workspace.params), unconfirmed(workspace)

    def value(key: str) -> Any:
        return passing[key][0] if key in passing else value_of(params, key)

    def of_datasets(key: str) -> dict[str, Any]:
        return {name: value(f"datasets.{name}.{key}") for name in params.datasets}

    def of_experiments(key: str) -> dict[str, Any]:
        return {
            name: value(f"experiments.{name}.train.{key}")
            if key in (each.model.train_keys or [key])
            else None
            for name, each in params.experiments.items()
        }

    seeds = {
        name: len(each) if each == list(range(len(each))) else f"seeds {_text(each)}"
        for name, each in of_experiments("seeds").items()
    }
    used = _text([each.name for each in params.used_collections()])
    return {
        "download_corpora": {
            "corpora": _several(DOWNLOADS)
            | {"description": f"Leave it empty for those that params.yaml uses: {used}."}
        },
        "build_dataset": {
            "dataset": _entry("datasets", params.datasets),
            "corpora": _field(
                "What it is made of.",
                _several([*CORPORA, *params.recipes()]),
                of_datasets("corpora"),
            ),
            "split": _choice(
                "What test clips must not share with training. By recording, they share speakers.",
                ["speaker", "corpus", "matrix", "recording"],
                of_datasets("split.by"),
            ),
            "balance": _choice(
                "How to even out the classes in training.",
                ["undersample", "weights", "none"],
                of_datasets("balance.by"),
            ),
        },
        "cache_features": {
            "trim": _choice(
                "Cut silence relative to each clip's level, under a fixed level, or not at all.",
                ["relative", "fixed", "none"],
                {"all": value("trim.mode")},
            )
        },
        "run_experiment": {
            "experiment": _entry("experiments", params.experiments),
            "epochs": _field(
                "The most to train for.",
                {"type": "integer", "minimum": 1},
                of_experiments("epochs"),
            ),
            "learning_rate": _field(
                "The optimiser's step.",
                {"type": "number", "exclusiveMinimum": 0},
                of_experiments("learning_rate"),
            ),
            "seeds": _field(
                "How many networks to train, from seed 0 up.",
                {"type": "integer", "minimum": 1, "maximum": 100},
                seeds,
            ),
        },
    }


def _entry(section: str, entries: Mapping[str, object]) -> Field:
    names = list(entries) or ["none"]
    text = f"An entry under {section} in params.yaml."
    return {"type": "string", "enum": names, "default": names[0], "description": text}


def _several(names: Any) -> Field:
    return {"type": "array", "items": {"type": "string", "enum": list(dict.fromkeys(names))}}


def _choice(text: str, choices: list[str], values: Mapping[str, str]) -> Field:
    listed = list(dict.fromkeys([*choices, *values.values()]))
    return _field(text, {"type": "string", "enum": listed}, values)


def _field(text: str, schema: Field, values: Mapping[str, Any]) -> Field:
    """Fill it in if all entries agree: Prefect cannot refill it when another entry is chosen."""
    entries: dict[str, list[str]] = {}
    for name, value in values.items():
        entries.setdefault(_text(value), []).append(name)
    first = next(iter(values.values()), None)
    # Seeds that no count stands for are given as text.
    fits = first is not None and isinstance(first, str) == (schema["type"] == "string")
    if len(entries) == 1 and fits:
        return schema | {"description": text, "default": first}
    listing = "; ".join(f"{value} for {', '.join(names)}" for value, names in entries.items())
    return schema | {"description": f"{text} Left empty, it stays: {listing}."}


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return "unused" if value is None else str(value)
