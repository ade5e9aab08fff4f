"""All that decides a row, apart from the audio."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from emodsc.audio.trim import Trim
from emodsc.augment.base import Transform
from emodsc.code_digest import code_digest
from emodsc.features.base import Feature
from emodsc.hashing import digest
from emodsc.registry import FEATURES, TRANSFORMS


@dataclass(frozen=True)
class Recipe:
    trim: Trim
    feature: Feature
    view: str
    steps: tuple[Transform, ...]

    @cached_property
    def key(self) -> str:
        parts = (self.feature, *self.steps)
        code = code_digest("emodsc.store.rows", *(type(part).__module__ for part in parts))
        name = FEATURES.name(self.feature).rpartition(":")[2].replace(".", "_")
        return f"{name}.{digest(self.describe(), code)[:16]}"

    def describe(self) -> dict[str, Any]:
        return {
            "trim": self.trim.model_dump(mode="json"),
            "feature": FEATURES.describe(self.feature),
            "view": self.view,
            "steps": list(map(TRANSFORMS.describe, self.steps)),
        }

    @classmethod
    def create(cls, given: dict[str, Any]) -> "Recipe":
        return cls(
            Trim.model_validate(given["trim"]),
            FEATURES.create(given["feature"]),
            given["view"],
            tuple(cast(Transform, TRANSFORMS.create(step)) for step in given["steps"]),
        )
