"""The base of every section of params.yaml."""

import re
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from emodsc.core.errors import EmodscError, suggest

T = TypeVar("T")


def check_name(given: object) -> object:
    # Names become paths and words of the commands in dvc.yaml.
    if not isinstance(given, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", given):
        raise ValueError(
            f"{reprlib.repr(given)} cannot be a name. Start with a letter, and use up to 64 "
            "letters, digits, `_` and `-`."
        )
    return given


def listed(given: object) -> Sequence[object]:
    if given is None:
        return []
    if not isinstance(given, list | tuple):
        return [given]
    if twice := [item for item, count in Counter(map(str, given)).items() if count > 1]:
        raise ValueError(f"`{twice[0]}` is listed twice.")
    return given


Name = Annotated[str, BeforeValidator(check_name)]
Text = Annotated[str, BeforeValidator(lambda given: str(given) if type(given) is int else given)]
Several = Annotated[tuple[T, ...], BeforeValidator(listed)]
"""A list without repeats. One value may stand without brackets."""


class Settings(BaseModel):
    """Immutable settings that refuse an unknown key and name the nearest valid one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if given is None:
            return {}
        if not isinstance(given, dict | cls):
            keys = ", ".join(cls.model_fields) or "none"
            raise ValueError(f"give keys and values ({keys}), not {reprlib.repr(given)}.")
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key `{key}`. {suggest(key, cls.model_fields)}")
        return given

    def chosen(self, *without: str) -> dict[str, Any]:
        """Return the values that are not defaults, to which a later release's keys add nothing."""
        return self.model_dump(mode="json", exclude_defaults=True, exclude=set(without))


@contextmanager
def explained(source: object, *place: str) -> Iterator[None]:
    """Turn faults in the settings at `place` into one error that gives each fault's key."""
    try:
        yield
    except ValidationError as error:
        lines = dict.fromkeys(_explain(source, place, fault) for fault in error.errors())
        raise EmodscError("\n".join(lines)) from None
    except ValueError as error:
        raise EmodscError(_line(source, place, str(error))) from None


def _explain(source: object, place: tuple[str, ...], fault: ErrorDetails) -> str:
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "missing":
        message = "this key is required."
    elif fault["type"] != "value_error":
        message = f"{message}, not {reprlib.repr(fault['input'])}."
    return _line(source, (*place, *(str(key) for key in fault["loc"] if key != "[key]")), message)


def _line(source: object, place: tuple[str, ...], message: str) -> str:
    return ": ".join(filter(None, [str(source), ".".join(place), message]))


def require_known(place: str, kind: str, names: Iterable[str], known: Iterable[str]) -> None:
    choices = dict.fromkeys(known)
    for name in names:
        if name not in choices:
            raise ValueError(f"{place}: unknown {kind} `{name}`. {suggest(name, choices)}")


def require_order(settings: T, low: str, high: str) -> T:
    if getattr(settings, low) > getattr(settings, high):
        raise ValueError(f"`{low}` must not be above `{high}`.")
    return settings
