"""A small copy of a recording, which any browser plays and seeks in."""

import io

import numpy as np

from emodsc.audio.decode import Location, decoding
from emodsc.audio.read import to_mono

_RATE, _BITS_A_SECOND = 16_000, 24_000


def as_mp3(location: Location) -> tuple[bytes, float]:
    """Return the mono mix, at 11 MB an hour, and its length in seconds."""
    import av

    file, samples = io.BytesIO(), 0
    with decoding(location) as decoded, av.open(file, "w", "mp3") as container:
        options = {"compression_level": "9", "b": str(_BITS_A_SECOND)}
        stream = container.add_stream("mp3", _RATE, options, layout="mono")
        for block in decoded.blocks:
            mix = np.nan_to_num(to_mono(block)).clip(-1, 1)
            frame = av.AudioFrame.from_ndarray(mix[None], "fltp", "mono")
            frame.sample_rate, frame.pts = decoded.sample_rate, samples
            container.mux(stream.encode(frame))
            samples += len(mix)
        container.mux(stream.encode(None))
    return file.getvalue(), samples / decoded.sample_rate
