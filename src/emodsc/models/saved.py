"""A model's folder: weights for each fold and seed, and model.json with all else."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from emodsc.core.errors import EmodscError, require_version
from emodsc.core.files import read_json, replacing, require_output, write_json
from emodsc.core.hashing import digest
from emodsc.models.migrate import narrow_rate, with_reach
from emodsc.models.registry import MODELS

VERSION = 2


@dataclass(frozen=True)
class SavedModel:
    classes: list[str]
    inputs: list[dict[str, Any]]
    """For each input, the trim and the feature's settings."""
    corpora: list[str]
    credits: dict[str, tuple[str, str]]
    """Each corpus's licence and citation."""
    protocol: str
    labels: dict[str, str]
    """The class of each label that another corpus may have."""
    heard: list[str]
    """The `mark` of each speaker and take in training and validation."""
    runs: list[dict[str, Any]]
    """For each fold and seed, the settings, the weights' file, the epoch kept and the history."""
    sample_rate: int | None = None
    """The highest of the clips that it learnt from. It knows nothing of higher frequencies."""
    written_by: str | None = None
    """The version of emodsc."""
    check: dict[str, Any] | None = None
    """The `self_check` of its first network."""

    def write(self, folder: Path) -> None:
        write_json(folder / "model.json", {"version": VERSION, **asdict(self)})

    @classmethod
    def read(cls, folder: Path) -> "SavedModel":
        facts = read_json(folder / "model.json")
        version = facts.pop("version", None)
        require_version(folder / "model.json", version, 1, VERSION, rebuild=None)
        rates = [each["feature"] for each in facts["inputs"]]
        rates = [each["sample_rate"] for each in rates if each["feature"] == "spectral162"]
        if version == 1 and rates:
            facts["sample_rate"] = narrow_rate(
                _read(folder / facts["runs"][0]["weights"]), rates[0]
            )
        return cls(**facts)

    def network(self, folder: Path, run: dict[str, Any], split: str = "test") -> nn.Module:
        """A refitted model keeps its earlier weights too, for honest validation scores."""
        weights = folder / run.get(f"{split}_weights", run["weights"])
        shapes = list(map(tuple, run["shapes"]))
        network = MODELS.create(run["model"]).build(shapes, len(self.classes))
        try:
            network.load_state_dict(with_reach(_read(weights)))
        except RuntimeError:
            raise EmodscError(f"{weights} is for another network. Train it again.") from None
        return network


def _read(weights: Path) -> dict[str, Tensor]:
    try:
        return load(require_output(weights).read_bytes())
    except SafetensorError:
        raise EmodscError(f"{weights} is damaged. Get a sound copy, or train it again.") from None


def mark(name: str) -> str:
    """Enough to know a speaker again, without putting names in a folder that is passed on."""
    return digest(name)[:12]


def write_weights(path: Path, weights: dict[str, Tensor]) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(save(weights))
