"""MELD: lines from the series Friends, seven emotions. Its own split shares the main speakers."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import ClassVar

from emodsc.core.errors import EmodscError
from emodsc.corpora.base import ClipLabel, Corpus, CorpusFiles, CorpusRecipe, Listed
from emodsc.corpora.labelled_names import join_by_name
from emodsc.corpora.tables import read_table

_SPLITS = {"train": "train", "dev": "validation", "test": "test"}
_NAME = re.compile(r"(final_videos_test|(?:train|dev|test)_)?(dia\d+_utt\d+)")
_SPLIT = re.compile(r"(?<![a-z])(train|dev|test)(?![a-z])")
_HEADINGS = ("Dialogue_ID", "Utterance_ID", "Speaker", "Emotion")
# Of 305 and 235 s, as the table's times are wrong. The next longest clip has 41 s.
_MISCUT = ("test/dia38_utt4", "test/dia220_utt0")


def parse(path: PurePath) -> ClipLabel | None:
    """Each split counts its dialogues from 0, so the nearest folder that names one is needed."""
    match, splits = _NAME.fullmatch(path.stem.lower()), _SPLIT.findall(str(path).lower())
    if not (match and splits):
        return None
    name, excluded = f"{splits[-1]}/{match[2]}", None
    if match[1] == "final_videos_test":
        excluded = "copy: a second cut of a test clip"
    elif name in _MISCUT:
        excluded = "too long: minutes of an episode under one line's label"
    return ClipLabel(name=name, language="en", given_split=_SPLITS[splits[-1]], excluded=excluded)


class Meld(CorpusRecipe):
    label_suffixes: ClassVar[tuple[str, ...]] = ("_sent_emo.csv",)

    def clips(self, files: CorpusFiles) -> Iterator[Listed]:
        tables = {Path(file.path).name.lower(): Path(file.location) for file in files.label_files}
        names = (parse(PurePath(file.relative)) for file in files.recordings)
        rows: list[ClipLabel] = []
        for split in sorted({each.name.partition("/")[0] for each in names if each and each.name}):
            if (table := f"{split}_sent_emo.csv") not in tables:
                raise EmodscError(f"{files.corpus}: your copy lacks the table {table}. Add it.")
            rows += self._read(tables[table], split)
        return join_by_name(files.recordings, parse, rows)

    def _read(self, table: Path, split: str) -> Iterator[ClipLabel]:
        columns = {each: [each] for each in _HEADINGS}
        for row in read_table(table, columns, [_HEADINGS], names_clip=lambda _: False):
            dialogue, line, speaker, emotion = (row.cells[each] for each in _HEADINGS)
            # `Phoebe Sr` comes with and without her full stop.
            label = self.label(emotion, speaker.rstrip("."), language="en", split=split)
            yield replace(label, name=f"{split}/dia{dialogue}_utt{line}")


MELD = Corpus(
    name="meld",
    parse=parse,
    recipe=Meld(),
    example="train_splits/dia0_utt0.mp4",
    files=13_707,
    licence="clips of a television series: not to pass on",
    citation="Poria et al. 2019",
    homepage="https://github.com/declare-lab/MELD",
)
