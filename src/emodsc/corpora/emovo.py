"""EMOVO: six Italian actors, fourteen sentences, seven emotions."""

import re
from pathlib import PurePath

from emodsc.corpora.base import EMOTIONS, ClipLabel, Corpus
from emodsc.corpora.download.source import drive

_LABELS = dict(zip(("rab", "dis", "pau", "gio", "neu", "tri", "sor"), EMOTIONS, strict=True))
_NAME = re.compile(rf"(?P<emotion>{'|'.join(_LABELS)})-(?P<speaker>[fm][1-3])-[a-z]\d")


def parse(path: PurePath) -> ClipLabel | None:
    if not (match := _NAME.fullmatch(path.stem.lower())):
        return None
    return ClipLabel(
        name=match[0],
        speaker=match["speaker"],
        gender="female" if match["speaker"].startswith("f") else "male",
        language="it",
        source_label=_LABELS[match["emotion"]],
    )


EMOVO = Corpus(
    name="emovo",
    parse=parse,
    example="dis-f1-b1.wav",
    files=588,
    licence="research; terms unclear",
    citation="Costantini et al. 2014",
    # The owners' site is gone, so their paper stands for it.
    homepage="https://aclanthology.org/L14-1478/",
    source=drive("1SUtaKeA-LYnKaD3qv87Y5wYgihJiNJAo", 300, "Read the owners' paper"),
    languages=("it",),
)
