"""The 162 time-averaged values of the EmoDSc paper, equal to librosa's five calls."""

import numpy as np

from emodsc.audio.signal import Framing, Signal
from emodsc.audio.types import Floats
from emodsc.features.base import Feature
from emodsc.features.mel_bands import mean_mfcc, mel_power

_FRAMING = Framing()


class Spectral162(Feature):
    def compute(self, signal: Signal) -> Floats:
        """Return zero-crossing rate (1), chroma (12), MFCCs (20), RMS (1) and mel power (128)."""
        from emodsc.features.chroma import mean_chroma
        from emodsc.features.kernels import mean_rms, mean_zero_crossing_rate

        magnitude = signal.magnitude(_FRAMING)
        mel = mel_power(magnitude, signal.sample_rate, bands=128)
        return np.concatenate(
            [
                [mean_zero_crossing_rate(signal.samples, _FRAMING.n_fft, _FRAMING.hop)],
                mean_chroma(magnitude, signal.sample_rate),
                mean_mfcc(mel, coefficients=20),
                [mean_rms(signal.samples, _FRAMING.n_fft, _FRAMING.hop)],
                mel.sum(axis=0) / len(mel),
            ],
            dtype=np.float32,
        )
