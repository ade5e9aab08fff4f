"""What every corpus provides: clips, from the names of its files or from a recipe."""

import re
import unicodedata
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import PurePath, PurePosixPath
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import BeforeValidator

from emodsc.core.folders import UserFiles
from emodsc.core.settings import Name, Settings, Text
from emodsc.corpora.download.source import Collection

EMOTIONS = ("anger", "disgust", "fear", "happiness", "neutral", "sadness", "surprise")
SCALES = ("arousal", "valence", "dominance")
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
_GENDERS = {
    **dict.fromkeys(("f", "female", "w", "woman"), "female"),
    **dict.fromkeys(("m", "male", "man"), "male"),
}
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "-", "?")
# How `walk` writes a byte of a file's name that is not UTF-8.
_BYTE = "x([89a-f][0-9a-f])"


def is_audio_name(path: str) -> bool:
    return path.lower().endswith(AUDIO_SUFFIXES)


def without_suffix(path: str) -> str:
    return path.rpartition(".")[0] if is_audio_name(path) else path


def with_slashes(path: str) -> str:
    return re.sub(rf"\\(?!{_BYTE})", "/", path)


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


class Rating(NamedTuple):
    """What one rater said of a clip: a class in the corpus's own words, scales, or both."""

    rater: str | None = None
    label: str | None = None
    arousal: float | None = None
    valence: float | None = None
    dominance: float | None = None


@dataclass(frozen=True, slots=True)
class ClipLabel:
    """What a corpus says of a clip. `name` is the same in every layout of the corpus."""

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
    ratings: tuple[Rating, ...] = ()
    place: str | None = field(default=None, compare=False)
    """Where a stretch is given, such as a table's row, for messages."""

    @property
    def emotion(self) -> str | None:
        return harmonise(self.source_label)


class AudioFile(NamedTuple):
    path: str
    """As the catalog shows it, the same on every machine. An archive counts as a folder."""
    relative: str
    """Inside the collection."""
    location: str
    """Where to open it."""


class CorpusFiles(NamedTuple):
    """What a recipe is given."""

    corpus: str
    recordings: list[AudioFile]
    label_files: list[AudioFile]
    """The other files in the corpus that have one of the recipe's `label_suffixes`."""
    user: UserFiles


Listed = tuple[AudioFile, ClipLabel]
"""A clip, and the recording that it is part of."""


def _keys_as_text(given: Any) -> Any:
    return {str(key): to for key, to in given.items()} if isinstance(given, dict) else given


class CorpusRecipe(Settings):
    """Reads a corpus's clips from its files. Its fields are its settings in params.yaml."""

    label_suffixes: ClassVar[tuple[str, ...]] = ("",)
    """Of the files beside the audio that it reads, in lower case. They are in the catalog's key."""

    folder: str | None = None
    labels: Annotated[dict[str, Text | None], BeforeValidator(_keys_as_text)] = {}
    """Labels to rename, or with null to leave out."""
    speakers_of: Name | None = None
    licence: str = "not stated"
    citation: str = ""
    shareable: bool = False
    """Whether the data card may show and play one of its clips."""

    @property
    def example(self) -> str:
        """A file's name, for messages."""
        return ""

    def suffixes(self) -> tuple[str, ...]:
        """Return `label_suffixes`, for a recipe whose settings decide them."""
        return self.label_suffixes

    def tables(self) -> list[str]:
        """Return the files outside the corpus that it reads, as the user has named them."""
        return []

    @abstractmethod
    def clips(self, files: CorpusFiles) -> Iterable[Listed]:
        """Yield each clip with its recording, which may have any number of them."""

    def label(
        self,
        label: object,
        speaker: object = None,
        gender: object = None,
        language: object = None,
        split: object = None,
        *,
        name: str | None = None,
        start: float | str | None = None,
        end: float | str | None = None,
        channel: int | str | None = None,
        ratings: Iterable[Rating] = (),
    ) -> ClipLabel:
        """Read values as people type them. `name` is by default the recording's path."""
        given, chosen = self._renamed(label)
        votes = [(each, *self._renamed(each.label)) for each in ratings]
        tidied = (each._replace(label=vote) for each, _, vote in votes)
        kept = tuple(each for each in tidied if any(said is not None for said in each[1:]))
        excluded = None
        if not chosen and (given or not kept):
            left_out = given or next((said for _, said, _ in votes if said), None)
            excluded = f"label left out: {left_out}" if left_out else "no label"
        gender, split = plain(gender), plain(split)
        return ClipLabel(
            # Initials such as NA are a name. If they mean unknown, one speaker is the safe reading.
            speaker=tidy(speaker) or None,
            gender=_GENDERS.get(gender, gender or None),
            language=plain(language) or None,
            source_label=chosen or given or None,
            excluded=excluded,
            given_split=SPLIT_NAMES.get(split, split or None),
            name=name and unicodedata.normalize("NFC", name),
            start=None if start is None else float(start),
            end=None if end is None else float(end),
            channel=None if channel is None else int(str(channel)),
            ratings=kept,
        )

    def _renamed(self, label: object) -> tuple[str, str | None]:
        """Return a label in plain spelling, and what `labels` makes of it."""
        renamed = {spelling(tidy(old).lower()): new for old, new in self.labels.items()}
        given = spelling(plain(label))
        return given, spelling(tidy(renamed.get(given, given)).lower()) or None


def tidy(value: object) -> str:
    if value is None:
        return ""
    text = unicodedata.normalize("NFC", str(value))
    return " ".join(text.replace("\u200b", "").split())


def plain(value: object) -> str:
    """Return a value in lower case, or nothing if it stands for a blank."""
    return "" if (text := tidy(value).lower()) in _BLANKS else text


@dataclass(frozen=True, kw_only=True)
class Corpus(Collection):
    parse: Callable[[PurePath], ClipLabel | None] | None = None
    """What a file's name says. Without a recipe, each file is that one clip."""
    recipe: CorpusRecipe | None = None
    languages: tuple[str, ...] = ("en",)
    """The languages admitted unless params.yaml chooses others. None listed admits all."""
    speakers_of: str | None = None
    """The corpus whose speakers this one uses."""
    absent_speakers: tuple[tuple[str, str], ...] = ()
    """Name and gender of those speakers who have no clips here."""
    shareable: bool = False
    """Whether its licence allows passing a clip on."""

    @property
    def built_in(self) -> bool:
        return self.parse is not None

    @property
    def family(self) -> str:
        """The name shared by corpora with the same speakers, and the prefix of those speakers."""
        return self.speakers_of or self.name

    def label(self, relative_path: str) -> ClipLabel:
        label = self.parse and self.parse(PurePosixPath(with_slashes(relative_path)))
        return self.admit(label) if label else ClipLabel(excluded=UNRECOGNISED)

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
