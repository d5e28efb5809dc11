"""One parsed Python file, indexed in a single walk."""

import ast
import contextlib
import symtable
import sys
import warnings
from collections import defaultdict
from functools import cached_property
from operator import attrgetter
from typing import Any, TypeVar

from .source import Source

N = TypeVar("N", bound=ast.AST)

_LEAF_FIELDS = {"ctx", "op", "ops", "id", "attr", "arg", "name", "asname", "module", "level"}
_LEAF_FIELDS |= {"kind", "type_comment", "type_ignores", "is_async", "simple", "conversion"}
_LEAF_FIELDS |= {"str", "is_lazy"}
# These have a field with strings, None or a plain value among the nodes.
_MIXED = {ast.Dict, ast.arguments, ast.MatchClass, ast.MatchMapping, ast.MatchSingleton}
_FIELDS: dict[type, tuple[str, ...]] = {ast.Constant: (), ast.Global: (), ast.Nonlocal: ()}


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Odd escapes in the user's strings are not our business.
        if sys.version_info < (3, 11) and len(text) > 20_000:
            # There, `ast.parse` crashes the process on a very long chain; this raises an error.
            with contextlib.suppress(SyntaxError):
                symtable.symtable(text, "", "exec")
        return ast.parse(text)


def compile_error(text: str) -> str | None:
    """Nothing is run. A notebook may `await` at its top level."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(text, "the result", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return str(error) or "nested too deeply"
    return None


def children(node: ast.AST) -> list[Any]:
    """Like `ast.iter_child_nodes`, but faster, and without contexts and operators."""
    kind = type(node)
    fields = _FIELDS.get(kind)
    if fields is None:
        fields = _FIELDS[kind] = tuple(f for f in kind._fields if f not in _LEAF_FIELDS)
    found = []
    for field in fields:
        value = getattr(node, field)
        if type(value) is list:
            found += value
        elif value is not None:
            found.append(value)
    return [n for n in found if isinstance(n, ast.AST)] if kind in _MIXED else found


class Module(Source):
    """Raises what `ast.parse` raises. Every table lists its nodes in source order."""

    def __init__(self, path: str, text: str) -> None:
        super().__init__(path, text)
        self.tree = parse(text)
        self._ascii = text.isascii()
        self._by_type: dict[type, list[Any]] = defaultdict(list)
        # By name, filled on demand by `scopes`: scope -> binders, and binder -> reads.
        self.scoped_binders: dict[str, dict[ast.AST, list[ast.AST]]] = {}
        self.readers: dict[str, dict[ast.AST, list[ast.Name]]] = {}
        root: Any = self.tree
        root.parent = None
        stack, by_type = [root], self._by_type
        while stack:
            node = stack.pop()
            node.home, kind = self, type(node)
            by_type[kind].append(node)
            if kind is ast.Attribute:  # Common enough to be spared the general way.
                node.value.parent = node
                stack.append(node.value)
            elif kind is not ast.Name and kind is not ast.Constant:
                below = children(node)
                for child in below:
                    child.parent = node
                stack += below[::-1]

    def nodes(self, kind: type[N]) -> list[N]:
        return self._by_type.get(kind, [])

    def _grouped(self, kind: type[N], field: str) -> dict[str, list[N]]:
        groups: dict[str, list[N]] = {}
        nodes = self.nodes(kind)
        for key, node in zip(map(attrgetter(field), nodes), nodes, strict=True):
            if key in groups:
                groups[key].append(node)
            elif type(key) is str:
                groups[key] = [node]
        return groups

    @cached_property
    def names(self) -> dict[str, list[ast.Name]]:
        return self._grouped(ast.Name, "id")

    @cached_property
    def attributes(self) -> dict[str, list[ast.Attribute]]:
        return self._grouped(ast.Attribute, "attr")

    @cached_property
    def strings(self) -> dict[str, list[ast.Constant]]:
        return self._grouped(ast.Constant, "value")

    @cached_property
    def keywords(self) -> dict[str, list[ast.keyword]]:
        return self._grouped(ast.keyword, "arg")

    @cached_property
    def functions(self) -> dict[str, list[ast.FunctionDef]]:
        return self._grouped(ast.FunctionDef, "name")

    @cached_property
    def declarations(self) -> dict[str, list[ast.AST]]:
        """What binds each name, other than as the target of an assignment."""
        found: dict[str, list[ast.AST]] = {}
        for kind in ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler:
            for node in self.nodes(kind):
                found.setdefault(node.name or "", []).append(node)
        for parameter in self.nodes(ast.arg):
            found.setdefault(parameter.arg, []).append(parameter)
        for alias in self.nodes(ast.alias):
            found.setdefault(local_name(alias), []).append(alias)
        return found

    @cached_property
    def quote(self) -> str:
        """The quotation mark that the file prefers."""
        sample = [
            self.start(node) for nodes in list(self.strings.values())[:40] for node in nodes[:1]
        ]
        marks = [self.text[at] for at in sample if self.text[at : at + 3] != '"""']
        return "'" if marks.count("'") > marks.count('"') else '"'

    def _offset(self, line: int, column: int) -> int:
        start = self.line_starts[line - 1]
        if self._ascii:
            return start + column
        # ast counts columns in UTF-8 bytes.
        return start + len(
            self.text[start : start + column].encode()[:column].decode(errors="ignore")
        )

    def start(self, node: Any) -> int:
        """A decorated definition starts at its `def` or `class`."""
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Any) -> int:
        return self._offset(node.end_lineno, node.end_col_offset)

    def span(self, node: ast.AST) -> tuple[int, int]:
        """A decorated definition starts at its first `@`."""
        start, end = self.start(node), self.end(node)
        if decorators := getattr(node, "decorator_list", None):
            start = self.text.rindex("@", 0, self.start(decorators[0]))
        return start, end

    def source(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.text[start:end]


def local_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]
