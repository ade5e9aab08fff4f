"""Features, transforms and models by name.

Entries are import paths, not imports, so that one component's code is no part of another's
cache key.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

from emodsc.augment.base import Transform
from emodsc.errors import suggest
from emodsc.features.base import Feature
from emodsc.models.base import Model
from emodsc.settings import Settings

T = TypeVar("T", bound=Settings)


@dataclass(frozen=True)
class Registry(Generic[T]):
    key: str
    paths: Mapping[str, str]

    def create(self, given: Mapping[str, Any]) -> T:
        """Build a component from its settings, in which `key` says which one it is."""
        settings = dict(given)
        name = settings.pop(self.key, None)
        if not isinstance(name, str) or name not in self.paths:
            raise ValueError(f"unknown {self.key} `{name}`. {suggest(name, self.paths)}")
        kind: type[T] = resolve_name(self.paths[name])
        return kind.model_validate(settings)

    def describe(self, component: T) -> dict[str, Any]:
        """Return the settings from which `create` builds `component` again."""
        path = f"{type(component).__module__}:{type(component).__name__}"
        name = next(name for name, known in self.paths.items() if known == path)
        return {self.key: name, **component.model_dump(mode="json")}


FEATURES = Registry[Feature](
    "feature",
    {
        "spectral162": "emodsc.features.spectral162:Spectral162",
        "image": "emodsc.features.image:Image",
    },
)
TRANSFORMS = Registry[Transform](
    "transform",
    {
        "noise": "emodsc.augment.noise:Noise",
        "stretch": "emodsc.augment.stretch:Stretch",
        "pitch": "emodsc.augment.pitch:Pitch",
    },
)
MODELS = Registry[Model](
    "model",
    {
        "cnn1d": "emodsc.models.combined_cnn:Cnn1d",
        "cnn2d": "emodsc.models.combined_cnn:Cnn2d",
        "fused": "emodsc.models.combined_cnn:Fused",
    },
)
