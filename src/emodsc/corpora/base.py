"""What every corpus module provides."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath, PurePosixPath

from emodsc.core.folders import UserFiles
from emodsc.corpora.source import Source

EMOTIONS = ("anger", "disgust", "fear", "happiness", "neutral", "sadness", "surprise")
AUDIO_SUFFIXES = (
    *(".wav", ".wave", ".w64", ".rf64", ".aif", ".aiff", ".aifc", ".au", ".caf", ".sph", ".flac"),
    *(".mp3", ".mp2", ".mpga", ".ogg", ".oga", ".opus", ".m4a", ".m4b", ".aac", ".amr", ".awb"),
    *(".wma", ".mka", ".weba", ".3ga", ".3gp", ".3gpp", ".3g2"),
    *(".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".wmv", ".mpg", ".mpeg"),
)
UNRECOGNISED = "name not recognised"

_SPELLINGS = {
    "angry": "anger",
    "disgusted": "disgust",
    "fearful": "fear",
    "happy": "happiness",
    "sad": "sadness",
    "surprised": "surprise",
}
_MERGED = {"joy": "happiness", "calm": "neutral", "pleasant_surprise": "surprise"}
# How `walk` writes a byte of a file's name that is not UTF-8.
_BYTE = "x([89a-f][0-9a-f])"


def as_windows_text(name: str) -> str:
    """Return a name with its bytes that are not UTF-8 read as Windows-1252, to compare it by."""
    return re.sub(rf"\\{_BYTE}", lambda m: bytes.fromhex(m[1]).decode("cp1252", "replace"), name)


def spelling(label: str) -> str:
    """Return the noun for an adjective such as `angry`, and any other label as it is."""
    return _SPELLINGS.get(label, label)


def harmonise(source_label: str | None) -> str | None:
    """Return the EmoDSc emotion for a corpus's own label, or None outside the seven."""
    label = spelling(source_label or "")
    return label if label in EMOTIONS else _MERGED.get(label)


@dataclass(frozen=True, slots=True)
class ClipLabel:
    """What a file's name says of it. `name` is the same in every layout of the corpus."""

    name: str | None = None
    speaker: str | None = None
    gender: str | None = None
    language: str | None = None
    source_label: str | None = None
    excluded: str | None = None
    given_split: str | None = None
    start: float | None = None
    """Seconds into the file, as is `end`. Without them the clip reaches the file's own ends."""
    end: float | None = None
    channel: int | None = None
    """Counted from 0. Without one the channels are mixed."""

    @property
    def emotion(self) -> str | None:
        return harmonise(self.source_label)


@dataclass(frozen=True)
class Corpus:
    name: str
    parse: Callable[[PurePath], ClipLabel | None]
    example: str
    files: int
    licence: str
    citation: str
    homepage: str
    languages: tuple[str, ...] = ("en",)
    """The languages admitted unless params.yaml chooses others. None listed admits all."""
    speakers_of: str | None = None
    """The corpus whose speakers this one uses."""
    absent_speakers: tuple[tuple[str, str], ...] = ()
    """Name and gender of those speakers who have no clips here."""
    source: Source | None = None
    shareable: bool = False
    """Whether its licence allows passing a clip on."""
    folder: str | None = None
    """Where it is, if not under data/raw."""

    @property
    def family(self) -> str:
        """The name shared by corpora with the same speakers, and the prefix of those speakers."""
        return self.speakers_of or self.name

    def label(self, relative_path: str) -> ClipLabel:
        label = self.parse(PurePosixPath(re.sub(rf"\\(?!{_BYTE})", "/", relative_path)))
        return self.admit(label) if label else ClipLabel(excluded=UNRECOGNISED)

    def labels(self, user: UserFiles, files: Sequence[str]) -> list[ClipLabel]:
        """Return each file's label, then one for each clip that is listed and has no file."""
        return [self.label(file) for file in files]

    def admit(self, label: ClipLabel) -> ClipLabel:
        excluded = label.excluded
        if not excluded and self.languages and label.language not in (*self.languages, None):
            excluded = f"other language: {label.language}"
        speaker = label.speaker and f"{self.family}/{label.speaker}"
        return replace(label, speaker=speaker, excluded=excluded)

    def count(self, files: Iterable[str]) -> int:
        """Return how many of the corpus's own files these are, copies and strays aside."""
        labels = (label for label in map(self.label, files) if label.name)
        strays = ("copy", "other corpus")
        return len({each.name for each in labels if not (each.excluded or "").startswith(strays)})
