"""Writing audio files."""

import io
from pathlib import Path

import soundfile
from numpy.typing import ArrayLike


def write_audio(path: Path, samples: ArrayLike, rate: int, subtype: str | None = None) -> None:
    """The suffix gives the format. Python does the writing, since libsndfile hides a full disk."""
    content = io.BytesIO()
    soundfile.write(content, samples, rate, subtype, format=path.suffix[1:])
    path.write_bytes(content.getvalue())
