"""Telling a voice from hum, hiss and tones.

Silero's detector turns down noise, but takes many a steady buzz for a vowel. So the sound must
also change, and be more than a tone or two. In music, the detector must be sure.
"""

from functools import cache
from importlib.metadata import distribution
from typing import Any

import numpy as np
import scipy.fft
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from emodsc.audio.decode import UnusableAudio
from emodsc.audio.read import check_length
from emodsc.audio.trim import chunk_power
from emodsc.audio.types import Floats, Samples

_RATE, _FRAME, _CONTEXT = 16_000, 512, 64
_WINDOW = np.hanning(2 * _FRAME).astype(np.float32)
# Well under the usual 0.5, since a real clip lost costs more than a noise let through.
_MIN_PROBABILITY, _SURE = 0.3, 0.9
# The detector misses screams and low whispers, but knows them once played at another pitch.
_SPEEDS = (1, 0.75, 0.5, 1.25, 0.85)
_MIN_CHANGE, _TWO_TONES_BINS = 0.015, 8
# From 125 to 3,500 Hz, and the periods of a pitch from 500 down to 70 Hz, in half samples.
_MUSIC_BINS, _PERIODS = slice(8, 224), slice(64, 460)
_HELD, _ONE_PITCH = 0.45, 0.48
_FIRST_S, _PIECE_S = 0.3, 30


def check_speech(trimmed: Samples, sample_rate: int) -> None:
    """Raise `UnusableAudio` unless a voice is heard somewhere in the trimmed clip."""
    check_length(trimmed, sample_rate, " once trimmed")
    size = _PIECE_S * sample_rate
    # A clip nearly always shows its voice where it is loudest, and the rest need not be heard.
    third = round(_FIRST_S / 3 * sample_rate)
    start = max(int(chunk_power(trimmed, third).argmax()) - 1, 0) * third
    loudest = trimmed[start : start + 3 * third]
    if (at_loudest := _voice_chance(_levelled(loudest, sample_rate))) >= _SURE:
        return
    pieces = np.array_split(trimmed, len(trimmed) // size + 1)
    doubtful = []
    for piece in pieces:
        if not _is_music(levelled := _levelled(piece, sample_rate)):
            doubtful.append(piece)
        elif _voice_chance(levelled) >= _SURE:
            return
    if len(doubtful) == len(pieces):
        if at_loudest >= _MIN_PROBABILITY:
            return
        doubtful.insert(0, loudest)
    heard = (_levelled(piece, speed * sample_rate) for speed in _SPEEDS for piece in doubtful)
    if not any(_voice_chance(each) >= _MIN_PROBABILITY for each in heard):
        raise UnusableAudio("no speech")


def _voice_chance(samples: Samples) -> np.float32:
    """Return the most that the detector gives three frames in a row, or 0 to a steady sound."""
    if not _lasts(_changed(samples), 4):
        return np.float32(0)
    chances = _voiced(samples)
    return np.float32(np.minimum(np.minimum(chances[:-2], chances[1:-1]), chances[2:]).max())


def _levelled(samples: Samples, sample_rate: float) -> Samples:
    """Return whole frames at the detector's rate, with the loud ones near −20 dBFS."""
    samples = soxr.resample(samples - samples.mean(), sample_rate, _RATE, quality="LQ")
    power = np.sort(chunk_power(samples, _FRAME))
    samples *= 0.1 / np.sqrt(power[len(power) * 9 // 10] or power[-1] or 1)
    return np.pad(samples.clip(-1, 1), (_CONTEXT, _FRAME - len(samples) % _FRAME))


def _lasts(marks: NDArray[np.bool_], frames: int) -> bool:
    """Any sound's start or end marks a frame or two."""
    return bool(np.convolve(marks, np.ones(frames)).max() == frames)


def _spectra(samples: Samples) -> Floats:
    frames = sliding_window_view(samples, len(_WINDOW))[::_FRAME]
    return np.asarray(np.abs(scipy.fft.rfft(frames * _WINDOW)[:, : _FRAME // 2]))


def _is_music(samples: Samples) -> bool:
    """Instruments hold their notes, and sound several at once. A voice does at most the first."""
    spectra = _spectra(samples)
    roots = np.sqrt(spectra[:, _MUSIC_BINS])
    peaks = roots - sliding_window_view(np.pad(roots, [(0,), (4,)], "symmetric"), 9, 1).mean(2)
    if np.vdot(peaks[2:], peaks[:-2]) <= _HELD * np.vdot(peaks, peaks):
        return False
    sizes = np.linalg.norm(spectra, axis=1)
    loud = peaks[sizes > 0.3 * np.sort(sizes)[len(sizes) * 9 // 10]]
    # How well the comb of one pitch's harmonics fits each frame's peaks.
    combs = scipy.fft.irfft(np.pad(loud, [(0, 0), (_MUSIC_BINS.start, 0)]), 4 * _FRAME)
    fits = 2 * _FRAME * combs[:, _PERIODS].max(axis=1) / np.abs(loud).sum(axis=1)
    return bool(np.median(fits) < _ONE_PITCH)


def _changed(samples: Samples) -> NDArray[np.bool_]:
    """Mark the loud frames that are neither tones nor the clip's usual sound."""
    spectra = _spectra(samples)
    sizes = np.linalg.norm(spectra, axis=1)
    loud: NDArray[np.bool_] = sizes > 0.1 * np.sort(sizes)[len(sizes) * 9 // 10]
    if not loud.any():
        return loud
    shapes, sizes = spectra[loud] / sizes[loud, None], sizes[loud]
    usual = np.sort(shapes, axis=0)[len(shapes) // 2]
    change = 1 - shapes @ usual / np.linalg.norm(usual) + np.log(sizes / np.median(sizes)) ** 2 / 4
    is_tone = np.sort(shapes**2)[:, -_TWO_TONES_BINS:].sum(axis=1) > 0.99
    loud[loud.copy()] = (change > _MIN_CHANGE) & ~is_tone
    return loud


def _voiced(samples: Samples) -> Floats:
    """Return the detector's probability of speech in each frame."""
    frames = sliding_window_view(samples, _CONTEXT + _FRAME)[::_FRAME]
    state = np.zeros((1, 1, 128), np.float32)
    feed = {"input": frames.copy(), "h": state, "c": state}
    return np.asarray(_detector().run(["speech_probs"], feed)[0])


class Listener:
    """The detector on one channel, remembering what it has heard from call to call."""

    RATE, FRAME, CONTEXT = _RATE, _FRAME, _CONTEXT

    def __init__(self) -> None:
        self._state = [np.zeros((1, 1, 128), np.float32)] * 2

    def hear(self, frames: Floats) -> Floats:
        """Return the probability of speech in each of (frames, `CONTEXT` + `FRAME`)."""
        feed = dict(zip(("input", "h", "c"), (frames, *self._state), strict=True))
        chances, *self._state = _detector().run(["speech_probs", "hn", "cn"], feed)
        return np.asarray(chances)


@cache
def _detector() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # Its package's own loader would import torch, in every worker.
    path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
