"""TESS: an older and a younger Canadian woman say 200 words in seven emotions."""

import re
from pathlib import PurePath

from emodsc.corpora.base import ClipLabel, Corpus
from emodsc.corpora.download.source import Route, Source

_BOREALIS, _DOI = "https://borealisdata.ca", "doi:10.5683/SP2/E8H2MF"
# One of OAF's files begins `OA_`.
_NAME = re.compile(r"([oy]a)f?_([a-z]+)_(angry|disgust|fear|happy|neutral|sad|ps)")


def parse(path: PurePath) -> ClipLabel | None:
    if not (match := _NAME.fullmatch(path.stem.lower())):
        return None
    age, word, emotion = match.groups()
    speaker = f"{age.upper()}F"
    return ClipLabel(
        name=f"{speaker}_{word}_{emotion}",
        speaker=speaker,
        gender="female",
        language="en",
        source_label="pleasant_surprise" if emotion == "ps" else emotion,
    )


TESS = Corpus(
    name="tess",
    parse=parse,
    example="OAF_back_angry.wav",
    files=2800,
    licence="CC BY-NC 4.0",
    citation="Pichora-Fuller & Dupuis 2020, doi:10.5683/SP2/E8H2MF",
    homepage="https://doi.org/10.5683/SP2/E8H2MF",
    source=Source(
        (
            Route(f"{_BOREALIS}/api/access/dataset/:persistentId/?persistentId={_DOI}"),
            # Dataverse packs that archive on request, and leaves out what is over its limit.
            Route(_BOREALIS, dataverse_doi=_DOI),
        ),
        megabytes=280,
    ),
    shareable=True,
)
