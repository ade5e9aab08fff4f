"""Reading and editing params.yaml as YAML 1.2, the version that DVC reads and writes."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent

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


def entry_line(value: Any) -> str:
    """Write a list or a mapping on one line."""
    yaml, output = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = True, MAX_BYTES
    yaml.representer.sort_base_mapping_type_on_output = False
    # An anchor of its own could clash with one in the file that gets the line.
    yaml.representer.ignore_aliases = lambda _: True
    yaml.dump(value, output)
    return output.getvalue().strip()


def with_entries(content: bytes, section: str, entries: dict[str, Any], source: str) -> bytes:
    """Add to the end of a top-level mapping. No other byte changes, as it would in a round trip."""
    try:
        text = content.decode()
    except UnicodeDecodeError:
        raise EmodscError(f"{source} is not in UTF-8, as DVC needs it. Save it so.") from None
    lines = [entry_line({name: entry})[1:-1] for name, entry in entries.items()]
    before = parse_yaml(text, source)
    with suppress(EmodscError, StopIteration):
        after = _inserted(text, section, lines)
        if parse_yaml(after, source) == before | {section: (before[section] or {}) | entries}:
            return after.encode()
    raise EmodscError(
        "\n".join([f"{source}: `{section}` is no plain mapping. Add these by hand:", *lines])
    )


def _inserted(text: str, section: str, lines: list[str]) -> str:
    newline = next(iter(re.findall(r"\r\n?|\n", text)), "\n")
    key, value = next(pair for pair in _top_level(text) if pair[0][0].value == section)
    opening, column = value[0], key[0].start_mark.column
    # A block's end is marked only where the next key starts, after that key's comments.
    written = [each for each in value if each.end_mark.index > each.start_mark.index]
    if len(value) <= 2:
        start = text.index(":", key[0].end_mark.index) + 1
        text = text[:start] + text[written[-1].end_mark.index if written else start :]
        place, indent = start, column + 2
    elif opening.flow_style:
        place, comma = written[-2].end_mark.index, f",{newline}{' ' * (column + 2)}"
        return text[:place] + "".join(comma + line for line in lines) + text[place:]
    else:
        place, indent = written[-1].end_mark.index, value[1].start_mark.column
    place += len(re.findall(r"\A[^\r\n]*(?:[\r\n]+[ \t]+#[^\r\n]*)*", text[place:])[0])
    return text[:place] + "".join(newline + " " * indent + line for line in lines) + text[place:]


def _top_level(text: str) -> Iterator[tuple[list[Any], list[Any]]]:
    """Pair the parser's events for each key with those for its value."""
    nodes: list[list[Any]] = []
    depth = 0
    for event in list(YAML(typ="safe", pure=True).parse(text))[3:-3]:
        if not depth:
            nodes.append([])
        nodes[-1].append(event)
        depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
    return zip(nodes[::2], nodes[1::2], strict=True)
