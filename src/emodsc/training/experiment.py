"""An entry under `experiments`."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from emodsc.core.settings import Name, Settings, Several, listed, require_known
from emodsc.models.base import Model, SolvedModel
from emodsc.models.registry import MODELS
from emodsc.training.settings import Range, Training, Tuning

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

    @field_validator("train", mode="before")
    @classmethod
    def _with_the_models_defaults(cls, given: Any, info: ValidationInfo) -> Any:
        if "model" in info.data and isinstance(given, dict | None):
            model, given = info.data["model"], given or {}
            unused = [key for key in given if key in Training.model_fields and key != "seeds"]
            if unused and isinstance(model, SolvedModel):
                raise ValueError(
                    f"{MODELS.name(model)} is solved in one go on the CPU, and takes only `seeds`. "
                    f"Remove `{unused[0]}`."
                )
            return model.training | given
        return given

    @model_validator(mode="after")
    def _check_space(self) -> "Experiment":
        settings = self.describe()
        keys = [key for key in settings["train"] if key not in _NOT_TUNED]
        keys = [] if isinstance(self.model, SolvedModel) else keys
        keys += [f"model.{key}" for key in settings["model"] if key not in _NOT_TUNED]
        for key, given in self.tune.space.items() if self.tune else ():
            require_known("tune.space", "setting", [key], keys)
            for value in (given.low, given.high) if isinstance(given, Range) else given:
                self.with_values({key: value})
        return self

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.features or self.model.inputs

    def describe(self) -> dict[str, Any]:
        return {"model": MODELS.describe(self.model), "train": self.train.model_dump(mode="json")}

    def settings(self) -> dict[str, Any]:
        """Return all but the features and views, which the experiment's index stands for."""
        tune = self.tune and self.tune.model_dump(mode="json")
        return {"dataset": self.dataset, **self.describe(), "tune": tune}

    def with_values(self, values: Mapping[str, Any]) -> "Experiment":
        """Apply values for keys of `tune.space`."""
        settings = self.describe()
        for key, value in values.items():
            section, _, name = key.rpartition(".")
            settings[section or "train"][name] = value
        model, train = MODELS.create(settings["model"]), Training(**settings["train"])
        return self.model_copy(update={"model": model, "train": train})
