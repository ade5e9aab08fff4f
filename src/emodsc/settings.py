"""The base of every section of params.yaml."""

import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from emodsc.errors import EmodscError, suggest


class Settings(BaseModel):
    """Immutable settings that refuse an unknown key and name the nearest valid one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if given is None:
            return {}
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key `{key}`. {suggest(key, cls.model_fields)}")
        return given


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
