"""Finding a corpus's audio files, in whatever layout they came."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from glob import glob
from pathlib import Path
from typing import NamedTuple

from emodsc.core.errors import EmodscError
from emodsc.core.folders import UserFiles, download_folder
from emodsc.corpora.archives import ARCHIVE_SUFFIXES, unpacked
from emodsc.corpora.base import AUDIO_SUFFIXES, AudioFile, is_audio_name
from emodsc.corpora.download.source import Collection


class Copy(NamedTuple):
    location: Path
    shown: str
    downloaded: bool = False


def find_copy(user: UserFiles, collection: Collection) -> Copy | None:
    """Return the user's folder, link or archive, else the download. `CREMA-D.zip` is `crema_d`."""
    if collection.folder:
        folder = user.user_file(collection.folder)
        return Copy(folder, collection.folder.rstrip("/")) if folder.exists() else None
    wanted = [collection.name.lower().replace("-", "_") + end for end in ("", *ARCHIVE_SUFFIXES)]
    entries = sorted(user.raw.iterdir()) if user.raw.is_dir() else []
    present = {entry.name.lower().replace("-", "_"): entry for entry in entries}
    if entry := next((present[each] for each in wanted if each in present), None):
        return Copy(entry, f"data/raw/{entry.name}")
    if collection.source and (folder := download_folder(collection.name)).exists():
        return Copy(folder, f"downloads/{collection.name}", downloaded=True)
    return None


def find_tables(user: UserFiles, names: Iterable[str]) -> dict[str, Path]:
    """Locate the tables that the user has named, each perhaps with wildcards."""
    found: dict[str, Path] = {}
    for name in names:
        roots = () if user.user_file(name).exists() else (user.root, user.home)
        matches = (sorted(glob(os.path.expanduser(name), root_dir=root)) for root in roots)
        found |= {each: user.user_file(each) for each in next(filter(None, matches), [name])}
    return found


def find_audio(user: UserFiles, collection: Collection) -> list[AudioFile]:
    """List a collection's audio files, sorted by path."""
    return find_files(user, collection)[0]


def find_files(
    user: UserFiles, collection: Collection, label_suffixes: tuple[str, ...] = ()
) -> tuple[list[AudioFile], list[AudioFile]]:
    """List the audio files, and the other files that have one of these suffixes."""
    if (found_copy := find_copy(user, collection)) is None:
        place = collection.folder or f"data/raw/{collection.name}"
        download = ", or run `dvc repro` to download it" if collection.source else ""
        raise EmodscError(
            f"{collection.name}: not found. "
            f"Put its folder, a link or its archive at {place}{download}."
        )
    copy, shown, _ = found_copy
    if not copy.exists():
        raise EmodscError(
            f"{collection.name}: {shown} is a link to {copy.readlink()}, which does not exist. "
            "Mend the link."
        )
    suffixes = AUDIO_SUFFIXES + label_suffixes
    found = list(walk(unpacked(copy) if copy.is_file() else copy, shown, suffixes))
    if copy.is_dir() and not any(is_audio_name(file.path) for file in found):
        for archive in walk(copy, shown, ARCHIVE_SUFFIXES):
            found += walk(unpacked(Path(archive.location)), archive.path, suffixes)
        for table in walk(copy, shown, (".parquet",)):
            inside = walk(unpacked(Path(table.location)), table.path, suffixes)
            found += (
                each._replace(relative=f"{table.relative}/{each.relative}") for each in inside
            )
    if not (audio := sorted(file for file in found if is_audio_name(file.path))):
        names = f", with names such as {collection.example}" if collection.example else ""
        raise EmodscError(
            f"{collection.name}: {shown} holds no audio files. Put them there{names}."
        )
    return audio, sorted(set(found).difference(audio))


def walk(
    folder: Path, shown: str, suffixes: tuple[str, ...] = AUDIO_SUFFIXES
) -> Iterator[AudioFile]:
    """Yield the files with these suffixes. Links are followed, but each folder is read once."""
    root = Path(os.path.realpath(folder))
    # A link to a parent would lead round in a circle, or into the other corpora.
    seen = {str(parent) for parent in (*root.parents, *folder.absolute().parent.resolve().parents)}
    seen.add(os.path.realpath(folder.absolute().parent))
    seen.discard(str(root))
    waiting = deque([(str(root), "")])
    while waiting:
        here, prefix = waiting.popleft()
        if here in seen:
            continue
        seen.add(here)
        with os.scandir(here) as listing:
            entries = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
        for entry in entries:
            if entry.name.startswith(".") or entry.name == "__MACOSX":
                continue
            relative = prefix + os.fsencode(entry.name).decode(errors="backslashreplace")
            if entry.is_dir():
                waiting.append((os.path.realpath(entry), relative + "/"))
            elif entry.name.lower().endswith(suffixes):
                yield AudioFile(f"{shown}/{relative}", relative, entry.path)
