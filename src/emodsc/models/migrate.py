"""What a model of format version 1 did not record, worked out from what it did."""

import numpy as np
import torch
from torch import Tensor

from emodsc.features.mel_bands import band_corners

_MEL_BANDS = 128


def with_reach(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Its scalers had no limit."""
    return {
        name.removesuffix("deviation") + "reach": torch.full_like(values, 1e30)
        for name, values in weights.items()
        if name.endswith("scaler.deviation")
    } | weights


def narrow_rate(weights: dict[str, Tensor], feature_rate: int) -> int | None:
    """Return the rate of the training audio, if the means of `spectral162` show its edge."""
    hz = band_corners(feature_rate, _MEL_BANDS)[1:-1]
    for name, mean in weights.items():
        if name.endswith("scaler.mean") and mean.shape == (162,):
            power = mean[-_MEL_BANDS:].numpy()
            for rate in (rate for rate in (8000, 16_000) if 0.55 * rate < hz[-1]):
                below = power[(hz > 0.3 * rate) & (hz < 0.45 * rate)]
                if np.median(power[hz > 0.55 * rate]) < 1e-3 * np.median(below):
                    return rate
    return None
