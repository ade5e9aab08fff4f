"""ShEMO: 87 speakers in Persian radio plays, six emotions."""

import re
from pathlib import PurePath

from emodsc.corpora.base import ClipLabel, Corpus
from emodsc.corpora.download.source import Route, Source, github_lfs

_LABELS = {
    "A": "anger",
    "F": "fear",
    "H": "happiness",
    "N": "neutral",
    "S": "sadness",
    "W": "surprise",
}
_NAME = re.compile(rf"([FM]\d\d)([{''.join(_LABELS)}])\d+")
_COMMIT = "ed2c666098ac7944dcb893300aaf7ca4f9e532ab"


def parse(path: PurePath) -> ClipLabel | None:
    if not (match := _NAME.fullmatch(path.stem.upper())):
        return None
    return ClipLabel(
        name=match[0],
        speaker=match[1],
        gender="female" if match[0][0] == "F" else "male",
        language="fa",
        source_label=_LABELS[match[2]],
    )


SHEMO = Corpus(
    name="shemo",
    parse=parse,
    example="F03S02.wav",
    files=3000,
    licence="academic use",
    citation="Mohamad Nezami, Jamshid Lou & Karami 2019, doi:10.1007/s10579-018-9427-x",
    homepage="https://github.com/mansourehk/ShEMO",
    source=Source(
        (
            Route(github_lfs("mansourehk/ShEMO", _COMMIT, "")),
            # Another author's repository, to which the first one's README links.
            Route(github_lfs("pariajm/sharif-emotional-speech-database", "master", "")),
        ),
        megabytes=871,
        archives=(
            ("female.zip", "663d8d7dceb44adbbf87d84be3a080fb691d169fbd972f6941e6302bc39f71e6"),
            ("male.zip", "747670d0d918e59d5e5020cf66610242890b093d42968c467c4f02eb5e6a6b1a"),
        ),
    ),
    languages=("fa",),
)
