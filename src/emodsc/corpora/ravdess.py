"""RAVDESS: 24 North American actors speak, and 23 of them sing, two sentences."""

import re
from dataclasses import replace
from functools import partial
from pathlib import PurePath

from emodsc.corpora.base import ClipLabel, Corpus
from emodsc.corpora.download.source import zenodo

_NAME = re.compile(
    r"(?P<modality>0[1-3])-(?P<channel>0[12])-0(?P<emotion>[1-8])(?:-0[12]){3}-(?P<actor>\d\d)"
)
_LABELS = ("neutral", "calm", "happy", "sad", "angry", "fearful", "disgust", "surprised")


def parse(path: PurePath, *, channel: str) -> ClipLabel | None:
    if not (match := _NAME.fullmatch(path.stem)):
        return None
    excluded = None
    if match["channel"] != channel:
        excluded = f"other corpus: belongs to {'ravdess_song' if channel == '01' else 'ravdess'}"
    elif match["modality"] != "03":
        excluded = "copy: the sound track of a video of the same take"
    return ClipLabel(
        name=path.stem,
        speaker=match["actor"],
        gender="male" if int(match["actor"]) % 2 else "female",
        language="en",
        source_label=_LABELS[int(match["emotion"]) - 1],
        excluded=excluded,
    )


RAVDESS = Corpus(
    name="ravdess",
    parse=partial(parse, channel="01"),
    example="03-01-05-01-02-01-12.wav",
    files=1440,
    licence="CC BY-NC-SA 4.0",
    citation="Livingstone & Russo 2018, doi:10.1371/journal.pone.0196391",
    homepage="https://zenodo.org/records/1188976",
    source=zenodo(
        1188976, "Audio_Speech_Actors_01-24.zip", 208, "bc696df654c87fed845eb13823edef8a"
    ),
    shareable=True,
)
RAVDESS_SONG = replace(
    RAVDESS,
    name="ravdess_song",
    parse=partial(parse, channel="02"),
    example="03-02-05-01-02-01-12.wav",
    files=1012,
    source=zenodo(1188976, "Audio_Song_Actors_01-24.zip", 230, "5411230427d67a21e18aa4d466e6d1b9"),
    speakers_of="ravdess",
    absent_speakers=(("18", "female"),),
)
