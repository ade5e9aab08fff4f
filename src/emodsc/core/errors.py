"""The one error type for bad input, and help in wording it."""

import reprlib
from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class EmodscError(Exception):
    """A fault that the user can fix. Its message names the thing, the cause and the next step."""


class Unavailable(EmodscError):
    """Something has yet to be installed or fetched."""


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def suggest(given: object, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice nearest to `given`, or lists the choices."""
    known = list(choices)
    if nearest := get_close_matches(str(given).lower(), known, n=1):
        return f"Did you mean `{nearest[0]}`?"
    if not known:
        return "There are none to choose from."
    return f"Choose from: {', '.join(known[:30])}{', ...' if len(known) > 30 else ''}."


def require_version(
    what: object, found: object, *readable: int, rebuild: str | None = "run `dvc repro`"
) -> None:
    """Refuse a stored file whose format this release cannot read.

    `rebuild` says how to make the file again. It is None for one that is worth keeping.
    """
    if found in readable:
        return
    if newer := isinstance(found, int) and found > max(readable):
        cause, advice = "from a newer emodsc", "Upgrade emodsc."
    elif isinstance(found, int) and found > 0:
        cause, advice = "from an older emodsc", "Open it with the emodsc that wrote it."
    else:
        cause, advice = "which no emodsc writes", "Correct it, or get a sound copy."
    if rebuild:
        upgrade = "Upgrade emodsc to keep it. " if newer else ""
        advice = f"{upgrade}To rebuild it, {rebuild}."
    raise EmodscError(
        f"{what} has format version {reprlib.repr(found)}, {cause}. "
        f"This one reads {' and '.join(map(str, readable))}. {advice}"
    )


def require_extra(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if not find_spec(module)]:
        raise Unavailable(
            f"{missing[0]} is not installed. Install emodsc with its `{extra}` extra: "
            f"in a clone, `pip install -e '.[{extra}]'`."
        )
