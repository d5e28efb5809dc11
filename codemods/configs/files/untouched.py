"""Finds the entries of a shadow that no edit touches, which need not be parsed and read again."""

import ast
import math
import re
from collections.abc import Sequence
from typing import Any

from ...engine.splice import Piece
from .document import Node, Pair
from .shadow import OPAQUE, Shadow, python_order

_INDIRECT = re.compile(rf"anchor_|{OPAQUE}\(|\*\*")
"""What is not read back as the very node that it was made from."""


class Untouched:
    """Hides each run of such entries behind `**_kept_0`, `**_kept_1` and so on."""

    def __init__(self, shadow: Shadow, edits: list[Piece]) -> None:
        self.stand_ins: list[Piece] = []
        self.runs: dict[str, Sequence[Pair]] = {}
        """The file's own entries, by the name that stands for them."""
        spans = [(start, end) for start, end, _ in edits]
        spans += (match.span() for match in _INDIRECT.finditer(shadow.text))
        self._ahead = [(math.inf, math.inf), *sorted(spans, reverse=True)]
        """The spans that the visit has not passed yet, the next one last."""
        self._line_starts = shadow.line_starts
        for node, statement in zip(
            shadow.variables.values(), shadow.nodes(ast.Assign), strict=True
        ):
            self._visit(node, statement.value)
        for node, shown in zip(shadow.document.roots, shadow.documents.elts, strict=True):
            self._visit(node, shown)

    def _visit(self, node: Node, shown: ast.expr) -> None:
        if type(shown) is ast.List:
            for item, element in zip(node.children, shown.elts, strict=True):
                self._visit(item, element)
        elif type(shown) is ast.Dict:
            self._visit_entries(python_order(node), shown)

    def _visit_entries(self, pairs: Sequence[Any], shown: Any) -> None:
        ahead, line, first = self._ahead, self._line_starts[shown.lineno - 1], 0

        def hide(stop: int) -> None:
            name = f"_kept_{len(self.runs)}"
            self.runs[name] = pairs[first:stop]
            start, end = shown.keys[first].col_offset, shown.values[stop - 1].end_col_offset
            self.stand_ins.append(Piece(line + start, line + end, f"**{name}"))

        for index, (key, value) in enumerate(zip(shown.keys, shown.values, strict=True)):
            while ahead[-1][1] < line + (key or value).col_offset:
                ahead.pop()
            # An edit right beside an entry counts, as it may add to it.
            if ahead[-1][0] <= line + value.end_col_offset:
                if first < index:
                    hide(index)
                self._visit(pairs[index][1], value)
                first = index + 1
        if first < len(pairs):
            hide(len(pairs))
