"""Which frames of each channel hold its own speech. A frame is judged from the past alone."""

from collections import deque
from itertools import permutations

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from emodsc.audio.read import MAX_PEAK
from emodsc.audio.speech import Listener
from emodsc.audio.types import Floats

FRAME_S = Listener.FRAME / Listener.RATE
PITCHED, SPEECH = 1, 2
"""A frame's mark, if not 0: it may be a voice, or the detector says that it is."""

_WIDTH = Listener.CONTEXT + Listener.FRAME
_PEAK, _RECENT, _LULL, _LEAKS = (round(seconds / FRAME_S) for seconds in (0.3, 2, 8, 10))
# Any louder, and the noise of a long pause deafens the detector to the speech that follows.
_LEVEL, _MIN_PROBABILITY = 0.01, 0.3
# Ratios of powers.
_OVER_LULL, _UNDER_PEAK, _OVER_LEAK, _FIRST_LEAK, _SILENCE = 10, 1e-3, 4, 0.01, 1e-12
# The periods of a pitch from 1,000 down to 70 Hz, in samples.
_PERIODS, _MIN_CORRELATION = slice(16, 230), 0.5


class Activity:
    """The marks are the same however the audio is divided into blocks."""

    def __init__(self, rate: int, channels: int) -> None:
        self._resampler = soxr.ResampleStream(rate, Listener.RATE, channels, quality="LQ")
        self._listeners = [Listener() for _ in range(channels)]
        self._unheard = np.zeros((Listener.CONTEXT, channels), np.float32)
        self._offset: Floats | None = None
        self._powers, self._peaks = _History(channels, _PEAK), _History(channels, _LULL)
        pairs = permutations(range(channels), 2)
        self._leaks = {pair: deque[float](maxlen=_LEAKS) for pair in pairs}

    def mark(self, block: Floats, *, last: bool) -> tuple[NDArray[np.int_], Floats]:
        """From (samples, channels), return the marks and powers of the frames that it completes.

        Each has the shape (channels, frames).
        """
        # One bad sample would stay in the detector's memory for good.
        block = np.nan_to_num(block).clip(-MAX_PEAK, MAX_PEAK)
        # An offset would open the audio with a click.
        self._offset = block[:1] if self._offset is None else self._offset
        resampled = self._resampler.resample_chunk(block - self._offset, last)
        sound = np.concatenate([self._unheard, resampled])
        count = (len(sound) - Listener.CONTEXT) // Listener.FRAME
        self._unheard = sound[count * Listener.FRAME :]
        if not count:
            return np.empty((block.shape[1], 0), int), sound.T[:, :0]
        frames = sliding_window_view(sound.T.copy(), _WIDTH, axis=1)[:, :: Listener.FRAME]
        frames = frames - frames.mean(axis=2, keepdims=True)
        powers = np.square(frames).mean(axis=2) + _SILENCE
        peaks = np.nanmax(self._powers.windows(powers), axis=2)
        past = self._peaks.windows(peaks)
        loudest, lull = np.nanmax(past[..., -_RECENT:], axis=2), np.nanmin(past, axis=2)
        # So that a quiet line is heard like a loud one.
        frames *= _LEVEL / np.sqrt(loudest[..., None])
        chances = [each.hear(own) for each, own in zip(self._listeners, frames, strict=True)]
        marks = SPEECH * (np.array(chances) >= _MIN_PROBABILITY)
        # The detector misses screams and murmurs. They have a pitch, and rise from a lull.
        missed = (marks == 0) & (powers > np.maximum(_OVER_LULL * lull, _UNDER_PEAK * loudest))
        marks[missed] = PITCHED * _has_pitch(frames[missed])
        return marks * ~self._leaked(marks > 0, powers, peaks), powers

    def _leaked(
        self, marked: NDArray[np.bool_], powers: Floats, peaks: Floats
    ) -> NDArray[np.bool_]:
        """Find the frames that are hardly louder than another channel's speech usually is there.

        So a quiet speaker is still heard while a loud one talks. Peaks allow for an echo's delay.
        """
        leaked = np.zeros_like(marked)
        for (source, heard), leaks in self._leaks.items():
            shares, leak = ((each[heard] / peaks[source]).tolist() for each in (powers, peaks))
            for frame in np.flatnonzero(marked[source] | marked[heard]).tolist():
                if marked[source, frame] and leak[frame] < 1:
                    leaks.append(leak[frame])
                if marked[heard, frame] and shares[frame] < 1:
                    is_known = len(leaks) > 2 * _PEAK
                    usual = (
                        sorted(leaks)[len(leaks) // 2] if is_known else _FIRST_LEAK * bool(leaks)
                    )
                    leaked[heard, frame] |= shares[frame] < _OVER_LEAK * usual
        return leaked


class _History:
    def __init__(self, channels: int, frames: int) -> None:
        self._frames, self._past = frames, np.full((channels, frames - 1), np.nan, np.float32)

    def windows(self, values: Floats) -> Floats:
        """Return each of (channels, frames) after those before it, which at the start are NaN."""
        joined = np.hstack([self._past, values])
        self._past = joined[:, values.shape[1] :]
        return sliding_window_view(joined, self._frames, axis=1)


def _has_pitch(frames: Floats) -> NDArray[np.bool_]:
    products = np.fft.irfft(np.abs(np.fft.rfft(frames, 2 * Listener.FRAME)) ** 2)
    # Rumble is like itself after any short delay. A voice is first unlike itself.
    again = products * (np.minimum.accumulate(products, axis=1) < 0)
    return np.asarray(again[:, _PERIODS].max(axis=1) > _MIN_CORRELATION * products[:, 0])
