"""The audio files that transforms use, kept in the store under their hashes."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from emodsc.audio.decode import UnusableAudio
from emodsc.audio.read import read_audio
from emodsc.audio.resample import resample
from emodsc.audio.types import Samples
from emodsc.core.errors import EmodscError
from emodsc.core.files import file_digest, replacing
from emodsc.core.folders import UserFiles, response_folder
from emodsc.corpora.base import AudioFile
from emodsc.corpora.download.source import Collection
from emodsc.corpora.find import find_audio, walk


def pin(user: UserFiles, sounds: Collection | str) -> dict[str, str]:
    """Copy the audio of a collection or folder into the store. Return each file's name and hash."""
    return dict(map(_stored, audio_in(user, sounds)))


def audio_in(user: UserFiles, sounds: Collection | str) -> list[AudioFile]:
    if not isinstance(sounds, str):
        return find_audio(user, sounds)
    path = user.user_file(sounds)
    if not (files := list(walk(path, sounds)) if path.is_dir() else []):
        raise EmodscError(f"{sounds} is no folder of audio files. Mend the transform's `folder`.")
    return files


def read_pinned(content_hash: str, sample_rate: int) -> Samples:
    return resample(*read_audio(undamaged(response_folder() / content_hash)), sample_rate)


def undamaged(file: Path) -> Path:
    """Check a file that is named by its hash."""
    if file_digest(file) != file.name:
        file.unlink()
        raise EmodscError(f"{file} was damaged. Run again to restore it.")
    return file


@contextmanager
def naming_unusable(file: AudioFile) -> Iterator[None]:
    try:
        yield
    except UnusableAudio as reason:
        raise EmodscError(f"{file.path} cannot be used ({reason}). Move it away.") from None


def _stored(file: AudioFile) -> tuple[str, str]:
    name = file_digest(Path(file.location))
    if not (response_folder() / name).exists():
        with naming_unusable(file):
            samples, _ = read_audio(file.location)
            if not (samples.any() and np.isfinite(samples).all()):
                raise UnusableAudio("silent or not finite")
        # A copy, since a link would follow the user's later edits.
        with replacing(response_folder() / name) as temporary:
            shutil.copyfile(file.location, temporary)
    return file.relative, name
