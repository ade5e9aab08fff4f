"""IEMOCAP: five pairs of American actors in dialogue, with each rater's classes and scales."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePath
from typing import ClassVar

from emodsc.core.errors import EmodscError
from emodsc.corpora.base import ClipLabel, Corpus, CorpusFiles, CorpusRecipe, Listed, Rating
from emodsc.corpora.labelled_names import join_by_name

_LABELS = {
    **{word[:3]: word for word in ("anger", "disgust", "excited", "fear", "frustration")},
    **{word[:3]: word for word in ("happiness", "neutral", "other", "sadness", "surprise")},
    # A label of its own, or merging two classes would break ties that the field leaves out.
    "xxx": "undecided",
}
_NAME = re.compile(r"ses(0[1-5])([fm])_((?:impro|script)\d\d(?:_\d)?[ab]?)(?:_([fm])(\d{3}))?")
_TURN = re.compile(r"^\[[\d.]+ *- *[\d.]+\]\s+(Ses\w+)\s+(\w+)", re.MULTILINE)
# F1 and M1 are the actors on themselves, whom the owners do not count either.
_RATING = re.compile(r"^([CA])-(E\d+):([^(\n]*)", re.MULTILINE)


def parse(path: PurePath) -> ClipLabel | None:
    """A name does not give the label."""
    if not (match := _NAME.fullmatch(path.stem.lower())):
        return None
    # The first letter says who wore the motion markers, and only the last who speaks.
    session, marked, dialogue, speaker, turn = match.groups()
    if not speaker:
        return ClipLabel(excluded="copy: a whole dialogue, whose turns are the clips")
    return ClipLabel(
        name=f"Ses{session}{marked.upper()}_{dialogue}_{speaker.upper()}{turn}",
        speaker=f"Ses{session}{speaker.upper()}",
        gender="female" if speaker == "f" else "male",
        language="en",
    )


class Iemocap(CorpusRecipe):
    label_suffixes: ClassVar[tuple[str, ...]] = (".txt",)

    def clips(self, files: CorpusFiles) -> Iterator[Listed]:
        # Each rater's own file has a longer name, and a transcript has no line like a turn's.
        paths = (Path(file.location) for file in files.label_files)
        turns = [row for path in paths if _NAME.fullmatch(path.stem.lower()) for row in _read(path)]
        if not turns:
            raise EmodscError(
                f"{files.corpus}: your copy has no labels. "
                "Add each session's folder dialog/EmoEvaluation to it."
            )
        return join_by_name(files.recordings, parse, turns)


def _read(path: Path) -> Iterator[ClipLabel]:
    parts = _TURN.split(path.read_text(encoding="latin-1"))
    for name, code, lines in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        if not (label := parse(PurePath(name))) or code not in _LABELS:
            raise EmodscError(f"{path}: `{name} {code}` is no turn and label. Restore the file.")
        yield replace(label, source_label=_LABELS[code], ratings=tuple(_ratings(lines)))


def _ratings(lines: str) -> Iterator[Rating]:
    for kind, rater, said in _RATING.findall(lines):
        if kind == "C":
            # A rater may name several classes, and each is a vote.
            words = filter(None, map(str.strip, said.lower().split(";")))
            yield from (Rating(rater, _LABELS.get(word[:3], word)) for word in words)
        else:
            scales = {name: float(value) for name, value in re.findall(r"(\w+) +([\d.]+)", said)}
            yield Rating(rater, None, *map(scales.get, ("act", "val", "dom")))


IEMOCAP = Corpus(
    name="iemocap",
    parse=parse,
    recipe=Iemocap(),
    example="Ses01F_impro01_F000.wav",
    files=10_039,
    licence="research only, after signing a form",
    citation="Busso et al. 2008",
    homepage="https://sail.usc.edu/iemocap/",
)
