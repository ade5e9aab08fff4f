"""A telephone line: its band, 8 kHz, and a drawn codec."""

import io
from functools import cache
from typing import Literal, get_args

import numpy as np
import soundfile
from numpy.typing import NDArray
from pydantic import Field, model_validator

from emodsc.audio.level import rms
from emodsc.audio.resample import fix_length, resample
from emodsc.audio.signal import Signal
from emodsc.audio.types import Samples
from emodsc.augment.base import Draw, Transform
from emodsc.core.settings import Several

RATE = 8000
Codec = Literal["mulaw", "alaw", "gsm", "opus"]
_SUBTYPES = {"mulaw": "ULAW", "alaw": "ALAW", "gsm": "GSM610"}
_OPUS_BITS_A_SECOND = 12_000
# Speech on a line is about 26 dB below full scale, and the codecs are made for that.
_LINE_RMS = 10 ** (-26 / 20)


class Telephone(Transform):
    low_hz: float = Field(300, ge=20)
    high_hz: float = Field(3400, lt=RATE / 2)
    codecs: Several[Codec] = Field(get_args(Codec), min_length=1)

    @model_validator(mode="after")
    def _check(self) -> "Telephone":
        if self.low_hz >= self.high_hz:
            raise ValueError("`low_hz` must be below `high_hz`.")
        return self

    def draw(self, rng: np.random.Generator) -> Draw:
        return {"codec": self.codecs[rng.integers(len(self.codecs))]}

    def apply(self, signal: Signal, draw: Draw) -> Samples:
        from scipy.signal import sosfilt

        narrow = resample(signal.samples, signal.sample_rate, RATE)
        line: Samples = sosfilt(_band(self.low_hz, self.high_hz), narrow).astype(np.float32)
        scale = np.float32(max(rms(line) / _LINE_RMS, np.abs(line).max() / 0.99))
        heard = coded(line / (scale or np.float32(1)), str(draw["codec"]))
        return fix_length(resample(heard * scale, RATE, signal.sample_rate), len(signal.samples))


def coded(samples: Samples, codec: str) -> Samples:
    """Encode samples at 8 kHz, and decode them again."""
    if codec == "opus":
        return _by_opus(samples)
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, _SUBTYPES[codec], format="WAV")
    file.seek(0)
    return np.asarray(soundfile.read(file, len(samples), dtype="float32")[0])


def _by_opus(samples: Samples) -> Samples:
    import av

    encoder = av.CodecContext.create("libopus", "w")
    encoder.sample_rate, encoder.layout, encoder.format = RATE, "mono", "flt"
    encoder.bit_rate, encoder.options = _OPUS_BITS_A_SECOND, {"application": "voip"}
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate, frame.pts = RATE, 0
    packets = encoder.encode(frame) + encoder.encode(None)
    # The header tells the decoder of the encoder's delay.
    decoder = av.CodecContext.create("opus", "r")
    decoder.extradata = encoder.extradata
    frames = [each for packet in (*packets, None) for each in decoder.decode(packet)]
    decoded = np.concatenate([each.to_ndarray()[0] for each in frames])
    return resample(decoded, frames[0].sample_rate, RATE)


@cache
def _band(low_hz: float, high_hz: float) -> NDArray[np.float64]:
    from scipy.signal import butter

    return np.asarray(butter(4, (low_hz, high_hz), "bandpass", fs=RATE, output="sos"))
