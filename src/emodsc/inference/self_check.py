"""What a model makes of one generated clip, by which a change in its answers is noticed."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from emodsc.audio.trim import Trim
from emodsc.audio.types import Floats, Samples
from emodsc.features.base import Feature
from emodsc.features.registry import FEATURES
from emodsc.inference.predict import predict_values
from emodsc.models.saved import SavedModel
from emodsc.store.rows import Views

_RATE, _PARTS = 16_000, 256


def write_checked(folder: Path, saved: SavedModel) -> None:
    """Write model.json beside the weights in `folder`."""
    first = saved.predicting[0]
    network = first.network(saved.task, folder / first.weights)
    replace(saved, check=self_check(saved, network)).write(folder)


def check_row(trim: Trim, feature: Feature) -> Floats:
    return Views(_clip(), _RATE, trim).row(feature)[0]


def self_check(
    saved: SavedModel, network: nn.Module, row_of: Callable[[Trim, Feature], Floats] = check_row
) -> dict[str, Any]:
    """`network` is the first that predicts."""
    features = [FEATURES.create(each["feature"]) for each in saved.inputs]
    rows = [row_of(Trim.model_validate(saved.inputs[0]["trim"]), each) for each in features]
    first, cpu = saved.predicting[0], torch.device("cpu")
    return {
        "features": [{"shape": list(row.shape), "values": _summary(row)} for row in rows],
        **saved.task.check_values(
            network, lambda n: predict_values(n, first, features, [rows], cpu)
        ),
    }


def difference(recorded: dict[str, Any], found: dict[str, Any]) -> str | None:
    """Name the first part that differs by more than two processors' rounding does."""
    for number, (old, new) in enumerate(zip(recorded["features"], found["features"], strict=True)):
        slack = 1e-3 * np.median(np.abs(old["values"]))
        if old["shape"] != new["shape"] or not np.allclose(
            new["values"], old["values"], 2e-3, slack
        ):
            return f"the feature of input {number}"
    if not all(np.allclose(found[k], recorded[k], 5e-3, 5e-3) for k in {*found} - {"features"}):
        return "the network"
    return None


def _summary(row: Floats) -> list[float]:
    parts = np.array_split(row.ravel(), min(_PARTS, row.size))
    return [float(f"{np.abs(part).mean():.6g}") for part in parts]


def _clip() -> Samples:
    """Three rising syllables over a faint hiss. Saved models depend on it: never change it."""
    steps = np.arange(_RATE, dtype=np.int64)
    time, hiss = steps / _RATE, steps**3 % 65_521 / 65_521 - 0.5
    phase = 2 * np.pi * (140 * time + 30 * time**2)
    voice = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 30))
    syllables = np.sin(4 * np.pi * (time - 0.125)) ** 2 * (abs(time - 0.5) < 0.375)
    return np.asarray(0.1 * syllables * (voice + hiss / 4) + 0.002 * hiss, np.float32)
