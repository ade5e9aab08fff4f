"""SAVEE: four British men, seven emotions."""

import re
from pathlib import PurePath

from emodsc.corpora.base import EMOTIONS, ClipLabel, Corpus
from emodsc.corpora.download.source import Login, Route, Source

_LABELS = dict(zip(("a", "d", "f", "h", "n", "sa", "su"), EMOTIONS, strict=True))
_NAME = re.compile(rf"(dc|je|jk|kl)_({'|'.join(_LABELS)})(\d\d)")
_LOGIN = Login("SAVEE_USERNAME", "SAVEE_PASSWORD")


def parse(path: PurePath) -> ClipLabel | None:
    # The owners' layout has the speaker in the folder's name alone.
    name = path.stem if "_" in path.stem else f"{path.parent.name}_{path.stem}"
    if not (match := _NAME.fullmatch(name.lower())):
        return None
    speaker, emotion, number = match.groups()
    return ClipLabel(
        name=f"{speaker.upper()}_{emotion}{number}",
        speaker=speaker.upper(),
        gender="male",
        language="en",
        source_label=_LABELS[emotion],
    )


SAVEE = Corpus(
    name="savee",
    parse=parse,
    example="DC/a01.wav",
    files=480,
    licence="research only, after registration",
    citation="Haq & Jackson 2010",
    homepage="https://cvssp.org/savee/",
    source=Source(
        (
            Route("https://cvssp.org/savee/Data/Zip/AudioData.zip", _LOGIN),
            Route("http://kahlan.eps.surrey.ac.uk/savee/Data/Zip/AudioData.zip", _LOGIN),
        ),
        megabytes=150,
        terms="Register",
    ),
)
