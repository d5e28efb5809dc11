"""Joins things that must move together."""

from collections.abc import Hashable, Iterable


class Units:
    """A union-find over any hashable anchors."""

    def __init__(self) -> None:
        self._parent: dict[Hashable, Hashable] = {}

    def find(self, anchor: Hashable) -> Hashable:
        parents = self._parent
        above = parents.setdefault(anchor, anchor)
        while (top := parents[above]) is not above:
            parents[anchor] = top
            anchor, above = above, top
        return above

    def join(self, anchors: Iterable[Hashable]) -> None:
        first = None
        for anchor in anchors:
            root = self.find(anchor)
            first = root if first is None else first
            self._parent[root] = first

    def anchors(self) -> list[Hashable]:
        return list(self._parent)
