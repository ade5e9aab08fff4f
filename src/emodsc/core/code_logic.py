"""A definition without all that cannot change a result: layout, documentation, types, messages.

`ast.dump` and bytecode would do neither that, nor be the same in each version of Python.
"""

import ast
import builtins
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from emodsc.core.code_modules import (
    DEFINITIONS,
    EVERYTHING,
    ON_IMPORT,
    Definition,
    Dotted,
    Module,
    Scope,
    Target,
    is_followed,
    library_versions,
    look_up,
    read_module,
    resolve,
    submodules,
    templates,
    top,
)
from emodsc.core.code_records import traced

_LOGGING = re.compile(r"(?i)(.*[._])?(log|logger|logging|warnings)\.(debug|info|warn(ing)?|error)")
_ERROR = re.compile(r".*(Error|Exception)")
_SURE_ERRORS = {"EmodscError", *vars(builtins)}
_STORED_REASONS = {"UnusableAudio"}
"""Errors whose text is a result: it goes into the catalog."""
_READ_ANNOTATIONS = {"register", "validate_call", "script"}
"""Decorators that act on a function's annotations."""
_DATA_LOADERS = {"find_spec", "files", "distribution"}
_LOADERS = {"import_module", "__import__", "resolve_name", *_DATA_LOADERS}
_REFLECTION = {"globals", "eval", "exec", "modules", "__subclasses__", "__init_subclass__"}
_HARMLESS_CALLS = {"len", "str", "repr", "type", "round", "int", "float"}
_IGNORED_FIELDS = {"ctx", "kind", "type_comment", "type_params", "returns", "annotation"}
_ASSIGNMENTS = (ast.Assign, ast.AnnAssign)


class Logic:
    """`text` is the definition as nested lists, where a number is a place in `uses`."""

    def __init__(self, module: Module, name: str) -> None:
        self.uses: list[Definition] = []
        self.libraries: dict[str, str] = {}
        self.annotated: list[Definition] = []
        """What annotations name. An argument's methods run, though no call names its class."""
        self.loads = [module.name]
        """The modules whose work on import may bear on it."""
        self._module, self._is_plug_in = module, top(module.name) != "emodsc"
        self._scopes: list[Scope] = []
        self._read: set[str] = set()
        self._texts: list[tuple[str, list[Any]]] = []
        statements = module.scope.defined.get(name, [])
        self.is_class = any(isinstance(each, ast.ClassDef) for each in statements)
        self.is_value = any(isinstance(each, _ASSIGNMENTS) for each in statements)
        if name == EVERYTHING:
            self.text = self._everything()
        elif name == ON_IMPORT:
            self.text = self._on_import()
        else:
            self.text = self._all(statements)

    def _everything(self) -> list[Any]:
        module = self._module
        names = sorted({*module.scope.defined, *module.scope.imports} - {"*"})
        found = [each for name in names for each in look_up(module, (name,))]
        starred = [name for name, _ in module.scope.imports.get("*", ())]
        for other in starred + submodules(module.name):
            found += resolve(other, (), module.name)
        return self._refer(found)

    def _on_import(self) -> list[Any]:
        module = self._module
        self._load([module.name.rpartition(".")[0], *module.scope.loads])
        acting = list(filter(self._acts, module.body))
        text = self._all(acting)
        if text or any(len(each) > 1 for each in module.scope.defined.values()):
            # The order of the statements now matters too.
            text = self._all(s for s in module.body if s in acting or isinstance(s, _ASSIGNMENTS))
        return text + templates(module.name)

    def _acts(self, statement: ast.stmt) -> bool:
        """Whether a module's statement may do more than bind a name."""
        if isinstance(statement, ast.If) and not statement.orelse:
            test = ast.unparse(statement.test).removeprefix("typing.")
            return test not in ("TYPE_CHECKING", "__name__ == '__main__'")
        if isinstance(statement, DEFINITIONS):
            called = statement.decorator_list
        elif isinstance(statement, _ASSIGNMENTS):
            nodes = list(ast.walk(statement))
            stored = (n for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store))
            if any(isinstance(node, ast.Attribute | ast.Subscript) for node in stored):
                return True
            called = [node for node in nodes if isinstance(node, ast.Call) and self._is_plug_in]
        else:
            return True
        return any(isinstance(t.home, Definition) for each in called for t in self._callee(each))

    def _load(self, modules: Iterable[str]) -> None:
        if self._is_plug_in:
            others = (each for each in modules if top(each) not in ("", "emodsc"))
            self.loads += [each for each in others if is_followed(each, self._module.name)]

    def _resolve(self, names: Dotted) -> list[Target]:
        for scope in reversed(self._scopes):
            if names[0] in scope.imports or names[0] in scope.defined:
                return [
                    target
                    for origin, attribute in scope.imports.get(names[0], ())
                    for target in resolve(origin, attribute + names[1:], self._module.name)
                ]
        return look_up(self._module, names)

    def _callee(self, node: ast.expr) -> list[Target]:
        names = _head(node)
        return self._resolve(names) if names else []

    def _refer(self, targets: Iterable[Target]) -> list[Any]:
        """Name no module of emodsc or of a plug-in, so that a definition can move."""
        text: list[Any] = []
        for home, attributes in targets:
            if isinstance(home, Definition):
                text.append([len(self.uses), *attributes])
                self.uses.append(home)
            elif top(home) == "emodsc":
                text.append(list(attributes))
            else:
                text.append(".".join([home, *attributes]))
                self.libraries |= library_versions(top(home))
        return text

    def _all(self, nodes: Iterable[Any]) -> list[Any]:
        return [text for node in nodes if (text := self._one(node)) is not None]

    def _one(self, node: Any) -> Any:
        """Return None for what has no effect."""
        if not isinstance(node, ast.AST):
            return self._all(node) if isinstance(node, list) else ascii(node)
        if names := _dotted(node):
            return self._name(names)
        match node:
            case ast.Constant():
                return ascii(node.value)
            case ast.Import() | ast.ImportFrom() | ast.Pass() | ast.Expr(ast.Constant()):
                return None
            case ast.Expr(value):
                return self._one(value)
            case ast.Call():
                return self._call(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                return self._function(node)
            case ast.ClassDef():
                return self._fields(node, body=self._members(node))
            case ast.AnnAssign(target, annotation, value):
                self._note(annotation)
                return value and self._one(ast.Assign([target], value))
            case ast.Assign([ast.Name(name)], value) if self._scopes and _is_text(value):
                if name in self._scopes[-1].defined and not self._side_effects([value]):
                    self._texts.append((name, later := [value]))
                    return later
            case ast.Assert(test):
                return ["Assert", self._one(test)]
            case ast.Raise(ast.Call() as call) if not _STORED_REASONS & {*_head(call)}:
                return ["Raise", self._call(_without_text(call), raised=True)]
            case ast.JoinedStr(values):
                return ["f", self._all(each for each in values if getattr(each, "value", 0) != "")]
        return self._fields(node)

    def _fields(self, node: ast.AST, **given: Any) -> list[Any]:
        text: list[Any] = [type(node).__name__]
        for name in node._fields:
            value = getattr(node, name, None)
            if name not in _IGNORED_FIELDS and value not in (None, []):
                text += [name, given[name] if name in given else self._one(value)]
        return text

    def _name(self, names: Dotted) -> Any:
        self._read.add(names[0])
        text = self._refer(self._resolve(names)) or ".".join(names)
        if self._is_plug_in and _REFLECTION.intersection(names):
            return [text, self._refer([Target(Definition(self._module.name, EVERYTHING), ())])]
        return text

    def _call(self, node: ast.Call, *, raised: bool = False) -> Any:
        names = _dotted(node.func) or ("",)
        callee, arguments = ".".join(names), [*node.args, *(each.value for each in node.keywords)]
        prints = callee == "print" and all(each.arg != "file" for each in node.keywords)
        advances = names[-2:] == ("progress", "advance") and not self._is_plug_in
        if prints or advances or _LOGGING.fullmatch(callee):
            return self._all(self._side_effects(arguments)) or None
        # Unless it is raised, a name such as MeanSquaredError may be no error.
        if _ERROR.fullmatch(callee) and (raised or callee in _SURE_ERRORS):
            return [self._one(node.func), self._all(self._side_effects(arguments))]
        if names[-1] in _LOADERS and arguments and isinstance(arguments[0], ast.Constant):
            return [self._fields(node), self._named(names[-1], str(arguments[0].value))]
        for home, attributes in self._resolve(names):
            if (home, attributes) == ("typing", ("cast",)):
                return self._one(arguments[-1])
            if (home, attributes) == ("pydantic", ("Field",)):
                kept = [each for each in node.keywords if each.arg != "description"]
                node = ast.Call(node.func, node.args, kept)
            elif isinstance(home, str) and re.fullmatch(r"emodsc.*\.(progress|workers)", home):
                node = _without_text(node)
        return self._fields(node)

    def _named(self, loader: str, path: str) -> list[Any]:
        """Refer to what a text such as `package.module:name` names."""
        if not re.fullmatch(r"\w[\w.-]*(:\w+)?", path):
            return []
        module, *names = path.split(":")
        if loader not in _DATA_LOADERS:
            return self._refer(resolve(module, tuple(names), self._module.name))
        # Only its files are used, such as weights, and not the libraries that it requires.
        if version := library_versions(top(module)).get(top(module)):
            self.libraries[top(module)] = version
        return []

    def _side_effects(self, arguments: list[ast.expr]) -> list[ast.AST]:
        """Return what a plug-in's message may do besides. Those of emodsc do nothing."""
        nodes = (node for each in arguments for node in ast.walk(each) if self._is_plug_in)
        return [
            node
            for node in nodes
            if isinstance(node, ast.NamedExpr)
            or (isinstance(node, ast.Call) and ast.unparse(node.func) not in _HARMLESS_CALLS)
        ]

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> list[Any]:
        given = node.args
        parameters = [*given.posonlyargs, *given.args, *given.kwonlyargs]
        parameters += filter(None, [given.vararg, given.kwarg])
        types = [*(each.annotation for each in parameters), getattr(node, "returns", None)]
        decorators = {name for each in getattr(node, "decorator_list", ()) for name in _head(each)}
        kept = self._all(types) if decorators & _READ_ANNOTATIONS else []
        for annotation in filter(None, types):
            self._note(annotation)
        if getattr(node, "name", "") in _REFLECTION:
            kept.append(self._name(("globals",)))
        body = node.body if isinstance(node.body, list) else [ast.Expr(node.body)]
        scope = Scope.of(body, self._module.package)
        scope.defined |= {each.arg: [] for each in parameters}
        self._load(scope.loads)
        outer_read, outer_texts, self._read, self._texts = self._read, self._texts, set(), []
        self._scopes.append(scope)
        text = self._all(body)
        # A text that only messages use is a message too.
        unused, reads_all = self._texts, self._read & {"locals", "vars", "eval", "exec"}
        while used := [each for each in unused if reads_all or each[0] in self._read]:
            unused = [each for each in unused if each not in used]
            for name, later in used:
                later[:] = ["text", name, self._one(later[0])]
        for _, later in unused:
            later.clear()
        self._scopes.pop()
        self._read, self._texts = outer_read | self._read, outer_texts
        return [*self._fields(node, body=[each for each in text if each]), kept]

    def _members(self, node: ast.ClassDef) -> list[Any]:
        """A field's type counts unless the class surely ignores it: pydantic converts by it."""
        makers = [t for each in node.bases + node.decorator_list for t in self._callee(each)]
        plain = {"torch", *sys.stdlib_module_names}
        ignored = all(isinstance(home, str) and top(home) in plain for home, _ in makers)
        # In a function, the body must not be taken for that function's own.
        self._scopes.append(Scope(imports=Scope.of(node.body, self._module.package).imports))
        text = []
        for each in node.body:
            if isinstance(each, ast.AnnAssign) and "ClassVar" not in _head(each.annotation):
                counts = not ignored or {"InitVar", "KW_ONLY"} & {*_head(each.annotation)}
                kind = self._all(_unquoted(each.annotation)) if counts else None
                text.append(["field", ast.unparse(each.target), kind])
            text += self._all([each])
        self._scopes.pop()
        return text

    def _note(self, annotation: ast.expr) -> None:
        waiting: list[ast.AST] = list(_unquoted(annotation))
        while waiting:
            if names := _dotted(node := waiting.pop()):
                homes = (target.home for target in self._resolve(names))
                self.annotated += [home for home in homes if isinstance(home, Definition)]
            else:
                waiting += ast.iter_child_nodes(node)


@traced
def logic_of(definition: Definition) -> Logic:
    module = read_module(definition.module)
    assert module is not None
    return Logic(module, definition.name)


def _dotted(node: ast.AST) -> Dotted:
    """Return the parts of `a.b.c`, and none for any other node."""
    if isinstance(node, ast.Attribute):
        return (*names, node.attr) if (names := _dotted(node.value)) else ()
    return (node.id,) if isinstance(node, ast.Name) else ()


def _head(node: ast.AST) -> Dotted:
    """Return the name that is called or indexed."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return _dotted(node)


def _unquoted(annotation: ast.expr) -> Iterator[ast.expr]:
    yield annotation
    for node in ast.walk(annotation):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            with suppress(SyntaxError, ValueError):
                yield ast.parse(node.value, mode="eval").body


def _is_text(node: ast.expr) -> bool:
    if isinstance(node, ast.IfExp):
        return _is_text(node.body) and _is_text(node.orelse)
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str)
    return isinstance(node, ast.JoinedStr)


def _without_text(call: ast.Call) -> ast.Call:
    return ast.Call(call.func, [each for each in call.args if not _is_text(each)], call.keywords)
