"""SUBESCO: twenty Bangla actors, ten sentences five times, seven emotions."""

import re
from pathlib import PurePath

from emodsc.corpora.base import ClipLabel, Corpus
from emodsc.corpora.download.source import zenodo

# One of the owners' names ends in a stray bracket.
_NAME = re.compile(
    r"(?P<name>(?P<speaker>[FM]_\d\d)_[A-Z]+_S_\d+"
    r"_(?P<emotion>ANGRY|DISGUST|FEAR|HAPPY|NEUTRAL|SAD|SURPRISE)_\d)\]?"
)


def parse(path: PurePath) -> ClipLabel | None:
    if not (match := _NAME.fullmatch(path.stem.upper())):
        return None
    return ClipLabel(
        name=match["name"],
        speaker=match["speaker"],
        gender="female" if match["speaker"][0] == "F" else "male",
        language="bn",
        source_label=match["emotion"].lower(),
    )


SUBESCO = Corpus(
    name="subesco",
    parse=parse,
    example="F_01_OISHI_S_10_ANGRY_1.wav",
    files=7000,
    licence="CC BY 4.0",
    citation="Sultana, Rahman, Selim & Iqbal 2021",
    homepage="https://zenodo.org/records/4526477",
    source=zenodo(4526477, "SUBESCO.zip", 1665, "13d702cf944bf54d70d66bffc036ed7a"),
    shareable=True,
    languages=("bn",),
)
