"""The standard hand-made feature sets, computed by openSMILE, which is not for commercial use."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from emodsc.audio.signal import Signal
from emodsc.audio.types import Floats
from emodsc.core.errors import require_extra
from emodsc.features.base import Feature, SampleRate

# openSMILE gives nothing for a clip shorter than a few of its 60 ms windows.
_SHORTEST_S = 0.2


class _Functionals(Feature):
    name: ClassVar[str]

    sample_rate: SampleRate = 16_000

    def pinned(self, locate: Callable[[str], Path]) -> Self:
        require_extra("opensmile", "opensmile")
        return self

    def compute(self, signal: Signal) -> Floats:
        missing = round(_SHORTEST_S * signal.sample_rate) - len(signal.samples)
        # It converts to 16 bits, where a sample at or past full scale would wrap around.
        samples = np.pad(signal.samples, (0, max(missing, 0))).clip(-1, 32_767 / 32_768)
        values: Floats = _smile(self.name)(samples, signal.sample_rate).ravel()
        return values


class Egemaps(_Functionals):
    """The 88 values of Eyben et al. 2016, doi:10.1109/TAFFC.2015.2457417."""

    name = "eGeMAPSv02"


class Compare(_Functionals):
    """The 6,373 values of the INTERSPEECH ComParE challenges."""

    name = "ComParE_2016"


@cache
def _smile(name: str) -> Any:
    require_extra("opensmile", "opensmile")
    import opensmile

    return opensmile.Smile(opensmile.FeatureSet[name], opensmile.FeatureLevel.Functionals)
