"""Finding a corpus's audio files, in whatever layout they came."""

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from emodsc.core.errors import EmodscError
from emodsc.core.folders import UserFiles, download_folder
from emodsc.corpora.archives import ARCHIVE_SUFFIXES, unpacked
from emodsc.corpora.base import AUDIO_SUFFIXES, Corpus


class AudioFile(NamedTuple):
    path: str
    """As the catalog shows it, the same on every machine. An archive counts as a folder."""
    relative: str
    """Inside the corpus."""
    location: str
    """Where to open it."""


class Copy(NamedTuple):
    location: Path
    shown: str
    downloaded: bool = False


def find_copy(user: UserFiles, corpus: Corpus) -> Copy | None:
    """Return the user's folder, link or archive, else the download. `CREMA-D.zip` is `crema_d`."""
    if corpus.folder:
        folder = user.user_file(corpus.folder)
        return Copy(folder, corpus.folder.rstrip("/")) if folder.exists() else None
    wanted = [corpus.name.lower().replace("-", "_") + end for end in ("", *ARCHIVE_SUFFIXES)]
    entries = sorted(user.raw.iterdir()) if user.raw.is_dir() else []
    present = {entry.name.lower().replace("-", "_"): entry for entry in entries}
    if entry := next((present[each] for each in wanted if each in present), None):
        return Copy(entry, f"data/raw/{entry.name}")
    if corpus.source and (folder := download_folder(corpus.name)).exists():
        return Copy(folder, f"downloads/{corpus.name}", downloaded=True)
    return None


def find_audio(user: UserFiles, corpus: Corpus) -> list[AudioFile]:
    """List a corpus's audio files, sorted by path."""
    if (found_copy := find_copy(user, corpus)) is None:
        place = corpus.folder or f"data/raw/{corpus.name}"
        download = ", or run `dvc repro` to download it" if corpus.source else ""
        raise EmodscError(
            f"{corpus.name}: not found. Put its folder, a link or its archive at {place}{download}."
        )
    copy, shown, _ = found_copy
    if not copy.exists():
        raise EmodscError(
            f"{corpus.name}: {shown} is a link to {copy.readlink()}, which does not exist. "
            "Mend the link."
        )
    found = list(walk(unpacked(copy) if copy.is_file() else copy, shown))
    if not found and copy.is_dir():
        for archive in walk(copy, shown, ARCHIVE_SUFFIXES):
            found += walk(unpacked(Path(archive.location)), archive.path)
    if not found:
        raise EmodscError(
            f"{corpus.name}: {shown} holds no audio files. Put the corpus there, "
            f"with names such as {corpus.example}."
        )
    return sorted(found)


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
