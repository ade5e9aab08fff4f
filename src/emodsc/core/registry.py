"""Features, transforms and models by name.

A user's own is named `package.module:Class`. Entries here are such paths too, not imports,
so that one component's code is no part of another's cache key.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from inspect import isabstract
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

from emodsc.core.errors import suggest
from emodsc.core.settings import Settings

T = TypeVar("T", bound=Settings)


def imported(path: str) -> Any:
    try:
        return resolve_name(path)
    except Exception as error:
        # A user's module can fail in any way.
        raise ValueError(f"cannot import `{path}`: {type(error).__name__}: {error}") from None


@dataclass(frozen=True)
class Registry(Generic[T]):
    key: str
    bases: tuple[type[Settings], ...]
    paths: Mapping[str, str]

    def create(self, given: Mapping[str, Any]) -> T:
        """Build a component from its settings, in which `key` says which one it is."""
        settings = dict(given)
        name = str(settings.pop(self.key, None))
        if name not in self.paths and ":" not in name:
            raise ValueError(f"unknown {self.key} `{name}`. {suggest(name, self.paths)}")
        kind: type[T] = imported(self.paths.get(name, name))
        if not (isinstance(kind, type) and issubclass(kind, self.bases)) or isabstract(kind):
            base = self.bases[0]
            raise ValueError(
                f"`{name}` must be a subclass of {base.__module__}.{base.__name__} that has "
                f"its method `{min(base.__abstractmethods__)}`."
            )
        return kind.model_validate(settings)

    def name(self, component: T) -> str:
        path = f"{type(component).__module__}:{type(component).__qualname__}"
        return next((name for name, known in self.paths.items() if known == path), path)

    def describe(self, component: T) -> dict[str, Any]:
        """Return the settings from which `create` builds `component` again."""
        return {self.key: self.name(component), **component.model_dump(mode="json")}
