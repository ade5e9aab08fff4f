"""The hash of each file in a corpus's first download, to check later copies against."""

from pathlib import Path

from emodsc.core.errors import require_version
from emodsc.core.files import file_digest, read_json, write_json
from emodsc.core.folders import download_folder
from emodsc.corpora.find import walk

VERSION = 1
Hashes = dict[str, str]


def record_path(name: str) -> Path:
    return download_folder(name).with_suffix(".json")


def hash_files(folder: Path) -> Hashes:
    return {file.relative: file_digest(Path(file.location)) for file in walk(folder, "")}


def read_record(name: str) -> Hashes:
    if not (path := record_path(name)).exists():
        return {}
    record = read_json(path)
    again = f"delete it and {download_folder(name)}, and download the corpus again"
    require_version(path, record.get("version"), VERSION, rebuild=again)
    return dict(record["sha256"])


def write_record(name: str, hashes: Hashes) -> None:
    write_json(record_path(name), {"version": VERSION, "sha256": hashes})


def changed_files(name: str) -> list[str]:
    """Return the files of a downloaded corpus that are missing, or differ from the record."""
    found = hash_files(download_folder(name))
    return [path for path, expected in read_record(name).items() if found.get(path) != expected]
