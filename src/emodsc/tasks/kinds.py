"""What settings and pages know of a task. It imports nothing slow."""

from collections.abc import Sequence
from typing import NamedTuple


class Kind(NamedTuple):
    name: str
    measures: tuple[str, ...]
    """What training can watch, beside the loss. The first is the default."""
    solver: str
    """The method that fits a solved model to such targets."""
    score_format: str

    @property
    def headline(self) -> str:
        """The measure that ranks models. Higher is better."""
        return self.measures[0]


OF_CLASSES = Kind("classes", ("uar", "accuracy"), "solve", ".1%")
OF_SCALES = Kind("scales", ("ccc",), "regress", ".3f")


def kind_of(targets: Sequence[str]) -> Kind:
    return OF_SCALES if targets else OF_CLASSES
