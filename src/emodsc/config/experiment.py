"""An entry under `experiments`."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from emodsc.models.base import Model
from emodsc.registry import MODELS
from emodsc.settings import Name, Settings, Several
from emodsc.training.settings import Training


def _create_model(given: Any) -> Model:
    return MODELS.create(given if isinstance(given, dict) else {"model": given})


class Experiment(Settings):
    dataset: Name
    model: Annotated[Model, BeforeValidator(_create_model)]
    features: Several[Name] = ()
    """Entries under `features` to use in place of those named like the model's inputs."""
    augment: Several[Name] = ()
    train: Training = Training()

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.features or self.model.inputs
