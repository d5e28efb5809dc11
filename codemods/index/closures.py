"""Remembers single steps through a graph that may have cycles, and all that they lead to."""

import ast
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Cycles:
    """Counts the times that a question led back to itself."""

    met = 0


class Steps(dict[ast.AST, list[ast.AST]]):
    """In a cycle, a node counts as leading nowhere."""

    def __init__(self, compute: Callable[[Any], list[ast.AST]], cycles: Cycles) -> None:
        self._compute, self._cycles = compute, cycles
        self._under_way: set[ast.AST] = set()

    def __missing__(self, node: ast.AST) -> list[ast.AST]:
        if node in self._under_way:
            self._cycles.met += 1
            return []
        self._under_way.add(node)
        found = self[node] = self._compute(node)
        self._under_way.remove(node)
        return found


class Answers(dict[Any, T], Generic[T]):
    """An answer that a cycle cut short is not kept."""

    def __init__(self, compute: Callable[[Any], T], cycles: Cycles) -> None:
        self._compute, self._cycles = compute, cycles

    def __missing__(self, question: Any) -> T:
        before = self._cycles.met
        found = self._compute(question)
        if self._cycles.met == before:
            self[question] = found
        return found
