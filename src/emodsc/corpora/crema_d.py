"""CREMA-D: 91 American actors, twelve sentences, six emotions."""

import re
from pathlib import PurePath

from emodsc.corpora.base import ClipLabel, Corpus
from emodsc.corpora.crema_d_files import batches
from emodsc.corpora.source import Route, Source, github_lfs

_COMMIT = "1658cd342dff90010aa843eaeebd53610a08b1dc"
_LABELS = {
    "ANG": "anger",
    "DIS": "disgust",
    "FEA": "fear",
    "HAP": "happy",
    "NEU": "neutral",
    "SAD": "sad",
}
_NAME = re.compile(rf"(10\d\d)_([A-Z]{{3}})_({'|'.join(_LABELS)})_(LO|MD|HI|XX?)")
# From the owners' VideoDemographics.csv, which most copies lack.
_WOMEN = frozenset(
    {2, 3, 4, 6, 7, 8, 9, 10, 12, 13, 18, 20, 21, 24, 25, 28, 29, 30, 37, 43, 46, 47}
    | {49, 52, 53, 54, 55, 56, 58, 60, 61, 63, 72, 73, 74, 75, 76, 78, 79, 82, 84, 89, 91}
)


def parse(path: PurePath) -> ClipLabel | None:
    if not (match := _NAME.fullmatch(path.stem.upper())):
        return None
    actor, sentence, emotion, level = match.groups()
    return ClipLabel(
        # An older release spells one file's level `X`.
        name=f"{actor}_{sentence}_{emotion}_{level.ljust(2, 'X')}",
        speaker=actor,
        gender="female" if int(actor) - 1000 in _WOMEN else "male",
        language="en",
        source_label=_LABELS[emotion],
    )


CREMA_D = Corpus(
    name="crema_d",
    parse=parse,
    example="1001_DFA_ANG_XX.wav",
    files=7442,
    licence="ODbL 1.0, DbCL 1.0",
    citation="Cao et al. 2014, doi:10.1109/TAFFC.2014.2336244",
    homepage="https://github.com/CheyneyComputerScience/CREMA-D",
    # The repository is 7.5 GB with its video, so the audio comes file by file.
    source=Source(
        (
            Route(github_lfs("CheyneyComputerScience/CREMA-D", _COMMIT, "AudioWAV")),
            # The owners' mirror allows few anonymous requests.
            Route("https://gitlab.com/cs-cooper-lab/crema-d-mirror/-/raw/main/AudioWAV"),
        ),
        megabytes=606,
        batches=batches,
    ),
    shareable=True,
)
