"""CaFE: twelve Canadian French actors, six sentences, seven emotions at two intensities."""

import re
from pathlib import PurePath

from emodsc.corpora.base import EMOTIONS, ClipLabel, Corpus
from emodsc.corpora.download.source import zenodo

# Colère, dégoût, peur, joie, neutre, tristesse, surprise. The folders' accents unzip garbled.
_LABELS = dict(zip("CDPJNTS", EMOTIONS, strict=True))
_NAME = re.compile(rf"(0[1-9]|1[0-2])-([{''.join(_LABELS)}])-\d-[1-6]")


def parse(path: PurePath) -> ClipLabel | None:
    if not (match := _NAME.fullmatch(path.stem.upper())):
        return None
    return ClipLabel(
        name=match[0],
        speaker=match[1],
        gender="male" if int(match[1]) % 2 else "female",
        language="fr",
        source_label=_LABELS[match[2]],
    )


CAFE = Corpus(
    name="cafe",
    parse=parse,
    example="01-C-1-1.wav",
    files=936,
    licence="CC BY-NC-SA 4.0",
    citation="Gournay, Lahaie & Lefebvre 2018",
    homepage="https://zenodo.org/records/1478765",
    source=zenodo(1478765, "CaFE_48k.zip", 400),
    shareable=True,
    languages=("fr",),
)
