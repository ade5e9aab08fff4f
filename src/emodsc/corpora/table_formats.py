"""The files that a table comes in, each as rows of text."""

import csv
import gzip
import io
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from emodsc.core.errors import EmodscError
from emodsc.corpora.archives import unpacked
from emodsc.corpora.embedded import audio_column, audio_paths, class_names, member_names

MAX_TABLE_BYTES = 200 * 10**6
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_CELL_BYTES = 4

Grid = Iterator[tuple[int, Sequence[str]]]
"""Each row after its number."""
Reading = tuple[str, str | None, Grid]
"""A sheet's name, its separator if it is text, and its rows."""
Records = dict[int, dict[str, Any]]


def readings(path: Path) -> Iterator[Reading]:
    """Yield each sheet. A text file comes once for each separator."""
    require_small(path, 0)
    if path.suffix.lower() == ".parquet":
        yield str(path), None, _parquet_rows(path)
    elif path.suffix.lower() in _WORKBOOKS:
        yield from _workbook_sheets(path)
    elif path.suffix.lower() == ".numbers":
        raise EmodscError(f"{path} cannot be read. Export it for Excel, and name that file.")
    elif is_json(path):
        yield str(path), None, record_rows(json_records(path).items())
    else:
        text = read_text(path)
        for delimiter in ",;\t":
            yield str(path), delimiter, _csv_rows(path, text, delimiter)


def require_small(path: Path, size: int | None = None) -> None:
    if not path.is_file():
        raise EmodscError(f"{path}: no such file.")
    if (path.stat().st_size if size is None else size) > MAX_TABLE_BYTES:
        raise EmodscError(
            f"{path} is over the limit of {MAX_TABLE_BYTES // 10**6} MB for a table, unpacked. "
            "Split it, or remove the columns that are not needed."
        )


def read_text(path: Path) -> str:
    require_small(path)
    with _reading(path, "gzip"), (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        require_small(path, len(content := file.read(MAX_TABLE_BYTES + 1)))
    found = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"])
    # Among numbers, a lone character of UTF-8 may look likelier as three of Windows-1252.
    text = min(found, key=lambda each: each.encoding != "utf_8", default=None)
    if text is None:
        raise EmodscError(f"{path} is not text that can be read. Save it in UTF-8.")
    return str(text)


@contextmanager
def _reading(path: Path, kind: str, *errors: type[Exception]) -> Iterator[None]:
    caught: tuple[type[Exception], ...] = (OSError, EOFError, zlib.error, *errors)
    try:
        yield
    except caught as error:
        raise EmodscError(f"{path} is not a {kind} file that can be read: {error}") from None


def cell_text(cell: object) -> str:
    if isinstance(cell, timedelta):
        return f"{cell.total_seconds():f} s"
    if isinstance(cell, dict) and "path" in cell:
        return cell_text(cell["path"])
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if cell is None else str(cell)


def is_json(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson", ".json"))


def json_records(path: Path) -> Records:
    """Return the objects of JSON Lines by their lines, or those of one list or mapping."""
    lines = (text := read_text(path)).split("\n")
    is_whole = text.lstrip().startswith("[") or lines[0].strip() == "{"
    found = {}
    for number, line in enumerate([text] if is_whole else lines, 1):
        try:
            if line.strip():
                found[number] = json.loads(line)
        except json.JSONDecodeError as error:
            place = f"{path}, line {number + error.lineno - 1}"
            raise EmodscError(f"{place}: not JSON ({error.msg}). Mend the line.") from None
    if is_whole:
        found = dict(enumerate(found[1].values() if isinstance(found[1], dict) else found[1], 1))
    if other := next((n for n, each in found.items() if not isinstance(each, dict)), None):
        raise EmodscError(f"{path}, row {other}: not an object. Give one for each row.")
    return found


def record_rows(records: Iterable[tuple[int, Mapping[str, Any]]]) -> Grid:
    numbered = list(records)
    yield 0, (header := list({key: None for _, record in numbered for key in record}))
    for number, record in numbered:
        yield number, [cell_text(record.get(key)) for key in header]


def _workbook_sheets(path: Path) -> Iterator[Reading]:
    import python_calamine as calamine

    def text(cell: object) -> str:
        # A workbook has one type for all numbers.
        return cell_text(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)

    require_small(path)
    with _reading(path, "workbook", calamine.CalamineError, zipfile.BadZipFile):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as zipped:
                require_small(path, sum(member.file_size for member in zipped.infolist()))
        with calamine.load_workbook(path) as book:
            visible = calamine.SheetVisibleEnum.Visible
            names = [each.name for each in book.sheets_metadata if each.visible == visible]
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    for name, sheet in sheets.items():
        require_small(path, sheet.total_height * sheet.total_width * _CELL_BYTES)
        rows = ([*map(text, row)] for row in sheet.to_python(skip_empty_area=False))
        yield f"{path}[{name}]" if len(sheets) > 1 else str(path), None, enumerate(rows, 1)


def _parquet_rows(path: Path) -> Grid:
    import polars as pl
    import pyarrow as pa
    import pyarrow.parquet as pq

    with _reading(path, "Parquet", pa.ArrowException), pq.ParquetFile(path) as parquet:
        about, audio = parquet.metadata, audio_column(parquet)
        names = [
            each.name
            for each in parquet.schema_arrow
            if each.name == "ratings" or not (each.type.num_fields or "binary" in str(each.type))
        ]
        chunks = (
            about.row_group(group).column(place)
            for group in range(about.num_row_groups)
            for place in range(about.num_columns)
        )
        size = sum(each.total_uncompressed_size for each in chunks if each.path_in_schema in names)
        require_small(path, size + about.num_rows * about.num_columns * _CELL_BYTES)
        columns = pl.DataFrame(parquet.read(names)).to_dict(as_series=False)
        for name, classes in class_names(parquet).items():
            # Hugging Face writes -1 for a clip without a label.
            codes = {-1: None, **dict(enumerate(classes))}
            columns |= {name: [codes.get(c, c) for c in columns[name]]} if name in columns else {}
        if audio:
            given, folder = audio_paths(parquet, audio), unpacked(path).resolve()
            inside = (folder / name for name in member_names(given))
            paths = [str(a) if a.exists() else b for a, b in zip(inside, given, strict=True)]
            # Any other column of paths names the files of whoever made the table.
            columns = {n: own for n, own in columns.items() if n.lower() != "path"} | {
                "path": paths,
                audio: paths,
            }
    yield 1, list(columns)
    yield from enumerate(([*map(cell_text, r)] for r in zip(*columns.values(), strict=True)), 2)


def _csv_rows(path: Path, text: str, delimiter: str) -> Grid:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    number = 0
    try:
        for number, row in enumerate(reader, 1):
            yield number, row
    except csv.Error as error:
        raise EmodscError(f"{path}, row {number + 1}: {error}. Check its quotes.") from None
