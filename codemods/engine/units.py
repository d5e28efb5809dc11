"""Joins things that must move together."""

from collections.abc import Hashable, Iterable


class Units:
    """A union-find over any hashable anchors."""

    def __init__(self) -> None:
        self._parent: dict[Hashable, Hashable] = {}

    def find(self, anchor: Hashable) -> Hashable:
        parents = self._parent
        while (above := parents.setdefault(anchor, anchor)) != anchor:
            parents[anchor] = parents.setdefault(above, above)
            anchor = above
        return anchor

    def join(self, anchors: Iterable[Hashable]) -> None:
        first = None
        for anchor in anchors:
            root = self.find(anchor)
            first = root if first is None else first
            self._parent[root] = first

    def anchors(self) -> list[Hashable]:
        return list(self._parent)
