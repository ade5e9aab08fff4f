"""EchoThief: impulse responses of North American spaces. Not speech, but fetched like a corpus."""

from emodsc.corpora.base import ClipLabel, Corpus
from emodsc.corpora.source import Route, Source

_ARCHIVE = "EchoThiefImpulseResponseLibrary.zip"

ECHOTHIEF = Corpus(
    name="echothief",
    parse=lambda path: ClipLabel(name="/".join(path.parts[-2:])),
    example="any .wav file",
    files=115,
    licence="free to convolve with, not to pass on",
    citation="EchoThief Impulse Response Library",
    homepage="https://www.echothief.com/",
    source=Source(
        (
            Route(f"https://www.echothief.com/wp-content/uploads/2024/07/{_ARCHIVE}"),
            Route(f"http://www.echothief.com/wp-content/uploads/2016/06/{_ARCHIVE}"),
        ),
        megabytes=50,
    ),
)
