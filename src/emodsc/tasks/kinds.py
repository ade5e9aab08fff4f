"""What settings must know of a task before there is any data. It imports nothing slow."""

from collections.abc import Sequence
from typing import NamedTuple


class Kind(NamedTuple):
    name: str
    measures: tuple[str, ...]
    """What training can watch, beside the loss. The first is the default."""
    solver: str
    """The method that fits a solved model to such targets."""


OF_CLASSES = Kind("classes", ("uar", "accuracy"), "solve")
OF_SCALES = Kind("scales", ("ccc",), "regress")


def kind_of(targets: Sequence[str]) -> Kind:
    return OF_SCALES if targets else OF_CLASSES
