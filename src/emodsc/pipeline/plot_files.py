"""The files that `dvc plots` draws."""

import json
import re
from pathlib import Path
from typing import Any

from emodsc.core.files import replacing

# DVC pastes the parsed values into a script, and then fills in its page's placeholders. No escape
# survives that, so an invisible word joiner parts what would end the script or be filled in.
_ACTIVE = re.compile(r"(?i)<(?=/script|!--)|\{(?=refresh_tag\})")


def write_plot(path: Path, rows: list[dict[str, Any]], indent: int | None = 2, **same: str) -> None:
    """`same` repeats fields under the names that dvc.yaml uses for every kind of target."""
    rows = [row | {name: row[field] for name, field in same.items()} for row in rows]
    # DVC ignores a file whose first row lacks a field of another.
    rows[:1] = [row | {k: None for each in rows for k in each if k not in row} for row in rows[:1]]
    text = _ACTIVE.sub(r"\g<0>\\u2060", json.dumps(rows, indent=indent, allow_nan=False))
    with replacing(path) as temporary:
        temporary.write_text(text + "\n", encoding="utf-8")
