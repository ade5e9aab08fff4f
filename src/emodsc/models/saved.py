"""A model's folder: weights for each fold and seed, and model.json with all else."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError

from emodsc.core.errors import EmodscError, require_version
from emodsc.core.files import read_json, replacing, require_output, write_json
from emodsc.core.hashing import digest
from emodsc.features.embedding import as_first_encoded
from emodsc.models.registry import MODELS
from emodsc.tasks.base import Task
from emodsc.tasks.known import task_of

if TYPE_CHECKING:
    from torch import Tensor, nn

VERSION = 5
_RUNS = ("runs", "standardised")
Epoch = dict[str, float]
Weights = dict[str, "Tensor"]


@dataclass(frozen=True, kw_only=True)
class Run:
    """One network: that of one fold and seed."""

    fold: int
    seed: int
    weights: str
    validation_weights: str | None = None
    """A refitted model keeps its earlier weights too, for honest validation scores."""
    epoch: int
    shapes: list[list[int]]
    parameters: int
    temperature: float
    device: str | None = None
    precision: str | None = None
    chosen: dict[str, Any] | None = None
    """What a solved model chose for itself."""
    model: dict[str, Any]
    train: dict[str, Any]
    history: list[Epoch]
    key: str | None = None
    checksum: str | None = None
    """With `key`, it lets a store take the run in."""

    def describe(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if each is not None}

    @property
    def files(self) -> list[str]:
        return [self.weights, *filter(None, [self.validation_weights])]

    @property
    def frames(self) -> int | None:
        return MODELS.create(self.model).fixed_frames

    def weights_for(self, split: str) -> str:
        return self.files[-1 if split == "validation" else 0]

    def network(self, task: Task, weights: Path) -> "nn.Module":
        model, shapes = MODELS.create(self.model), list(map(tuple, self.shapes))
        network = task.in_units(model.build(shapes, len(task.names)))
        try:
            network.load_state_dict(_with_reach(_read(weights)))
        except RuntimeError:
            raise EmodscError(f"{weights} is for another network. Train it again.") from None
        return network.eval()


@dataclass(frozen=True)
class SavedModel:
    classes: list[Any]
    """As the user gave them, which from Python may be numbers."""
    inputs: list[dict[str, Any]]
    """For each input, the trim and the feature's settings."""
    corpora: list[str]
    credits: dict[str, tuple[str, str]]
    """Each corpus's licence and citation."""
    protocol: str
    labels: dict[str, str]
    """The class of each label that another corpus may have."""
    heard: list[str]
    """The hash of each speaker and take in training and validation."""
    runs: list[Run]
    sample_rate: int | None = None
    """The highest of the clips that it learnt from. It knows nothing of higher frequencies."""
    written_by: str | None = None
    """The version of emodsc."""
    check: dict[str, Any] | None = None
    """The `self_check` of the first network that predicts."""
    final: Run | None = None
    """Fitted on all clips, after `runs` were scored."""
    targets: list[str] = field(default_factory=list)
    """The scales that it predicts, if it has no classes."""
    standardised: list[Run] = field(default_factory=list)
    """For the scores under `adapt: standardise`, a twin of each of `runs`."""

    @property
    def outputs(self) -> list[Any]:
        return [*self.classes, *self.targets]

    @property
    def predicting(self) -> list[Run]:
        return [self.final] if self.final else self.runs

    def write(self, folder: Path) -> None:
        runs = {key: [run.describe() for run in getattr(self, key)] for key in _RUNS}
        final = {"final": self.final and self.final.describe()}
        write_json(folder / "model.json", {"version": VERSION, **vars(self), **runs, **final})

    @classmethod
    def read(cls, folder: Path) -> "SavedModel":
        facts = read_json(folder / "model.json")
        version = facts.pop("version", None)
        require_version(folder / "model.json", version, 1, 2, 3, 4, VERSION, rebuild=None)
        rates = [each["feature"] for each in facts["inputs"]]
        rates = [each["sample_rate"] for each in rates if each["feature"] == "spectral162"]
        if version == 1 and rates:
            facts["sample_rate"] = _narrow_rate(
                _read(folder / facts["runs"][0]["weights"]), rates[0]
            )
        for each in facts["inputs"] if version < 4 else ():
            each["feature"] = as_first_encoded(each["feature"])
        facts["final"] = facts.get("final") and Run(**facts["final"])
        return cls(**facts | {key: [Run(**run) for run in facts.get(key, ())] for key in _RUNS})

    @property
    def task(self) -> Task:
        return task_of(self.classes, self.targets)


def _read(weights: Path) -> Weights:
    from safetensors.torch import load

    try:
        return load(require_output(weights).read_bytes())
    except SafetensorError:
        raise EmodscError(f"{weights} is damaged. Get a sound copy, or train it again.") from None


def speaker_hash(name: str) -> str:
    """Enough to know a speaker again, without putting names in a folder that is passed on."""
    return digest(name)[:12]


def write_weights(path: Path, weights: Weights) -> None:
    from safetensors.torch import save

    with replacing(path) as temporary:
        temporary.write_bytes(save(weights))


_MEL_BANDS = 128


def _with_reach(weights: Weights) -> Weights:
    """The scalers of format version 1 had no limit."""
    return {
        name.removesuffix("deviation") + "reach": values.new_full(values.shape, 1e30)
        for name, values in weights.items()
        if name.endswith("scaler.deviation")
    } | weights


def _narrow_rate(weights: Weights, feature_rate: int) -> int | None:
    """Version 1 lacks the rate of the training audio, but `spectral162`'s means show its edge."""
    from emodsc.features.mel_bands import band_corners

    hz = band_corners(feature_rate, _MEL_BANDS)[1:-1]
    for name, mean in weights.items():
        if name.endswith("scaler.mean") and mean.shape == (162,):
            power = mean[-_MEL_BANDS:].numpy()
            for rate in (rate for rate in (8000, 16_000) if 0.55 * rate < hz[-1]):
                below = power[(hz > 0.3 * rate) & (hz < 0.45 * rate)]
                if np.median(power[hz > 0.55 * rate]) < 1e-3 * np.median(below):
                    return rate
    return None
