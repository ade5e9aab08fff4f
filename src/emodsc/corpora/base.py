"""What every corpus module provides."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath

EMOTIONS = ("anger", "disgust", "fear", "happiness", "neutral", "sadness", "surprise")

_SYNONYMS = {
    "angry": "anger",
    "fearful": "fear",
    "happy": "happiness",
    "joy": "happiness",
    "calm": "neutral",
    "sad": "sadness",
    "surprised": "surprise",
    "pleasant_surprise": "surprise",
}


def harmonise(source_label: str | None) -> str | None:
    """Return the EmoDSc emotion for a corpus's own label, or None outside the seven."""
    return source_label if source_label in EMOTIONS else _SYNONYMS.get(source_label or "")


@dataclass(frozen=True, slots=True)
class ClipLabel:
    """What a file's name says of it. `name` is the same in every layout of the corpus."""

    name: str | None = None
    speaker: str | None = None
    gender: str | None = None
    language: str | None = None
    source_label: str | None = None
    excluded: str | None = None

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
    """The languages admitted unless params.yaml chooses others."""
    speakers_of: str | None = None
    """The corpus whose speakers this one uses."""
    absent_speakers: tuple[tuple[str, str], ...] = ()
    """Name and gender of those speakers who have no clips here."""

    @property
    def family(self) -> str:
        """The name shared by corpora with the same speakers, and the prefix of those speakers."""
        return self.speakers_of or self.name
