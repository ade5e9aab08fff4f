"""Digests of the code that a result depends on. DVC follows neither imports nor upgrades."""

import ast
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path

import xxhash

from emodsc.hashing import digest

_PACKAGE = Path(__file__).parent
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "PIL": "pillow", "ruamel": "ruamel.yaml"}
# These move, check or show data and have no say in any number, so their upgrades rerun nothing.
_BYSTANDERS = {"dvc", "filelock", "httpx", "huggingface_hub", "joblib", "platformdirs"}
_BYSTANDERS |= {"pydantic", "pydantic_core"}


@cache
def code_digest(*modules: str) -> str:
    """Hash the source of `modules` and all they import, but of installed libraries the version.

    Imports inside functions count too, and so do the templates beside a module.
    Nothing is imported.
    """
    own = {"emodsc", *(name.partition(".")[0] for name in modules)}
    found: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if name in found or top in sys.stdlib_module_names or top in _BYSTANDERS:
            continue
        if top not in own and (version := library_version(top)):
            found[top] = version
        elif path := _source(_PACKAGE, name):
            found[name], imported = _read(name, path)
            waiting += imported
    return digest(found)


@cache
def library_version(library: str) -> str | None:
    """Return None for code that is not installed, or is installed to be edited."""
    if not any({"site-packages", "dist-packages"} & set(each.parts) for each in _homes(library)):
        return None
    try:
        return metadata.version(_DISTRIBUTIONS.get(library, library))
    except metadata.PackageNotFoundError:
        names = metadata.packages_distributions().get(library, [])
        return " ".join(map(metadata.version, sorted(names)))


def _homes(top: str) -> list[Path]:
    """Return a top-level package's folders, or a module's path without its suffix."""
    if (spec := find_spec(top)) is None:
        return []
    folders = map(Path, spec.submodule_search_locations or ())
    return list(folders) or [Path(spec.origin or top).with_suffix("")]


@cache
def _source(package: Path, name: str) -> Path | None:
    top, *parts = name.split(".")
    for home in [package] if top == "emodsc" else _homes(top):
        stem = home.joinpath(*parts)
        # emodsc's own __init__ files only name things, and would tie each part to all others.
        for path in [stem.with_suffix(".py")] + [stem / "__init__.py"] * (top != "emodsc"):
            if path.is_file():
                return path
    return None


@cache
def _read(name: str, path: Path) -> tuple[str, list[str]]:
    files = [path, *sorted(path.parent.glob("templates/*.html"))]
    # Git may have changed the line ends.
    content = b"".join(file.read_bytes() for file in files).replace(b"\r\n", b"\n")
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    imported = [package, *_imports(ast.parse(path.read_bytes()), package)]
    return xxhash.xxh3_128_hexdigest(content), list(filter(None, imported))


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)
