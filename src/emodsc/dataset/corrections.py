"""A user's table of corrected labels, such as `emodsc suspects` writes."""

import re
import unicodedata
from collections.abc import Collection
from pathlib import Path

import polars as pl

from emodsc.core.errors import suggest
from emodsc.corpora.base import spelling, with_slashes
from emodsc.corpora.clips import stop_at
from emodsc.corpora.tables import read_table
from emodsc.dataset.dataset import Corrections, LabelMap

DROP = "drop"
_COLUMNS = {"clip_id": ("clip_id",), "correction": ("correction",), "label": ("label",)}


def read_corrections(
    table: Path,
    catalog: pl.DataFrame,
    labelled: pl.DataFrame,
    label_map: LabelMap,
    absent: Collection[str],
) -> Corrections:
    """`labelled` has the classes as they are without the table."""
    ids = {_plain_id(each): each for each in catalog["clip_id"]}
    current = dict(labelled["clip_id", "label"].rows())
    classes = sorted({name for pairs in label_map.values() for name in pairs.values()})
    meanings: Corrections = {DROP: None}
    for pairs in (*label_map.values(), {name: name for name in classes}):
        meanings |= {_plain_label(word): name for word, name in pairs.items()}
    meanings |= {name: name for name in classes}

    def meaning(cell: str) -> str | None:
        return meanings[cell] if cell in meanings else meanings.get(_plain_label(cell), "")

    found: Corrections = {}
    faults = []
    needs = [["clip_id", "correction"], ["clip_id", "label"]]
    for row in read_table(table, _COLUMNS, needs, names_clip=lambda cell: _plain_id(cell) in ids):
        name, label = row.cells["clip_id"], row.cells.get("label", "")
        clip, given = ids.get(_plain_id(name)), row.cells.get("correction", label)
        fault = None
        if name.partition("/")[0] in absent:
            continue
        if not given:
            if label and clip in current and meaning(label) != current[clip]:
                fault = (
                    f"`label` is `{label}`, but {clip} has `{current[clip]}`. Put the right one "
                    "under `correction`, or remove the row."
                )
        elif clip is None:
            fault = f"no clip has the id `{name}`. Take it from the catalog, or remove the row."
        elif (right := meaning(given)) == "":
            fault = f"`{given}` is no class. {suggest(given, [*classes, DROP])}"
        elif found.setdefault(clip, right) != right:
            fault = f"an earlier row corrects {clip} to `{found[clip] or DROP}`. Keep one."
        faults += [f"row {row.number}: {fault}"] if fault else []
    stop_at(str(table), faults)
    return dict(sorted(found.items()))


def _plain_id(cell: str) -> str:
    return unicodedata.normalize("NFC", with_slashes(cell.strip()))


def _plain_label(cell: str) -> str:
    # The apostrophe kept a spreadsheet from taking the label for a formula.
    text = re.sub(r"^'(?=[=+@-])", "", unicodedata.normalize("NFC", cell))
    return spelling(" ".join(text.lower().split()))
