"""JL-Corpus: four New Zealand speakers, five primary and five secondary emotions."""

import re
from pathlib import PurePath

from emodsc.corpora.base import ClipLabel, Corpus
from emodsc.corpora.download.source import Login, Route, Source, github_lfs

_NAME = re.compile(
    r"(?P<speaker>(?P<gender>female|male)[12])_(?P<emotion>angry|anxious|apologetic|assertive"
    r"|concerned|encouraging|excited|happy|neutral|sad)_\d+[ab]_\d"
)
_KAGGLE = Route(
    "https://www.kaggle.com/api/v1/datasets/download/tli725/jl-corpus",
    login=Login("KAGGLE_USERNAME", "KAGGLE_KEY", "KAGGLE_API_TOKEN", optional=True),
)
# The owners moved the archive to Kaggle, so later commits lack it.
_GITHUB = Route(
    github_lfs(
        "tli725/JL-Corpus",
        "3e44073145ebb9ae8f642abd14dd24df8772dfe0",
        "Raw JL corpus (unchecked and unannotated).zip",
    ),
    sha256="1e94414d4f7a5990176c48fda3a1d2c6cf0f775468a4356e7819bfe61340adf8",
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
    source=Source((_KAGGLE, _GITHUB), megabytes=1300),
    shareable=True,
)
