"""What a name in a module stands for, found from the source. Nothing is imported."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

from emodsc.core.code_records import reader, traced

_PACKAGE = Path(__file__).parents[1]
_PLUMBING = ("emodsc.core", "emodsc.corpora.download", "emodsc.pipeline.workspace")
"""The parts of emodsc that move, check or show data. Their code is in no digest."""
_PLUMBING_LIBRARIES = {"dvc", "filelock", "httpx", "huggingface_hub", "joblib", "platformdirs"}
_PLUMBING_LIBRARIES |= {"pyarrow", "pydantic", "pydantic_core", "safetensors", "xxhash"}
_NUMERICAL_LIBRARIES = {"numba", "numpy", "scipy", "soxr", "torch"}
_DISTRIBUTIONS = {"sklearn": "scikit-learn", "PIL": "pillow", "ruamel": "ruamel.yaml"}
_DISTRIBUTIONS |= {"pympi": "pympi-ling"}
_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
EVERYTHING, ON_IMPORT = "*", ""
"""Names that stand for all of a module, and for what it does when it is imported."""

Dotted = tuple[str, ...]


class Definition(NamedTuple):
    module: str
    name: str


class Target(NamedTuple):
    """A definition to follow, or else a library's or the plumbing's module; and its attributes."""

    home: Definition | str
    attributes: Dotted


@dataclass
class Scope:
    """The names that the body of a module or function binds."""

    defined: dict[str, list[ast.stmt]] = field(default_factory=dict)
    imports: dict[str, list[tuple[str, Dotted]]] = field(default_factory=dict)
    """For each name, the module and the attribute that it is imported from."""
    loads: list[str] = field(default_factory=list)
    """What the imports may load."""

    @classmethod
    def of(cls, body: Iterable[ast.stmt], package: str) -> "Scope":
        scope, shared = cls(), []
        for statement in body:
            for node in _outside_scopes(statement):
                if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                    scope.defined.setdefault(node.id, []).append(statement)
                elif isinstance(node, DEFINITIONS):
                    scope.defined.setdefault(node.name, []).append(statement)
                elif isinstance(node, ast.Global | ast.Nonlocal):
                    shared += node.names
                elif isinstance(node, ast.Import | ast.ImportFrom):
                    scope._add(node, package)
        for name in shared:
            scope.defined.pop(name, None)
        return scope

    def _add(self, node: ast.Import | ast.ImportFrom, package: str) -> None:
        for alias in node.names:
            origin: tuple[str, Dotted]
            if isinstance(node, ast.Import):
                name = alias.asname or top(alias.name)
                origin = alias.name if alias.asname else name, ()
                self.loads.append(alias.name)
            else:
                module = node.module or ""
                module = resolve_name("." * node.level + module, package) if package else module
                name, origin = alias.asname or alias.name, (module, (alias.name,))
                self.loads += [module, f"{module}.{alias.name}"]
            if origin not in self.imports.setdefault(name, []):
                self.imports[name].append(origin)


def _outside_scopes(statement: ast.stmt) -> Iterator[ast.AST]:
    waiting: list[ast.AST] = [statement]
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, DEFINITIONS + _SCOPES):
            waiting += ast.iter_child_nodes(node)


class Module(NamedTuple):
    name: str
    package: str
    body: list[ast.stmt]
    scope: Scope


def top(module: str) -> str:
    return module.partition(".")[0]


@traced
def read_module(name: str) -> Module | None:
    if not (found := _source(name)):
        return None
    path, content = found
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    body = ast.parse(content, path).body
    return Module(name, package, body, Scope.of(body, package))


@reader
def _source(name: str) -> tuple[Path, bytes] | None:
    first, *parts = name.split(".")
    for home in [_PACKAGE] if first == "emodsc" else _homes(first):
        stem = home.joinpath(*parts)
        for path in (stem / "__init__.py", stem.with_suffix(".py")):
            if path.is_file():
                return path, path.read_bytes()
        if stem.is_dir():
            return stem / "__init__.py", b""
    return None


@reader
def submodules(name: str) -> list[str]:
    if not (found := _source(name)) or found[0].stem != "__init__":
        return []
    folder = found[0].parent
    paths = (file.relative_to(folder).with_suffix("") for file in folder.rglob("*.py"))
    return sorted(".".join([name, *p.parts]).removesuffix(".__init__") for p in paths)


@reader
def templates(name: str) -> list[str]:
    """Return the text of the pages in `templates`, beside a module."""
    files = found[0].parent.glob("templates/*.html") if (found := _source(name)) else ()
    return [each.read_text(encoding="utf-8") for each in sorted(files)]


def is_followed(module: str, asker: str) -> bool:
    """Whether code that `asker` imports counts by its source. A library counts by its version."""
    if (first := top(module)) == "emodsc":
        return not module.startswith(_PLUMBING)
    return first == top(asker) or not (first in sys.stdlib_module_names or _is_installed(first))


def resolve(module: str, names: Dotted, asker: str, seen: Dotted = ()) -> list[Target]:
    """Return all that `module.names` may be."""
    source = read_module(module) if is_followed(module, asker) else None
    if source is None:
        return [Target(module, names)]
    found = look_up(source, names, seen) if names else []
    if names and read_module(inner := f"{module}.{names[0]}"):
        found += resolve(inner, names[1:], module, seen)
    # A name that the source does not show may come from anywhere in it.
    return list(dict.fromkeys(found)) or [Target(Definition(module, EVERYTHING), names)]


def look_up(module: Module, names: Dotted, seen: Dotted = ()) -> list[Target]:
    """Return what a global name may be, or nothing if the module does not bind it."""
    name, scope = names[0], module.scope
    if (here := f"{module.name}:{name}") in seen:
        return []
    found = [Target(Definition(module.name, name), names[1:])] if name in scope.defined else []
    for origin, attribute in scope.imports.get(name, ()):
        found += resolve(origin, attribute + names[1:], module.name, (*seen, here))
    for origin, _ in scope.imports.get("*", ()):
        if is_followed(origin, module.name) and (source := read_module(origin)):
            found += look_up(source, names, (*seen, here))
        else:
            found.append(Target(origin, names))
    return found


@reader
def library_versions(library: str) -> dict[str, str]:
    """Return its version, and those of the numerical libraries that it is built on."""
    if library in {"emodsc", *_PLUMBING_LIBRARIES, *sys.stdlib_module_names}:
        return {}
    try:
        found = [metadata.distribution(_DISTRIBUTIONS.get(library, library))]
    except metadata.PackageNotFoundError:
        # That search takes a second, which a missing optional library is not worth.
        names = metadata.packages_distributions().get(library, []) if _homes(library) else []
        found = list(map(metadata.distribution, sorted(set(names))))
    facts = [each.metadata for each in found]
    # A build tag such as `+cpu` names the same release.
    versions = {library: " ".join(each["Version"].partition("+")[0] for each in facts)}
    needs = (need for each in facts for need in each.get_all("Requires-Dist", []))
    names = [re.split(r"[^\w.-]", need)[0] for need in needs if "extra" not in need]
    for name in sorted(_NUMERICAL_LIBRARIES.intersection(names)):
        versions |= library_versions(name)
    return versions


@reader
def _is_installed(library: str) -> bool:
    """Code that is installed to be edited does not count as installed."""
    return any({"site-packages", "dist-packages"} & set(each.parts) for each in _homes(library))


def _homes(name: str) -> list[Path]:
    """Return a top-level package's folders, or a module's path without its suffix."""
    try:
        spec = find_spec(name)
    except ValueError:
        # A script or a notebook.
        return []
    if spec is None:
        return []
    folders = map(Path, spec.submodule_search_locations or ())
    return list(folders) or [Path(spec.origin or name).with_suffix("")]
