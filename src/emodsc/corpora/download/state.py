"""What is at hand, what can be fetched and what waits for the user; and the records of hashes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from emodsc.core.errors import EmodscError, require_version
from emodsc.core.files import file_digest, read_json, write_json
from emodsc.core.folders import UserFiles, download_folder
from emodsc.corpora.base import AUDIO_SUFFIXES, Corpus
from emodsc.corpora.clips import list_clips
from emodsc.corpora.download.source import Collection
from emodsc.corpora.find import find_audio, find_copy, walk

VERSION = 1
Hashes = dict[str, str]
"""Those of a first download are recorded, to check later copies against."""


def refusal_mark(collection: Collection) -> Path:
    """Remembers that a site wants credentials, so that not every run asks it again."""
    return download_folder(collection.name).with_suffix(".refused")


def login_advice(collection: Collection) -> str:
    if not (login := collection.source and collection.source.login):
        return ""
    return f"Set {f'{login.token}, or ' if login.token else ''}{login.user} and {login.password}."


def waiting_for(user: UserFiles, collection: Collection) -> str | None:
    """Return what the user must do before an absent corpus can be fetched, if anything."""
    if not (collection.source or collection.homepage) or find_copy(user, collection):
        return None
    if not collection.source:
        return f"Get it from {collection.homepage}, and put it at data/raw/{collection.name}."
    own_copy = f"Or put a copy at data/raw/{collection.name}."
    if collection.source.terms:
        return (
            f"{collection.source.terms} at {collection.homepage}, then add {collection.name} to "
            f"`accepted_terms` in params.yaml. {own_copy}"
        )
    login = collection.source.login
    if login and refusal_mark(collection).exists():
        given = any(os.environ.get(name) for name in (login.token, login.user) if name)
        again = f"Or try again with `emodsc download {collection.name}`."
        step = f"The site wants a login. {login_advice(collection)} {again} {own_copy}"
        return None if given else step
    return None


def included(user: UserFiles, corpora: Sequence[Corpus]) -> list[Corpus]:
    """Return the corpora that a run uses: all but those that wait for the user."""
    return [corpus for corpus in corpora if not waiting_for(user, corpus)]


def to_fetch(user: UserFiles, collections: Sequence[Collection]) -> list[Collection]:
    absent = (each for each in collections if each.source and not find_copy(user, each))
    return [each for each in absent if not waiting_for(user, each)]


def record_path(name: str) -> Path:
    return download_folder(name).with_suffix(".json")


def hash_files(folder: Path, suffixes: tuple[str, ...] = AUDIO_SUFFIXES) -> Hashes:
    return {file.relative: file_digest(Path(file.location)) for file in walk(folder, "", suffixes)}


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


class Overview(NamedTuple):
    """What `emodsc corpora` says of one collection."""

    state: str
    files: int = 0
    next_step: str | None = None


def overview(user: UserFiles, collection: Collection, *, verify: bool) -> Overview:
    copy = find_copy(user, collection)
    if step := waiting_for(user, collection):
        return Overview("waits for you", next_step=step)
    if collection.source and not copy:
        size = f"about {collection.source.megabytes:,} MB"
        return Overview("absent", next_step=f"Run `emodsc download {collection.name}` ({size}).")
    try:
        if isinstance(collection, Corpus) and not collection.files:
            clips = list_clips(user, collection)
            count = len({file for file, label in clips if not label.excluded})
        else:
            count = collection.count(file.relative for file in find_audio(user, collection))
    except EmodscError as error:
        return Overview("faulty", next_step=str(error).removeprefix(f"{collection.name}: "))
    if copy and copy.downloaded:
        again = f"Delete {copy.location}, and it will be downloaded again."
        if verify and (changed := changed_files(collection.name)):
            fault = f"{len(changed):,} files are missing or changed (first: {changed[0]})."
            return Overview("faulty", count, f"{fault} {again}")
        whole = count >= collection.files
        return Overview("downloaded", count) if whole else Overview("faulty", count, again)
    if count < collection.files:
        step = " Move it away to have the whole corpus downloaded." if collection.source else ""
        return Overview("your copy, partial", count, f"Your copy is used as it is.{step}")
    return Overview("your copy", count)
