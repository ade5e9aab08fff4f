"""ESD: ten Mandarin and ten English speakers, 350 sentences in each of five emotions."""

import re
from pathlib import PurePath

from emodsc.corpora.base import ClipLabel, Corpus
from emodsc.corpora.download.source import drive

_NAME = re.compile(r"(\d{4})_(\d{6})")
_LABELS = ("neutral", "angry", "happy", "sad", "surprise")
_SENTENCES = 350
_MEN = frozenset({4, 5, 6, 8, 10, 11, 12, 13, 14, 20})


def parse(path: PurePath) -> ClipLabel | None:
    if not (match := _NAME.fullmatch(path.stem)):
        return None
    # Releases differ in their folders, but the index gives the emotion in all of them.
    speaker, block = int(match[1]), (int(match[2]) - 1) // _SENTENCES
    if not (1 <= speaker <= 20 and 0 <= block < len(_LABELS)):
        return None
    return ClipLabel(
        name=path.stem,
        speaker=match[1],
        gender="male" if speaker in _MEN else "female",
        language="zh" if speaker <= 10 else "en",
        source_label=_LABELS[block],
    )


ESD = Corpus(
    name="esd",
    parse=parse,
    example="0011_000351.wav",
    files=35000,
    licence="research only, after signing a form",
    citation="Zhou, Sisman, Liu & Li 2022",
    homepage="https://github.com/HLTSingapore/Emotional-Speech-Data",
    source=drive("1scuFwqh8s7KIYAfZW1Eu6088ZAK2SI-v", 2446, "Sign the owners' form"),
)
