"""Digests of the code that a result depends on. DVC follows neither imports nor upgrades."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

import xxhash

from emodsc.hashing import digest

_PACKAGE = Path(__file__).parent
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "PIL": "pillow"}
# These move, check or show data and have no say in any number, so their upgrades rerun nothing.
_BYSTANDERS = {
    "dvc",
    "joblib",
    "filelock",
    "httpx",
    "platformdirs",
    "pydantic",
    "pydantic_core",
    "ruamel",
}


def code_digest(*modules: str) -> str:
    """Hash the source of `modules` and all they import from emodsc, and their libraries' versions.

    Imports inside functions count too, and so does a module's template. Nothing is imported.
    """
    found: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        name = waiting.pop()
        library = name.partition(".")[0]
        if name in found or library in sys.stdlib_module_names or library in _BYSTANDERS:
            continue
        if library != "emodsc":
            found[library] = library_version(library)
        elif (path := _PACKAGE.joinpath(*name.split(".")[1:]).with_suffix(".py")).is_file():
            found[name], imported = _read(path)
            waiting += imported
            for template in path.parent.glob(f"templates/{path.stem}.*"):
                found[template.name] = digest(template.read_text(encoding="utf-8"))
    return digest(found)


@cache
def library_version(library: str) -> str:
    return metadata.version(_DISTRIBUTIONS.get(library, library))


@cache
def _read(path: Path) -> tuple[str, list[str]]:
    source = path.read_text(encoding="utf-8")
    return xxhash.xxh3_128_hexdigest(source.encode()), list(_imports(ast.parse(source)))


def _imports(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
