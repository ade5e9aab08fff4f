"""MESD: single words in Mexican Spanish, six emotions.

F, M and C are kinds of voice (woman, man, child), not people, so no clip has a speaker.
"""

import re
import unicodedata
from pathlib import PurePath

from emodsc.corpora.base import ClipLabel, Corpus
from emodsc.corpora.download.source import Route, Source

_NAME = re.compile(r"(anger|disgust|fear|happiness|neutral|sadness)_([fmc])_([ab])_(.+)")
_PROCESSED = re.compile(r"(?:^|_)l[12](?:_|$)")


def parse(path: PurePath) -> ClipLabel | None:
    # macOS stores an accent as a character of its own.
    if not (match := _NAME.fullmatch(unicodedata.normalize("NFC", path.stem.lower()))):
        return None
    emotion, voice, word_list, word = match.groups()
    return ClipLabel(
        name=f"{emotion.title()}_{voice.upper()}_{word_list.upper()}_{word}",
        gender={"f": "female", "m": "male"}.get(voice),
        language="es",
        source_label=emotion,
        excluded="copy: a processed version of another clip" if _PROCESSED.search(word) else None,
    )


MESD = Corpus(
    name="mesd",
    parse=parse,
    example="Anger_C_A_abajo.wav",
    files=862,
    licence="CC BY 4.0",
    citation="Duville, Alonso-Valerdi & Ibarra 2022, doi:10.17632/cy34mh68j9.5",
    homepage="https://doi.org/10.17632/cy34mh68j9.5",
    source=Source(
        (Route("https://data.mendeley.com/public-api/zip/cy34mh68j9/download/5"),), megabytes=100
    ),
    shareable=True,
    languages=("es",),
)
