"""ASVP-ESD: speech and other vocal sounds from films and the web, in several languages.

Its names look like RAVDESS's and mean something else:
modality-channel-emotion-intensity-statement-actor-age-source[-language[-more]].
"""

import re
from pathlib import PurePath

from emodsc.corpora.base import ClipLabel, Corpus
from emodsc.corpora.download.source import zenodo

_NAME = re.compile(r"\d{1,4}(?:-\d{1,4}){7,11}")
_LABELS = {
    1: "boredom",
    2: "neutral",
    3: "happy",
    4: "sad",
    5: "angry",
    6: "fearful",
    7: "disgust",
    8: "surprised",
    9: "excited",
    10: "pleasure",
    11: "pain",
    12: "disappointment",
    13: "breath",
}
# A missing or zero language is unknown, and admitted: EmoDSc's authors took such clips too.
_LANGUAGES = {0: None, 1: "zh", 2: "en", 4: "fr"}


def parse(path: PurePath) -> ClipLabel | None:
    name = path.stem.replace(" ", "")
    if not _NAME.fullmatch(name):
        return None
    _, channel, emotion, _, _, actor, _, _, language, *_ = map(int, [*name.split("-"), "0"])
    excluded = None
    if channel != 1:
        excluded = "not speech"
    elif emotion not in _LABELS:
        excluded = f"unknown emotion: code {emotion}"
    return ClipLabel(
        name=name,
        speaker=f"{actor:02}",
        gender="female" if actor % 2 else "male",
        language=_LANGUAGES.get(language, "other"),
        source_label=_LABELS.get(emotion),
        excluded=excluded,
    )


ASVP_ESD = Corpus(
    name="asvp_esd",
    parse=parse,
    example="03-01-02-01-30-50-02-02-02.wav",
    files=13964,
    licence="CC BY 4.0; clips from films and the web",
    citation="Landry, He & Xie",
    homepage="https://zenodo.org/records/7132783",
    source=zenodo(7132783, "ASVP-ESD-Update.zip", 2000),
)
