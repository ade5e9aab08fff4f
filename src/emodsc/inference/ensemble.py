"""The networks of one model, from a clip's rows to their mean answer."""

from collections.abc import Hashable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from emodsc.audio.types import Floats
from emodsc.features.base import Feature
from emodsc.inference.adapt import WithEvidence, can_adapt, decoded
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
        return all(map(can_adapt, self.networks))

    def outputs(self, clips: Sequence[Parts]) -> list[Tensor]:
        """Return (networks, parts, width) for each clip: a few numbers, and all that it needs."""
        rows = [part for parts in clips for part in parts]
        outputs = [
            predict_values(WithEvidence(network), run, self._features, rows, self._device)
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
        task, parts = self._saved.task, [each.shape[1] for each in outputs]
        voices = [each for each, n in zip(speakers or (), parts, strict=False) for _ in range(n)]
        mask, joined = None if allowed is None else torch.tensor(allowed), torch.cat([*outputs], 1)
        each_network = [
            decoded(network, task, run.temperature, evidence, voices, mask)
            for network, run, evidence in zip(
                self.networks, self._saved.predicting, joined, strict=True
            )
        ]
        by_clip = torch.stack(each_network).mean(0).split(parts)
        return torch.stack([each.mean(0) for each in by_clip]).numpy()
