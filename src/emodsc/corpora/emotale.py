"""EmoTale: 18 Danes, five sentences in Danish and English, five emotions, three raters."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import ClassVar

from emodsc.core.errors import EmodscError
from emodsc.corpora.base import (
    SCALES,
    UNRECOGNISED,
    ClipLabel,
    Corpus,
    CorpusFiles,
    CorpusRecipe,
    Listed,
    Rating,
    is_audio_name,
    without_suffix,
)
from emodsc.corpora.download.source import Source, github_archive
from emodsc.corpora.tables import read_table

_LABELS = {"A": "anger", "B": "boredom", "H": "happiness", "N": "neutral", "S": "sadness"}
_NAME = re.compile(rf"(DK|EN)_(0\d\d)_([{''.join(_LABELS)}])_[1-5]")
# From the owners' speaker_info.csv.
_MEN = frozenset({"004", "005", "006", "015", "018", "019"})
_RATERS = ("a1", "a2", "a3")
_TABLE = "annotations.csv"


def parse(path: PurePath) -> ClipLabel | None:
    if not (match := _NAME.fullmatch(path.stem.upper())):
        return None
    language, speaker, emotion = match.groups()
    return ClipLabel(
        name=match[0],
        speaker=speaker,
        gender="male" if speaker in _MEN else "female",
        language="da" if language == "DK" else "en",
        source_label=_LABELS[emotion],
    )


class EmoTale(CorpusRecipe):
    label_suffixes: ClassVar[tuple[str, ...]] = (_TABLE,)

    def clips(self, files: CorpusFiles) -> Iterator[Listed]:
        rated = dict(each for table in files.label_files for each in _ratings(Path(table.location)))
        for file in files.recordings:
            label = parse(PurePath(file.relative)) or ClipLabel(excluded=UNRECOGNISED)
            yield file, replace(label, ratings=rated.get(label.name or "", ()))


def _ratings(table: Path) -> Iterator[tuple[str, tuple[Rating, ...]]]:
    headings = ["file", *(f"{rater}_{x}" for rater in _RATERS for x in ("cat", "A", "V", "D"))]
    columns = {each: [each] for each in headings}
    for row in read_table(table, columns, [headings], names_clip=is_audio_name):
        try:
            ratings = tuple(_rating(rater, row.cells) for rater in _RATERS)
        except (KeyError, ValueError):
            raise EmodscError(
                f"{table}, row {row.number}: a rating is missing, or is not one of the owners'. "
                "Restore the file, or move it away to go without ratings."
            ) from None
        yield without_suffix(row.cells["file"]).upper(), ratings


def _rating(rater: str, cells: dict[str, str]) -> Rating:
    scales = (float(cells[f"{rater}_{scale[0].upper()}"]) for scale in SCALES)
    return Rating(rater, _LABELS[cells[f"{rater}_cat"]], *scales)


EMOTALE = Corpus(
    name="emotale",
    parse=parse,
    recipe=EmoTale(),
    example="DK_004_A_5.wav",
    files=800,
    licence="none stated: pass nothing of it on",
    citation="EmoTale: An Enacted Speech-emotion Dataset in Danish, ASRU 2025",
    homepage="https://github.com/snehadas/EmoTale",
    source=Source(
        (github_archive("snehadas/EmoTale", "41e7d00f0949d4e7c8d1ae5101a344037ae056de"),),
        megabytes=427,
        contents="1671b0b7d98a76c63be980f5603bfb64639a78dd547b6d7689edf2156b31cefc",
        label_files=(_TABLE,),
    ),
    languages=("da", "en"),
)
