"""Remembers single steps through a graph that may have cycles, and all that they lead to."""

import ast
from collections.abc import Callable

Nodes = list[ast.AST]
Compute = Callable[[ast.AST], Nodes]

_UNDER_WAY: Nodes = []


class Closures:
    def __init__(self) -> None:
        self._known: dict[tuple[Compute, ast.AST], Nodes] = {}
        self._cycles_met = 0

    def step(self, known: dict[ast.AST, Nodes], compute: Compute, node: ast.AST) -> Nodes:
        """In a cycle, the node counts as leading nowhere."""
        found = known.get(node)
        if found is None:
            known[node] = _UNDER_WAY
            found = known[node] = compute(node)
        elif found is _UNDER_WAY:
            self._cycles_met += 1
            return []
        return found

    def get(self, compute: Compute, node: ast.AST) -> Nodes:
        """A list of the caller's own. An answer that a cycle cut short is not kept."""
        found = self._known.get((compute, node))
        if found is None:
            before = self._cycles_met
            found = compute(node)
            if self._cycles_met == before:
                self._known[compute, node] = found
        return list(found)
