"""EMO-DB: ten German actors, ten sentences, seven emotions."""

import re
from pathlib import PurePath

from emodsc.corpora.base import ClipLabel, Corpus
from emodsc.corpora.download.source import zenodo

_LABELS = {
    "w": "anger",
    "l": "boredom",
    "e": "disgust",
    "a": "fear",
    "f": "happiness",
    "t": "sadness",
    "n": "neutral",
}
_NAME = re.compile(rf"(\d\d)([ab]\d\d)([{''.join(_LABELS)}])([a-z])")
_MEN = frozenset({"03", "10", "11", "12", "15"})


def parse(path: PurePath) -> ClipLabel | None:
    if not (match := _NAME.fullmatch(path.stem.lower())):
        return None
    speaker, text, emotion, version = match.groups()
    return ClipLabel(
        name=f"{speaker}{text}{emotion.upper()}{version}",
        speaker=speaker,
        gender="male" if speaker in _MEN else "female",
        language="de",
        source_label=_LABELS[emotion],
    )


EMODB = Corpus(
    name="emodb",
    parse=parse,
    example="03a01Fa.wav",
    files=535,
    licence="CC BY 4.0",
    citation="Burkhardt et al. 2005",
    homepage="https://zenodo.org/records/7447302",
    source=zenodo(7447302, "emodb.zip", 40, "9d21362dbc5676ef3ab4745d83ced0db"),
    shareable=True,
    languages=("de",),
)
