"""Putting the impulse responses that `rir` names into the store, each under its hash."""

import shutil
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from emodsc.audio.decode import UnusableAudio
from emodsc.audio.read import read_audio
from emodsc.audio.write import write_audio
from emodsc.augment.base import Transform
from emodsc.augment.rir import Rir
from emodsc.core.errors import EmodscError
from emodsc.core.files import file_digest, naming_a_full_disk, replacing
from emodsc.core.folders import UserFiles, response_folder
from emodsc.corpora.echothief import ECHOTHIEF
from emodsc.corpora.find import AudioFile, find_audio, walk

SYNTHETIC = "synthetic"
_RATE = 16_000


class Responses:
    def __init__(self, user: UserFiles) -> None:
        self._user = user
        self._stored = cache(self._store)

    def filled(self, step: Transform) -> Transform:
        if not isinstance(step, Rir):
            return step
        return step.model_copy(update={"responses": self._stored(step.folder)})

    def _store(self, folder: str) -> dict[str, str]:
        if folder == ECHOTHIEF.name:
            return dict(map(_stored, find_audio(self._user, ECHOTHIEF)))
        if folder == SYNTHETIC:
            with tempfile.TemporaryDirectory() as temporary, naming_a_full_disk(Path(temporary)):
                _generate(Path(temporary))
                return dict(map(_stored, walk(Path(temporary), folder)))
        path = self._user.user_file(folder)
        if not (files := list(walk(path, folder)) if path.is_dir() else []):
            raise EmodscError(f"rir: {folder} is no folder of audio files. Mend its `folder`.")
        return dict(map(_stored, files))


def _stored(file: AudioFile) -> tuple[str, str]:
    name = file_digest(Path(file.location))
    if not (response_folder() / name).exists():
        try:
            samples, _ = read_audio(file.location)
            if not (samples.any() and np.isfinite(samples).all()):
                raise UnusableAudio("silent or not finite")
        except UnusableAudio as reason:
            raise EmodscError(
                f"rir: {file.path} cannot be used ({reason}). Move it away."
            ) from None
        # A copy, since a link would follow the user's later edits.
        with replacing(response_folder() / name) as temporary:
            shutil.copyfile(file.location, temporary)
    return file.relative, name


def _generate(folder: Path) -> None:
    """A direct sound, then noise that dies away by 60 dB."""
    for milliseconds in (150, 300, 600):
        decay = np.logspace(0, -3, milliseconds * _RATE // 1000)
        response = 0.05 * decay * np.random.default_rng(milliseconds).standard_normal(len(decay))
        response[0] = 0.9
        write_audio(folder / f"synthetic_{milliseconds}ms.wav", response, _RATE)
