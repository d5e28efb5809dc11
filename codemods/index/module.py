"""One parsed Python file, indexed in a single walk."""

import ast
import re
from collections.abc import Iterator
from itertools import chain, islice
from operator import attrgetter
from typing import Any, TypeVar

from .caching import cached_property
from .parsed import Parsed
from .walk import local_name, walk

N = TypeVar("N", bound=ast.AST)

_TYPE = re.compile(r"[\w.]+(?:\[| \| )[\w.,|\[\] ]+")
_END = attrgetter("end_lineno", "end_col_offset")


class Module(Parsed):
    """Every table lists its nodes in source order."""

    def __init__(self, path: str, text: str, tree: ast.Module | None = None) -> None:
        super().__init__(path, text, tree)
        self.names, self.attributes, self.strings, self._others = walk(self.tree, self)
        self._bind_outward()
        # Filled on demand by `scopes`.
        self.readers: dict[tuple[ast.AST | None, str], dict[ast.AST, list[ast.Name]]] = {}
        self.reaching: dict[ast.Name, list[ast.AST]] = {}

    def _bind_outward(self) -> None:
        """Moves each binding that is declared `global` or `nonlocal` to the scope that holds it."""
        for name, scopes in self.outward.items():
            for declaring in list[Any](scopes):
                scope: Any = declaring
                while scope in scopes and scope is not self.tree:
                    scope = self.tree if scopes[scope] is ast.Global else scope.scope
                if moved := declaring.binders.pop(name, None):
                    binders = [*scope.binders.get(name, ()), *moved]
                    scope.binders[name] = sorted(binders, key=_END)

    def nodes(self, kind: type[N]) -> list[N]:
        """Of any kind but names, attributes and strings, which have tables of their own."""
        return self._others.get(kind, [])

    def positioned(self) -> Iterator[Any]:
        """Every node that has a line, in no order."""
        others = (nodes for kind, nodes in self._others.items() if "lineno" in kind._attributes)
        tables = self.names.values(), self.attributes.values(), self.strings.values(), others
        return chain.from_iterable(chain(*tables))

    def _grouped(self, kind: type[N], field: str) -> dict[Any, list[N]]:
        found: dict[Any, list[N]] = {}
        for node in self.nodes(kind):
            found.setdefault(getattr(node, field), []).append(node)
        return found

    @cached_property
    def keywords(self) -> dict[str, list[ast.keyword]]:
        return self._grouped(ast.keyword, "arg")

    @cached_property
    def parameters(self) -> dict[str, list[ast.arg]]:
        return self._grouped(ast.arg, "arg")

    @cached_property
    def functions(self) -> dict[str, list[ast.FunctionDef]]:
        return self._grouped(ast.FunctionDef, "name")

    @cached_property
    def returns(self) -> dict[ast.AST, list[ast.Return]]:
        """By function."""
        return self._grouped(ast.Return, "scope")

    @cached_property
    def imports(self) -> dict[str, list[ast.alias]]:
        """By the first word of the imported name, which is empty for a relative import."""
        found: dict[str, list[ast.alias]] = {}
        for alias in list[Any](self.nodes(ast.alias)):
            outer = alias.parent
            source = (
                alias.name if type(outer) is ast.Import else "" if outer.level else outer.module
            )
            found.setdefault(source.partition(".")[0], []).append(alias)
        return found

    @cached_property
    def aliases(self) -> dict[str, list[ast.alias]]:
        """By the imported name."""
        return self._grouped(ast.alias, "name")

    @cached_property
    def quoted(self) -> dict[str, list[ast.Constant]]:
        """The strings that may stand for each variable, as in `__all__` or `"list[Name]"`."""
        found = dict(self.strings)
        for text in filter(_TYPE.fullmatch, self.strings):
            for word in set(re.findall(r"\w+", text)):
                found[word] = [*found.get(word, ()), *self.strings[text]]
        return found

    @cached_property
    def stars(self) -> list[ast.alias]:
        return self.aliases.get("*", [])

    @cached_property
    def outward(self) -> dict[str, dict[ast.AST, type]]:
        """By name: the scopes that declare it `Global` or `Nonlocal`."""
        found: dict[str, dict[ast.AST, type]] = {}
        for node in list[Any]((*self.nodes(ast.Global), *self.nodes(ast.Nonlocal))):
            for name in node.names:
                found.setdefault(name, {})[node.scope] = type(node)
        return found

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
        sample = [self.start(nodes[0]) for nodes in islice(self.strings.values(), 40)]
        marks = [self.text[at] for at in sample if self.text[at : at + 3] != '"""']
        return "'" if marks.count("'") > marks.count('"') else '"'
