"""A clip in memory, which computes each STFT once for all who ask."""

from dataclasses import dataclass, field
from typing import NamedTuple

from emodsc.audio.types import Floats, Samples, Spectrum


class Framing(NamedTuple):
    """Centred frames over a clip padded with zeros. The defaults are librosa's."""

    n_fft: int = 2048
    hop: int = 512
    window: str = "hann"
    window_length: int | None = None


@dataclass(eq=False)
class Signal:
    samples: Samples
    sample_rate: int
    _spectra: dict[Framing, Spectrum] = field(default_factory=dict, repr=False)
    _magnitudes: dict[Framing, Floats] = field(default_factory=dict, repr=False)

    def spectrum(self, framing: Framing) -> Spectrum:
        """Return the STFT, shape (frames, bins). It is shared: do not change it."""
        from emodsc.audio.stft import stft

        if framing not in self._spectra:
            self._spectra[framing] = stft(self.samples, *framing)
        return self._spectra[framing]

    def magnitude(self, framing: Framing) -> Floats:
        """Return the STFT's magnitude, shape (frames, bins). It is shared: do not change it."""
        from emodsc.audio.stft import magnitude

        if framing not in self._magnitudes:
            self._magnitudes[framing] = magnitude(self.spectrum(framing))
        return self._magnitudes[framing]
