"""What every model provides. Importing a model's settings does not import torch."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

from emodsc.core.settings import Settings
from emodsc.features.base import Feature
from emodsc.features.registry import FEATURES
from emodsc.tasks.kinds import Kind

if TYPE_CHECKING:
    from torch import Tensor, nn

    from emodsc.tasks.base import Task

Shape = tuple[int, ...]


class Model(Settings):
    """A model's fields are its settings in params.yaml."""

    inputs: ClassVar[tuple[str, ...]]
    """The features that the network takes, in order."""
    training: ClassVar[dict[str, Any]] = {}
    """Its own defaults for the `train` section."""
    train_keys: ClassVar[tuple[str, ...] | None] = None
    """The keys of that section that it takes, if not all."""
    takes_masks: ClassVar[bool] = True
    takes_shares: ClassVar[bool] = True
    """Whether its targets may be shares of votes, of shape (rows, classes)."""
    batches_by_length: ClassVar[bool] = True
    """Whether training batches of whole time series have clips of like length."""
    fitted_by: ClassVar[Literal["descent", "solving"]] = "descent"
    has_onnx_form: ClassVar[bool] = True
    adapts: ClassVar[bool] = False
    """Whether its networks for classes get an `adapter`, and give it their `evidence`."""
    not_in_key: ClassVar[frozenset[str]] = frozenset()
    """Fields that only say where its files are, once `on` has put their hash in another."""

    @property
    def code(self) -> tuple[type, ...]:
        """The classes whose logic is in the cache keys of its runs."""
        return (type(self),)

    @property
    def fixed_frames(self) -> int | None:
        """The length to cut or pad each time series to. With None, they come whole, as `Frames`."""
        return None

    def check_inputs(self, given: Sequence[Feature]) -> None:
        """A built-in feature must be the one that the model takes; a user's own, of its form."""
        kinds = list(map(FEATURES.name, given))
        if len(given) != len(self.inputs) or not all(
            kind == name
            or name not in FEATURES.paths
            or (":" in kind and feature.series == FEATURES.create({"feature": name}).series)
            for feature, kind, name in zip(given, kinds, self.inputs, strict=True)
        ):
            raise ValueError(f"the model takes {', '.join(self.inputs)}, not {', '.join(kinds)}.")

    def on(self, features: Sequence[Mapping[str, Any]]) -> Self:
        """Return a copy with what `build` must know of these pinned features, as its encoder."""
        return self

    def check_task(self, kind: Kind) -> None:
        """Raise ValueError if it cannot learn such targets. Any network can."""

    @abstractmethod
    def build(self, shapes: Sequence[Shape], classes: int) -> "nn.Module":
        """Return an untrained network from one batch of each input to logits, or to scales.

        A time series that comes whole has the shape (bands, 1). If the network has a method
        `fit_inputs`, that is first given the training batches, which it may pass over many times.
        A method `settle` is given them after each epoch whose weights may be kept.
        """


class TrainingSet(NamedTuple):
    inputs: "list[Tensor]"
    targets: "Tensor"
    """As the task has standardised them."""
    weights: "Tensor"
    """With these, each class counts the same. Their mean is 1."""
    folds: "Tensor"
    """Inner folds, numbered from 0, which keep speakers apart."""
    task: "Task"
    voices: "Tensor | None" = None
    """Numbers each view of each speaker, if enough speakers are named to learn how they differ."""
    transfer: bool = False
    """Whether each inner fold is a corpus, and the weights make the corpora count alike."""


class Solution(NamedTuple):
    network: "nn.Module"
    held_out: "Tensor"
    """Each row's outputs, from a fit without its inner fold."""
    chosen: dict[str, Any]


class SolvedModel(Model):
    """It takes any fixed-size features, as many as an experiment lists in place of `inputs`."""

    training = {"epochs": 1, "device": "cpu"}
    train_keys = ("seeds",)
    takes_masks = False
    takes_shares = False
    fitted_by = "solving"

    refit: bool = True
    """Once the validation clips are scored, learn from them too."""

    def transfers(self) -> bool | None:
        """Whether it wants whole corpora for inner folds. None leaves it to the data set."""
        return False

    def check_inputs(self, given: Sequence[Feature]) -> None:
        if series := [FEATURES.name(feature) for feature in given if feature.series]:
            raise ValueError(f"the model takes features of a fixed size, not {series[0]}.")

    def check_task(self, kind: Kind) -> None:
        if not hasattr(self, kind.solver):
            raise ValueError(f"it has no method `{kind.solver}`, so it cannot learn {kind.name}.")

    @abstractmethod
    def solve(self, training: TrainingSet) -> Solution:
        """Return a network like `build`'s, with its weights set. `regress` does so for scales."""
