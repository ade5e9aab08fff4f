"""JL-Corpus: four New Zealand speakers, five primary and five secondary emotions."""

import re
from pathlib import PurePath

from emodsc.corpora.base import ClipLabel, Corpus
from emodsc.corpora.source import Login, Source

_NAME = re.compile(
    r"(?P<speaker>(?P<gender>female|male)[12])_(?P<emotion>angry|anxious|apologetic|assertive"
    r"|concerned|encouraging|excited|happy|neutral|sad)_\d+[ab]_\d"
)


def parse(path: PurePath) -> ClipLabel | None:
    if not (match := _NAME.fullmatch(path.stem.lower())):
        return None
    return ClipLabel(
        name=match[0],
        speaker=match["speaker"],
        gender=match["gender"],
        language="en",
        source_label=match["emotion"],
    )


JL = Corpus(
    name="jl",
    parse=parse,
    example="female1_angry_1a_1.wav",
    files=2400,
    licence="CC0",
    citation="James, Tian & Watson 2018",
    homepage="https://www.kaggle.com/datasets/tli725/jl-corpus",
    source=Source(
        "https://www.kaggle.com/api/v1/datasets/download/tli725/jl-corpus",
        megabytes=1300,
        login=Login("KAGGLE_USERNAME", "KAGGLE_KEY", "KAGGLE_API_TOKEN", optional=True),
    ),
    shareable=True,
)
