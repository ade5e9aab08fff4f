"""Digests of the code that a result depends on. DVC follows neither imports nor upgrades."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from emodsc.core.code_logic import logic_of
from emodsc.core.code_modules import EVERYTHING, ON_IMPORT, Definition, read_module, resolve, top
from emodsc.core.code_records import remembered, traced
from emodsc.core.hashing import digest

Root = str | Callable[..., Any]

_REGISTRIES = ("CORPORA", "DOWNLOADS", "FEATURES", "MODELS", "TRANSFORMS")
"""A result depends on the entries that it uses, which the caller gives as roots."""


@cache
def code_digest(*roots: Root, without: tuple[str, ...] = ()) -> str:
    """Hash the logic of all the definitions that `roots` reach, and their libraries' versions.

    A root is a class, a function or, to spare the import, its `module:name`. The definitions of
    emodsc that are named in `without` are left out, for a caller that hashes what they return.
    """
    paths = [r if isinstance(r, str) else f"{r.__module__}:{r.__qualname__}" for r in roots]
    return remembered([paths, without], lambda: _digest(roots, paths, without))


def _digest(roots: Iterable[Root], paths: list[str], without: tuple[str, ...]) -> str:
    skipped = {*without, *_REGISTRIES}

    def counted(definitions: Iterable[Definition]) -> list[Definition]:
        return [d for d in definitions if d.name not in skipped or top(d.module) != "emodsc"]

    starts = [each for given in zip(roots, paths, strict=True) for each in _definitions(*given)]
    reached = _reached(starts, counted)
    # Definitions refer to each other by these numbers, which owe nothing to their modules.
    numbers: dict[Definition, int] = {}
    others = sorted(reached, key=lambda each: (each.name, _text_digest(each), each.module))
    waiting = (starts + [each for each in others if logic_of(each).text])[::-1]
    while waiting:
        if (definition := waiting.pop()) not in numbers:
            numbers[definition] = len(numbers)
            waiting += counted(logic_of(definition).uses)
    return digest(
        [numbers[each] for each in starts],
        [(_text_digest(d), [numbers.get(u, u.name) for u in logic_of(d).uses]) for d in numbers],
        {name: version for d in numbers for name, version in logic_of(d).libraries.items()},
    )


def _definitions(root: Root, path: str) -> list[Definition]:
    module, _, name = path.partition(":")
    homes = [each.home for each in resolve(module, (top(name),) if name else (), module)]
    found = [home for home in homes if isinstance(home, Definition)]
    if isinstance(root, str) and (not found or (name and found[0].name == EVERYTHING)):
        raise LookupError(f"{root} is not defined.")
    return found


def _reached(
    starts: list[Definition], counted: Callable[[Iterable[Definition]], list[Definition]]
) -> set[Definition]:
    reached: set[Definition] = set()
    aliases: set[Definition] = set()
    waiting = [(each, False) for each in starts]
    while waiting:
        definition, as_type = waiting.pop()
        if definition in reached or (as_type and definition in aliases):
            continue
        logic = logic_of(definition)
        if as_type and not logic.is_class:
            aliases.add(definition)
            waiting += [(each, True) for each in counted(logic.uses) if logic.is_value]
            continue
        reached.add(definition)
        loaded = [Definition(module, ON_IMPORT) for module in logic.loads if read_module(module)]
        waiting += [(each, False) for each in counted(logic.uses) + loaded]
        waiting += [(each, True) for each in counted(logic.annotated)]
    return reached


@traced
def _text_digest(definition: Definition) -> str:
    return digest(definition.name, logic_of(definition).text)
