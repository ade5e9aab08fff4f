"""Encoders in folders of the user's own, known by a hash of their files.

The store notes where each one is, so that plans and models hold no path of one machine.
"""

from pathlib import Path

from emodsc.core.errors import EmodscError
from emodsc.core.files import file_digest, file_state, read_json, write_json
from emodsc.core.folders import store_folder
from emodsc.core.hashing import digest

PREFIX = "files:"
SETTINGS = ("config.json", "preprocessor_config.json", "processor_config.json")
WEIGHTS = (
    ("model.safetensors", "model-*.safetensors", "model.safetensors.index.json"),
    ("pytorch_model.bin", "pytorch_model-*.bin", "pytorch_model.bin.index.json"),
)
"""The patterns of each format, in the order in which transformers prefers them."""


def files_in(folder: Path) -> list[Path]:
    """Return the files that make the encoder, or none if the folder has no weights."""
    for patterns in WEIGHTS:
        if any(any(folder.glob(pattern)) for pattern in patterns):
            return sorted(file for each in (*SETTINGS, *patterns) for file in folder.glob(each))
    return []


def register(folder: Path) -> str:
    """Return the folder's revision. Its files are read only if they may have changed."""
    if not (files := files_in(folder)):
        raise EmodscError(f"embedding: {folder} has no model.safetensors or pytorch_model.bin.")
    place, state = str(folder.resolve()), digest([(f.name, file_state(str(f))) for f in files])
    note = _notes() / f"{digest(place)}.json"
    if not (note.exists() and read_json(note)["state"] == state):
        revision = PREFIX + digest([(file.name, file_digest(file)) for file in files])
        write_json(note, {"folder": place, "state": state, "revision": revision})
    return str(read_json(note)["revision"])


def find(name: str, revision: str) -> Path:
    notes = map(read_json, sorted(_notes().glob("*.json")))
    known = [Path(note["folder"]) for note in notes if note["revision"] == revision]
    for folder in [*known, Path(name).expanduser()]:
        if files_in(folder) and register(folder) == revision:
            return folder
    raise EmodscError(
        f"embedding: the folder {name} is missing, or its files have changed. Put the encoder "
        "back, or run `dvc repro` to train on the new one."
    )


def _notes() -> Path:
    return store_folder() / "encoders"
