"""The networks of one model, from a clip's rows to their mean answer."""

from collections.abc import Hashable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from emodsc.audio.types import Floats
from emodsc.features.base import Feature
from emodsc.inference.device import choose_device
from emodsc.inference.predict import predict_values
from emodsc.models.saved import SavedModel

Parts = list[list[Floats]]
"""For each part of a clip, its row of each feature."""


class Ensemble:
    def __init__(
        self, folder: Path, saved: SavedModel, features: Sequence[Feature], device: str
    ) -> None:
        self._saved, self._features, self._device = saved, features, choose_device(device)
        self.networks = [run.network(saved.task, folder / run.weights) for run in saved.predicting]

    @property
    def adapts(self) -> bool:
        """Whether `answers` can make use of speakers."""
        return False

    def outputs(self, clips: Sequence[Parts]) -> list[Tensor]:
        """Return (networks, parts, width) for each clip: a few numbers, and all that it needs."""
        rows = [part for parts in clips for part in parts]
        outputs = [
            predict_values(network, run, self._features, rows, self._device)
            for network, run in zip(self.networks, self._saved.predicting, strict=True)
        ]
        return list(torch.stack(outputs).split(list(map(len, clips)), dim=1))

    def answers(
        self,
        outputs: Sequence[Tensor],
        speakers: Sequence[Hashable] | None = None,
        allowed: Sequence[bool] | None = None,
    ) -> Floats:
        """Return (clips, classes or scales), the mean over networks and parts.

        A clip is adapted to the others of its speaker, unless that is None. A class that is not
        `allowed` gets no probability.
        """
        task, joined = self._saved.task, torch.cat(list(outputs), dim=1)
        if allowed is not None:
            joined = joined.masked_fill(~torch.tensor(allowed), -torch.inf)
        decoded = [
            task.decode(each, run.temperature)
            for each, run in zip(joined, self._saved.predicting, strict=True)
        ]
        by_clip = torch.stack(decoded).mean(0).split([each.shape[1] for each in outputs])
        return torch.stack([each.mean(0) for each in by_clip]).numpy()
