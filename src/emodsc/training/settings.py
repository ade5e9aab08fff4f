"""An entry under `experiments`, with its `train` and `tune` sections."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from emodsc.augment.views import View
from emodsc.core.settings import Name, Settings, Several, Text, listed, require_known, require_order
from emodsc.models.base import Model
from emodsc.models.registry import MODELS
from emodsc.tasks.kinds import OF_CLASSES, Kind

Measure = Literal["uar", "accuracy", "ccc", "loss"]

_ADAPTED = {
    "speaker": "adapted to each test speaker's other clips, without their labels",
    "standardise": "with features standardised within each speaker, test speakers included",
}


def adapted_protocol(protocol: str, adapt: str | None) -> str:
    return f"{protocol}, {_ADAPTED[adapt]}" if adapt else protocol


class Training(Settings):
    epochs: int = Field(100, ge=1, le=10_000)
    monitor: Measure = "uar"
    """The epoch that is best by this on validation is kept."""
    patience: int | None = Field(10, ge=1)
    """Stop after this many epochs in which `stop_on`, or else `monitor`, has not improved."""
    stop_on: Measure | None = None
    batch_size: int = Field(64, ge=1, le=65_536)
    optimiser: Literal["adam", "adamw", "sgd"] = "adam"
    learning_rate: float = Field(1e-3, gt=0, le=10)
    momentum: float = Field(0.9, ge=0, lt=1)
    epsilon: float = Field(1e-8, gt=0, le=1)
    weight_decay: float = Field(0, ge=0, le=10)
    decay_every: int | None = Field(None, ge=1)
    """Multiply the rate by `decay_by` after each so many epochs."""
    decay_by: float = Field(0.1, gt=0, le=1)
    schedule: Literal["constant", "cosine"] = "constant"
    """`cosine` raises the rate over the first tenth of the epochs, then lets it fall to nothing."""
    label_smoothing: float = Field(0, ge=0, lt=1)
    seeds: Several[Annotated[int, Field(ge=0, lt=2**32)]] = Field((0,), min_length=1)
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    precision: Literal["auto", "fastest", "float32", "bfloat16"] = "auto"
    """Where the hardware has bfloat16, `auto` takes it on a GPU, and `fastest` on a CPU too."""

    @field_validator("seeds", mode="before")
    @classmethod
    def _refuse_a_count(cls, given: Any) -> Any:
        # 0 can be no count, and 1 gives one seed in either reading.
        if (whole := str(given).removesuffix(".0")).isdecimal() and (count := int(whole)) > 1:
            several = list(range(count)) if count <= 5 else f"[0, 1, ..., {count - 1}]"
            raise ValueError(
                f"list the seeds: `{several}` for {count} runs, or `[{count}]` for that one seed."
            )
        return given

    def rate_in(self, epoch: int) -> float:
        """Return the learning rate of an epoch, counted from 1."""
        decays = (epoch - 1) // self.decay_every if self.decay_every else 0
        rate, rising = self.learning_rate * self.decay_by**decays, math.ceil(self.epochs / 10)
        if self.schedule == "constant":
            return rate
        if epoch <= rising:
            return rate * epoch / rising
        return rate * (1 + math.cos(math.pi * (epoch - rising) / (self.epochs - rising + 1))) / 2


class Range(Settings):
    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _check(self) -> "Range":
        if self.log and self.low <= 0:
            raise ValueError("`log` needs a `low` above 0.")
        return require_order(self, "low", "high")


class Tuning(Settings):
    space: dict[str, Range | list[Any]] = Field(min_length=1)
    """For each key of `train`, or `model.` and a key of the model, a range or a list of choices."""
    trials: int = Field(20, ge=1, le=10_000)
    seed: int = 0

    @field_validator("space", mode="before")
    @classmethod
    def _create_ranges(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key, each in given.items():
            if not (each and isinstance(each, dict | list)):
                raise ValueError(f"{key}: give a list of choices, or `low` and `high`.")
        return {k: Range.model_validate(v) if isinstance(v, dict) else v for k, v in given.items()}


MAX_COPIES = 100
_NOT_TUNED = {"seeds", "device", "monitor", "model"}


def _create_model(given: Any) -> Model:
    if isinstance(given, dict) and "model" not in given:
        raise ValueError(
            "the model's name is missing. `dvc exp run -S +...model.KEY=VALUE` erases it from "
            "params.yaml. Write it back beside its settings, as in "
            "`model: {model: svm, costs: [100]}`, and from then on `-S` keeps it."
        )
    return MODELS.create(given if isinstance(given, dict) else {"model": given})


def _as_copies(given: Any) -> Any:
    return given if isinstance(given, dict) else dict.fromkeys(map(str, listed(given)), 1)


class Experiment(Settings):
    dataset: Name
    model: Annotated[Model, BeforeValidator(_create_model)]
    features: Several[Name] = ()
    """Entries under `features` to use in place of those named like the model's inputs."""
    augment: Annotated[
        dict[str, Annotated[int, Field(ge=0, le=MAX_COPIES)]], BeforeValidator(_as_copies)
    ] = {}
    """How many copies each augmentation, or chain such as `rir+awgn`, adds."""
    train: Training = Field(default=None, validate_default=True)
    tune: Tuning | None = None
    final: bool = False
    """After scoring, fit once on all clips. That network predicts."""
    adapt: Literal["speaker", "standardise"] | None = None
    """Also score with the help of each test speaker's other clips, without their labels."""
    card: Text = ""
    """Markdown for the model's card."""

    @field_validator("train", mode="before")
    @classmethod
    def _with_the_models_defaults(cls, given: Any, info: ValidationInfo) -> Any:
        if "model" in info.data and isinstance(given, dict | None):
            model, given = info.data["model"], given or {}
            taken = model.train_keys or Training.model_fields
            if unused := [k for k in given if k in Training.model_fields and k not in taken]:
                listing = ", ".join(f"`{key}`" for key in taken)
                raise ValueError(
                    f"{MODELS.name(model)} takes only {listing}. Remove `{unused[0]}`."
                )
            return model.training | given
        return given

    @model_validator(mode="after")
    def _check_space(self) -> "Experiment":
        settings = self.describe()
        keys = [key for key in self.model.train_keys or settings["train"] if key not in _NOT_TUNED]
        keys += [f"model.{key}" for key in settings["model"] if key not in _NOT_TUNED]
        for key, given in self.tune.space.items() if self.tune else ():
            require_known("tune.space", "setting", [key], keys)
            for value in (given.low, given.high) if isinstance(given, Range) else given:
                self.with_values({key: value})
        return self

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.features or self.model.inputs

    def suited_to(self, kind: Kind) -> "Experiment":
        """Check it against its data set's task, whose measure replaces a default that it lacks."""
        self.model.check_task(kind)
        if self.adapt == "speaker" and not (self.model.adapts and kind is OF_CLASSES):
            raise ValueError(
                "`adapt: speaker` is for a probe of classes. Any model takes `adapt: standardise`."
            )
        known, defaults, changes = (*kind.measures, "loss"), Training(**self.model.training), {}
        for key in ("monitor", "stop_on"):
            if (measure := getattr(self.train, key)) not in (*known, None):
                if measure != getattr(defaults, key):
                    raise ValueError(
                        f"`train.{key}` is `{measure}`, which {kind.name} do not have. "
                        f"Give {' or '.join(known)}."
                    )
                changes[key] = known[0]
        if isinstance(tried := self.tune and self.tune.space.get("stop_on"), list):
            require_known("tune.space.stop_on", "measure", filter(None, tried), known)
        return self.model_copy(update={"train": self.train.model_copy(update=changes)})

    def on(self, features: Sequence[Mapping[str, Any]]) -> "Experiment":
        return self.model_copy(update={"model": self.model.on(features)})

    def check_views(self, views: Iterable[View]) -> None:
        if any(view.mask for view in views) and not self.model.takes_masks:
            raise ValueError("specaugment is for training batches, and the model has none.")

    def describe(self) -> dict[str, Any]:
        return {"model": MODELS.describe(self.model), "train": self.train.model_dump(mode="json")}

    def settings(self) -> dict[str, Any]:
        """Return all but the features and views, which the experiment's index stands for."""
        tune = self.tune and self.tune.model_dump(mode="json")
        rest = self.model_dump(include={"dataset", "final", "adapt", "card"})
        return {**self.describe(), "tune": tune, **rest}

    def with_values(self, values: Mapping[str, Any]) -> "Experiment":
        """Apply values for keys of `tune.space`."""
        settings = self.describe()
        for key, value in values.items():
            section, _, name = key.rpartition(".")
            settings[section or "train"][name] = value
        model, train = MODELS.create(settings["model"]), Training(**settings["train"])
        return self.model_copy(update={"model": model, "train": train})
