"""Reading and editing params.yaml as YAML 1.2, the version that DVC reads and writes."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from emodsc.core.errors import EmodscError

MAX_BYTES = 10**6
MAX_VALUES = 200_000
MAX_DEPTH = 20


def read_yaml(path: Path) -> Any:
    if not path.is_file():
        raise EmodscError(
            f"There is no {path.name} in {path.parent}. "
            "Go to a workspace, or make one with `emodsc init DIR`."
        )
    if path.stat().st_size > MAX_BYTES:
        raise EmodscError(f"{path.name} is over the limit of {MAX_BYTES:,} bytes.")
    return parse_yaml(path.read_bytes(), path.name)


def parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        document = YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        line = f", line {mark.line + 1}" if mark else ""
        raise EmodscError(f"{source}{line}: not valid YAML: {cause[:200]}.") from None
    except RecursionError:
        raise EmodscError(f"{source} nests deeper than the limit of {MAX_DEPTH}.") from None
    _check_extent(document, source)
    return document


def _check_extent(document: Any, source: str) -> None:
    """A few lines of aliases can stand for billions of values."""
    level, count = [document], 0
    for _ in range(MAX_DEPTH):
        parents = [item.values() if isinstance(item, dict) else item for item in level]
        parents = [items for items in parents if not isinstance(items, str | bytes)]
        parents = [items for items in parents if isinstance(items, Iterable)]
        if (count := count + sum(map(len, parents))) > MAX_VALUES:
            raise EmodscError(f"{source} holds more than the limit of {MAX_VALUES:,} values.")
        if not (level := [item for items in parents for item in items]):
            return
    raise EmodscError(f"{source} nests deeper than the limit of {MAX_DEPTH}.")


def with_changes(text: str | bytes, changes: Iterable[str]) -> str:
    """Apply each `a.b.c=VALUE`, and keep the comments."""
    yaml = YAML()
    yaml.width = 100
    document = yaml.load(text)
    for change in changes:
        key, equals, value = change.partition("=")
        *parents, last = (part.strip() for part in key.split("."))
        if not equals or not all([*parents, last]):
            raise EmodscError(f"--set {change}: give KEY=VALUE, such as trim.mode=fixed.")
        parse_yaml(value, f"--set {key}")
        section = document
        for part in parents:
            # Copied, so that a change to one experiment does not reach those that share an anchor.
            inner = section.get(part)
            # `split: speaker` is short for `split: {by: speaker}`, and `model: x` likewise.
            short = {"model" if part == "model" else "by": inner} if isinstance(inner, str) else {}
            section[part] = inner.copy() if isinstance(inner, dict) else short
            section = section[part]
            if hasattr(section, "anchor"):
                section.yaml_set_anchor(None)
        section[last] = YAML().load(value)
    output = io.StringIO()
    yaml.dump(document, output)
    return output.getvalue()
