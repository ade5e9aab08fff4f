"""All that decides a row, apart from the audio."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from emodsc.audio.trim import Trim
from emodsc.augment.base import Transform
from emodsc.augment.registry import TRANSFORMS
from emodsc.core.code_digest import code_digest
from emodsc.core.hashing import digest
from emodsc.features.base import Feature
from emodsc.features.registry import FEATURES
from emodsc.store.rows import Views


@dataclass(frozen=True)
class Recipe:
    trim: Trim
    feature: Feature
    view: str
    steps: tuple[Transform, ...]

    @cached_property
    def key(self) -> str:
        # A row's audio hash covers the decoding, and the pinned settings cover the pinning.
        views = code_digest(Views, Trim)
        parts = code_digest(*(type(part) for part in (self.feature, *self.steps)), without=("pin",))
        settings = self.describe()
        for field in self.feature.not_in_key:
            del settings["feature"][field]
        name = FEATURES.name(self.feature).rpartition(":")[2].replace(".", "_")
        return f"{name}.{digest(settings, views, parts)[:16]}"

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
