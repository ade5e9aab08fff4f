"""How loud a clip is."""

import numpy as np

from emodsc.audio.types import Samples


def rms(samples: Samples) -> float:
    return float(np.sqrt(np.mean(samples * samples)))
