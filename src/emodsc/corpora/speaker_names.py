"""Telling when two names may be one person, who could then be on both sides of a split."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from emodsc.core.errors import EmodscError
from emodsc.corpora.base import ClipLabel, Corpus, as_windows_text

_LATIN = re.compile(r"LATIN \w+ LETTER (?:DOTLESS )?(\w)\b")


def alike_names(named: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Given speakers and where each is named, describe each further spelling of a name."""
    places: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for speaker, place in named:
        places.setdefault(speaker, place)
    for speaker, place in places.items():
        if (other := spellings.setdefault(_key(speaker), speaker)) != speaker:
            yield (
                f"{place}: the speakers `{other}` and `{speaker}` may be one person (see "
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
