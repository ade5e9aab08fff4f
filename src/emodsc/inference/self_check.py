"""What a model makes of one generated clip, by which a change in its answers is noticed."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from emodsc.audio.generated import RATE, syllables
from emodsc.audio.trim import Trim
from emodsc.audio.types import Floats
from emodsc.features.base import Feature
from emodsc.features.registry import FEATURES
from emodsc.inference.predict import predict_values
from emodsc.models.saved import SavedModel
from emodsc.store.rows import Views

_PARTS = 256


def write_checked(folder: Path, saved: SavedModel) -> None:
    """Write model.json beside the weights in `folder`."""
    first = saved.predicting[0]
    network = first.network(saved.task, folder / first.weights)
    replace(saved, check=self_check(saved, network)).write(folder)


def check_row(trim: Trim, feature: Feature) -> Floats:
    return Views(syllables(), RATE, trim).row(feature)[0]


def self_check(
    saved: SavedModel, network: nn.Module, row_of: Callable[[Trim, Feature], Floats] = check_row
) -> dict[str, Any]:
    """`network` is the first that predicts."""
    features = [FEATURES.create(each["feature"]) for each in saved.inputs]
    rows = [row_of(Trim.model_validate(saved.inputs[0]["trim"]), each) for each in features]
    first, cpu = saved.predicting[0], torch.device("cpu")
    # The network is held to a finer measure than a coarse feature would allow.
    given = [_waves(r) if f.is_coarse else r for f, r in zip(features, rows, strict=True)]
    return {
        "features": [
            {"shape": list(row.shape), "values": _summary(row), "is_coarse": feature.is_coarse}
            for feature, row in zip(features, rows, strict=True)
        ],
        **saved.task.check_values(
            network, lambda n: predict_values(n, first, features, [given], cpu)
        ),
    }


def difference(recorded: dict[str, Any], found: dict[str, Any]) -> str | None:
    """Name the first part that differs by more than two processors' rounding does."""
    for number, (old, new) in enumerate(zip(recorded["features"], found["features"], strict=True)):
        share = 1e-2 if new["is_coarse"] else 1e-3
        slack = share * np.median(np.abs(old["values"]))
        if old["shape"] != new["shape"] or not np.allclose(
            new["values"], old["values"], 2 * share, slack
        ):
            return f"the feature of input {number}"
    if not all(np.allclose(found[k], recorded[k], 5e-3, 5e-3) for k in {*found} - {"features"}):
        return "the network"
    return None


def _waves(like: Floats) -> Floats:
    return np.cos(np.arange(like.size)).astype(np.float32).reshape(like.shape)


def _summary(row: Floats) -> list[float]:
    parts = np.array_split(row.ravel(), min(_PARTS, row.size))
    return [float(f"{np.abs(part).mean():.6g}") for part in parts]
