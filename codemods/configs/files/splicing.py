"""The smallest edits that make a data file hold other values. Every comment is kept."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...engine.splice import Piece
from ...index.caching import cached_property
from ...index.source import LINE_END
from .document import ALIAS, MAPPING, MERGE, SCALAR, Document, Node, Pair, Shape, merges
from .shadow import merged_into, python_order
from .spelling import block_lines, flow_lines, inline

_COLON = re.compile(r"[ \t]*:")


def meaning(node: Node) -> Any:
    """Equal for nodes that load as the same value."""
    if node.meaning is None:
        node.meaning = repr(node.value) if node.shape is SCALAR else _meaning(node)
    return node.meaning


def _meaning(node: Node) -> Any:
    if node.shape is MAPPING:
        found = {}
        for key, value in python_order(node):
            inner = meaning(value)
            if key is None and isinstance(inner, dict):
                found.update(inner)
            else:
                found[str(meaning(key or value))] = inner
        return found
    if node.shape is Shape.SEQUENCE:
        return list(map(meaning, node.children))
    return meaning(node.target) if node.shape is ALIAS else repr(node.value)


def _moves_up(value: Node, added: list[Pair]) -> bool:
    """Whether all of a mapping's entries come back one level up, as `custom_model_config`'s do."""
    is_block = value.shape is MAPPING and not value.flow and not value.anchor
    new = [(meaning(key), meaning(item)) for key, item in added]
    return is_block and all((meaning(key), meaning(item)) in new for key, item in value.pairs)


class Splicer:
    """`renamed` gives keys of the document their new names."""

    def __init__(self, document: Document, renamed: Mapping[Node, Any]) -> None:
        self._document = document
        self._renamed = renamed
        self._changed: dict[Node, tuple[dict[Any, Any], set[Any]]] = {}
        """By mapping: the new name of each old key that stays, and the keys that it gains."""

    def uncovers_merged_entry(self) -> bool:
        """Whether a key that beat one from `<<` ends up beside that one's successor."""
        roots = self._document.roots if "<<" in self._document.text else []
        nodes = (node for root in roots for node in root.walk())
        for mapping in (node for node in nodes if node.shape is MAPPING):
            names, gained = self._names(mapping)
            own = {key.value for key, _ in python_order(mapping) if key}
            for source in merged_into(mapping):
                their_names, their_gains = self._names(source)
                for key in own.intersection(k.value for k, _ in python_order(source) if k):
                    if key in their_names and their_names[key] != names.get(key):
                        return True
                    if key not in their_names and not their_gains <= {*names.values(), *gained}:
                        return True
        return False

    def _names(self, mapping: Node) -> tuple[dict[Any, Any], set[Any]]:
        return self._changed.get(mapping) or ({key: key for key in mapping.entries}, set())

    def pieces(
        self, old: Node, new: Node, key: Node | None = None, flow: bool = False
    ) -> list[Piece]:
        """`key` is the one that `old` stands under; `flow` tells the style around it."""
        if new.shape is ALIAS and new.target.was is old.target:
            if old.shape is ALIAS:
                return []
            new = new.target
        if meaning(old) == meaning(new):
            return []
        if old.shape is new.shape is MAPPING and (new.children or not old.children):
            return list(self._mapping(old, new))
        if old.shape is new.shape is Shape.SEQUENCE and len(old.children) == len(new.children):
            items = zip(old.children, new.children, strict=True)
            return [piece for pair in items for piece in self.pieces(*pair, flow=old.flow)]
        return self._replaced(old, new, key, flow)

    def _mapping(self, old: Node, new: Node) -> Iterator[Piece]:
        waiting: dict[str, list[Pair]] = {}
        for pair in new.pairs:
            waiting.setdefault(repr(pair[0].target.value), []).append(pair)
        merged = {pair[1].target.was: pair for pair in waiting.pop(repr("<<"), [])}
        removed: list[Pair] = []
        names: dict[Any, Any] = {}
        for key, value in old.pairs:
            if key.shape is MERGE and all(m.target in merged for m in merges(value)):
                for one in merges(value):
                    yield from self.pieces(one, merged.pop(one.target, (key, one))[1])
                continue
            name = self._renamed.get(key, key.target.value)
            if not waiting.get(repr(name)):
                removed.append((key, value))
                continue
            new_key, new_value = waiting[repr(name)].pop(0)
            names[key.target.value] = name
            if name != key.target.value:
                yield Piece(key.body, key.end, self._like(key, new_key, old.flow))
            if value is not new_value:
                yield from self.pieces(value, new_value, key, old.flow)
        left = {id(pair[0]) for pairs in [merged.values(), *waiting.values()] for pair in pairs}
        added = [pair for pair in new.pairs if id(pair[0]) in left]
        self._changed[old] = names, {key.value for key, _ in added}
        if removed or added:
            yield from (self._flow if old.flow else self._block)(old, removed, added)

    def _like(self, old: Node, new: Node, flow: bool) -> str:
        """A string keeps its quotation marks."""
        document = self._document
        text, mark = inline(new, document.is_json, flow), document.text[old.body : old.body + 1]
        return mark + text + mark if mark in ("'", '"') and text == new.value else text

    def _replaced(self, old: Node, new: Node, key: Node | None, flow: bool) -> list[Piece]:
        document = self._document
        colon = key and _COLON.match(document.text, key.end)
        in_place = old.body < old.end and (old.flow or not old.children or old.shape is ALIAS)
        opens_block = not flow and new.shape is MAPPING and new.children and not old.flow
        if not key or not colon or (in_place and not opens_block):
            start = old.body if old.aliased else old.start
            return self._keeping_comments(Piece(start, old.end, self._like(old, new, flow)))
        anchor = f" &{old.anchor}" if old.anchor else ""
        if opens_block:
            lines = ["", *block_lines(key, new, self._step)[1:]]
            text = self._joined(lines, self._margin(key))
        else:
            text = " " + inline(new, document.is_json, flow)
        return self._keeping_comments(Piece(colon.end(), max(old.end, colon.end()), anchor + text))

    def _block(self, old: Node, removed: list[Pair], added: list[Pair]) -> Iterator[Piece]:
        """New entries take the place of the first that goes, or else come last."""
        document, margin = self._document, self._margin(old.children[0])
        lifted = [pair for pair in removed if _moves_up(pair[1], added)]
        risen = {key.value for _, value in lifted for key, _ in value.pairs}
        fresh = (pair for pair in added if pair[0].value not in risen)
        lines = [line for pair in fresh for line in block_lines(*pair, self._step)]
        for key, value in removed:
            end = document.line_end(value.end)
            if (key, value) in lifted:
                yield Piece(key.start, end, self._joined(self._inner_lines(key, value), margin))
                continue
            lines = [*document.comments(key.start, end), *lines]
            if lines or not document.starts_line(key.start):
                yield Piece(key.start, end, self._joined(lines, margin))
            else:
                yield Piece(document.line_start(key.start), document.next_line(end), "")
            lines = []
        if lines:
            # After the line end, so that the last entry may itself lose its last lines.
            end = document.next_line(old.end)
            text = margin + self._joined(lines, margin)
            is_open = end == document.line_end(old.end)
            yield Piece(end, end, document.newline + text if is_open else text + document.newline)

    def _inner_lines(self, key: Node, value: Node) -> list[str]:
        """The text below a key, one level further out."""
        document, margin = self._document, self._margin(value.children[0])
        below = document.text[document.next_line(key.end) : document.line_end(value.end)]
        lines = (line.removeprefix(margin) for line in LINE_END.split(below))
        return [*document.comments(key.end, document.line_end(key.end)), *lines]

    def _flow(self, old: Node, removed: list[Pair], added: list[Pair]) -> Iterator[Piece]:
        document, pairs = self._document, old.pairs
        own_lines = bool(pairs) and document.starts_line(pairs[-1][0].start)
        margin = self._margin(pairs[-1][0]) if pairs else ""
        comma = "," + (document.newline + margin if own_lines else " ")
        items = []
        for key, value in added:
            lines = flow_lines(value, self._step, document.is_json)
            text = self._joined(lines, margin) if own_lines else inline(value, document.is_json)
            items.append(f"{self._like(pairs[-1][0] if pairs else old, key, True)}: {text}")
        kept = [pair for pair in pairs if pair not in removed]
        if not kept:
            start, end = (pairs[0][0].start, pairs[-1][1].end) if pairs else (old.end - 1,) * 2
            yield from self._keeping_comments(Piece(start, end, comma.join(items)))
            return
        for (key, value), (following, _) in zip(
            pairs, pairs[1 : pairs.index(kept[-1]) + 1], strict=False
        ):
            if (key, value) in removed:
                comments = document.comments(key.start, following.start)
                yield Piece(key.start, following.start, self._joined([*comments, ""], margin))
        tail = "".join(comma + item for item in items)
        yield from self._keeping_comments(Piece(kept[-1][1].end, pairs[-1][1].end, tail))

    def _keeping_comments(self, piece: Piece) -> list[Piece]:
        document = self._document
        at, margin = document.line_start(piece.start), document.indent_at(piece.start)
        comments = document.comments(piece.start, piece.end)
        return [*(Piece(at, at, margin + text + document.newline) for text in comments), piece]

    def _joined(self, lines: list[str], margin: str) -> str:
        return (self._document.newline + margin).join(lines)

    def _margin(self, key: Node) -> str:
        before = self._document.text[self._document.line_start(key.start) : key.start]
        return re.sub(r"\S", " ", before)

    @cached_property
    def _step(self) -> str:
        """The file's own step of indentation."""
        document = self._document
        for node in (node for root in document.roots for node in root.walk()):
            for key, value in node.pairs if node.shape is MAPPING else ():
                inner = value.children[0] if value.shape is MAPPING and value.children else None
                if inner and document.starts_line(inner.start):
                    return self._margin(inner)[len(document.indent_at(key.start)) :] or "  "
        return "  "
