"""Listing a corpus's clips, and checking that each speaker has one name."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from emodsc.core.errors import EmodscError
from emodsc.core.folders import UserFiles
from emodsc.corpora.base import AudioFile, ClipLabel, Corpus, CorpusFiles, Listed, as_windows_text
from emodsc.corpora.find import find_audio, find_files

_LATIN = re.compile(r"LATIN \w+ LETTER (?:DOTLESS )?(\w)\b")
_FAULTS_SHOWN = 50


def list_clips(user: UserFiles, corpus: Corpus) -> list[Listed]:
    """Return all clips, and one that is left out for each recording without any."""
    if not (recipe := corpus.recipe):
        return [(file, corpus.label(file.relative)) for file in find_audio(user, corpus)]
    files = CorpusFiles(corpus.name, *find_files(user, corpus, recipe.suffixes()), user)
    try:
        clips = [(file, corpus.admit(_named(file, label))) for file, label in recipe.clips(files)]
    except EmodscError:
        raise
    except Exception as error:
        # A user's recipe can fail in any way.
        raise EmodscError(
            f"{corpus.name}: {type(recipe).__name__}.clips failed with {type(error).__name__}: "
            f"{error}. Mend that class, or the files that it reads."
        ) from error
    stop_at(corpus.name, [*speaker_faults((file.relative, label) for file, label in clips)])
    used = {file for file, _ in clips}
    return clips + [(f, ClipLabel(excluded="no label")) for f in files.recordings if f not in used]


def _named(file: AudioFile, label: ClipLabel) -> ClipLabel:
    if label.name or label.excluded:
        return label
    return replace(label, name=unicodedata.normalize("NFC", file.relative))


def stop_at(source: str, faults: Sequence[str]) -> None:
    """Name all the faults at once, so that they take one run to find."""
    if faults:
        lines = [f"{source}, {fault}" for fault in faults[:_FAULTS_SHOWN]]
        more = len(faults) - len(lines)
        raise EmodscError("\n".join(lines + [f"And {more:,} more."] * bool(more)))


def speaker_faults(clips: Iterable[tuple[str, ClipLabel]]) -> Iterator[str]:
    """Each clip comes after the place that gives it, such as a row."""
    speakers = dict.fromkeys((label.speaker, place) for place, label in clips if not label.excluded)
    if any(name for name, _ in speakers):
        for place in (place for name, place in speakers if not name):
            yield f"{place}: no speaker, though other clips have one. Fill it in."
        yield from alike_names((name, place) for name, place in speakers if name)


def alike_names(named: Iterable[tuple[str, str]], kind: str = "speakers") -> Iterator[str]:
    """Describe each further spelling of a name. One person could be on both sides of a split."""
    places: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for speaker, place in named:
        places.setdefault(speaker, place)
    for speaker, place in places.items():
        if (other := spellings.setdefault(_key(speaker), speaker)) != speaker:
            yield (
                f"{place}: the {kind} `{other}` and `{speaker}` may be one person (see "
                f"{places[other]}). Write them alike, or give them clearly different names."
            )


def require_same_spellings(corpora: Sequence[Corpus], labels: Sequence[list[ClipLabel]]) -> None:
    """Corpora joined by `speakers_of` must name each person alike."""
    families: dict[str, list[tuple[str, str]]] = {
        c.family: [] for c in corpora if c.family != c.name
    }
    for corpus, own in zip(corpora, labels, strict=True):
        if corpus.family in families:
            names = dict.fromkeys(each.speaker for each in own if not each.excluded)
            families[corpus.family] += [(name, corpus.name) for name in names if name]
    if faults := [fault for named in families.values() for fault in alike_names(named)]:
        raise EmodscError("\n".join(faults))


def _key(name: str) -> str:
    name = unicodedata.normalize("NFKC", as_windows_text(name)).casefold()
    # A spreadsheet drops a number's leading zeros, or adds a decimal.
    name = re.sub(r"(?<!\d)0+(?=\d)|\.0$", "", name)
    words = " ".join("".join(map(_plain, name)).split())
    # Only between two numbers does a gap count: 1_11 is not 11_1.
    return re.sub(r"(?<!\d) | (?!\d)", "", words)


@cache
def _plain(character: str) -> str:
    """Only Latin letters lose their accents. In other scripts, a mark makes another letter."""
    if latin := _LATIN.match(unicodedata.name(character, "")):
        return latin[1].lower()
    if "\u0300" <= character <= "\u036f" or unicodedata.category(character) == "Cf":
        return ""
    return " " if unicodedata.category(character)[0] == "P" else character
