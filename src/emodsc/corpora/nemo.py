"""nEMO: nine Polish actors, 90 sentences, six emotions."""

import re
from pathlib import PurePath

from emodsc.corpora.base import ClipLabel, Corpus
from emodsc.corpora.download.source import Source, github_archive

_NAME = re.compile(r"([a-z]{2}\d)_(anger|fear|happiness|neutral|sadness|surprised)_(\d+)")
# From the owners' data.tsv.
_WOMEN = frozenset({"eb0", "ic0", "kd0", "mk0"})


def parse(path: PurePath) -> ClipLabel | None:
    if not (match := _NAME.fullmatch(path.stem.lower())):
        return None
    speaker, emotion, sentence = match.groups()
    return ClipLabel(
        name=f"{speaker.upper()}_{emotion}_{sentence}",
        speaker=speaker.upper(),
        gender="female" if speaker in _WOMEN else "male",
        language="pl",
        source_label=emotion,
    )


NEMO = Corpus(
    name="nemo",
    parse=parse,
    example="EB0_anger_1.wav",
    files=4481,
    licence="CC BY-NC-SA 4.0",
    citation="Christop 2024, aclanthology.org/2024.lrec-main.1059",
    homepage="https://github.com/amu-cai/nEMO",
    source=Source(
        (github_archive("amu-cai/nEMO", "66de9999a8f2f605eb5f64841790aa5cb0877782"),),
        megabytes=531,
        contents="f9727cd33a3d98657f357af203f57cfcac271bfebcd5a4e80a7efbb3026fa40b",
    ),
    shareable=True,
    languages=("pl",),
)
