"""Parses YAML or JSON into nodes that know their place in the text. No tag is ever constructed."""

import enum
import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from ...index.files import MAX_CHARACTERS
from ...index.source import Source

MAX_VALUES = 100_000
"""In one file, with every alias expanded."""
MAX_DEPTH = 50

_CORE = "tag:yaml.org,2002:"
_SCALAR_TAGS = {_CORE + name for name in ("str", "int", "float", "bool", "null")}
_COLLECTION_TAGS = {None, *(_CORE + name for name in ("map", "seq", "python/tuple"))}
_UNDECODED = re.compile("[\ud800-\udfff]")
_JSON_ONLY = re.compile(r"\\.|[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_PROPERTIES = re.compile(r"(?:[&!][^\s,\]}]*[ \t]*)*")
_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*")


class Shape(enum.Enum):
    SCALAR = enum.auto()
    MAPPING = enum.auto()
    SEQUENCE = enum.auto()
    ALIAS = enum.auto()
    MERGE = enum.auto()
    """The key `<<`."""
    OPAQUE = enum.auto()
    """Only the user's loader knows the value, as with `!include`. `value` is its text."""


SCALAR, MAPPING, SEQUENCE = Shape.SCALAR, Shape.MAPPING, Shape.SEQUENCE
ALIAS, MERGE = Shape.ALIAS, Shape.MERGE
"""For the loops over every node: up to Python 3.11 an enum's member is slow to look up."""
_OPENING = {"MappingStartEvent": MAPPING, "SequenceStartEvent": SEQUENCE}


@dataclass(eq=False, slots=True)
class Node:
    shape: Shape
    value: Any = None
    children: Sequence["Node"] = ()
    """A mapping's keys and values in turn, a sequence's items, or what an alias stands for."""
    anchor: str | None = None
    start: int = 0
    body: int = 0
    """Where it starts after its anchor and tag."""
    end: int = 0
    flow: bool = False
    aliased: bool = False
    was: "Node | None" = None
    """For the new value of an anchor: the node in the file."""
    meaning: Any = None
    """Kept by `splicing.meaning`."""
    _entries: "dict[Any, Node] | None" = None

    @property
    def pairs(self) -> list["Pair"]:
        in_turn = iter(self.children)
        return [*zip(in_turn, in_turn)]  # noqa: B905 (`strict` doubles the time)

    @property
    def target(self) -> "Node":
        return self.children[0] if self.shape is ALIAS else self

    @property
    def entries(self) -> dict[Any, "Node"]:
        """A mapping as a loader builds it, with merge keys applied; empty for anything else."""
        if self._entries is None:
            own: dict[Any, Node] = {}
            merged: dict[Any, Node] = {}
            for key, value in self.pairs if self.shape is MAPPING else ():
                if key.shape is SCALAR and value.shape is not ALIAS:
                    own[key.value] = value
                elif key.shape is MERGE:
                    for one in merges(value):
                        merged.update(one.target.entries)
                elif key.target.shape is SCALAR:
                    own[key.target.value] = value.target
            self._entries = merged | own
        return self._entries

    def walk(self) -> Iterator["Node"]:
        """This node and all that is written inside it."""
        yield self
        for child in self.children if self.shape is not ALIAS else ():
            yield from child.walk()


Pair = tuple[Node, Node]


def merges(value: Node) -> Sequence[Node]:
    """What a merge key brings in, the weakest first."""
    return value.children[::-1] if value.shape is Shape.SEQUENCE else [value]


class Refused(Exception):
    """The file does not parse, or is past a limit."""

    def __init__(self, message: str, offset: int = 0) -> None:
        super().__init__(message)
        self.offset = offset


class Document(Source):
    """Raises `Refused`."""

    def __init__(self, path: str, text: str) -> None:
        super().__init__(path, text)
        if len(text) > MAX_CHARACTERS:
            raise Refused(f"longer than the limit of {MAX_CHARACTERS:,} characters")
        self.is_json = path.endswith(".json")
        self.roots: list[Node] = []
        self.aliased: list[Node] = []
        """The nodes with an anchor that is used."""
        self._scalars: list[Node] = []
        self._parse()

    def comments(self, start: int, end: int) -> list[str]:
        found = []
        while match := _COMMENT.search(self.text, start, end):
            index = bisect_right(self._scalars, match.start(), key=lambda node: node.start) - 1
            start = self._scalars[index].end if index >= 0 else 0
            if start <= match.start():
                found.append(match.group())
                start = match.end()
        return found

    def _parse(self) -> None:
        import yaml

        # JSON is YAML but for tabs and escapes. The stand-ins keep every offset.
        if self.is_json:
            text = _JSON_ONLY.sub(lambda m: "_" * len(m.group()), self.text).replace("\t", " ")
        else:
            text = _UNDECODED.sub("_", self.text)
        try:
            self._build(iter(getattr(yaml, "CSafeLoader", yaml.SafeLoader)(text).get_event, None))
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            cause = getattr(error, "problem", None) or getattr(error, "reason", "not valid")
            raise Refused(cause, mark.index if mark else 0) from None

    def _build(self, events: Iterator[Any]) -> None:
        # Each open collection, with its tag, its siblings and the count of values before it.
        stack: list[tuple[Node, str | None, list[Node], int]] = []
        anchors: dict[str, tuple[Node, int]] = {}
        siblings, total = self.roots, 0
        for event in events:
            kind, before = type(event).__name__, total
            if kind == "ScalarEvent":
                node, total = self._scalar(event), total + 1
            elif kind in _OPENING:
                start = event.start_mark.index
                node = Node(_OPENING[kind], None, [], event.anchor, start, self._body(event, start))
                node.flow = bool(event.flow_style)
                stack.append((node, event.tag, siblings, total))
                if len(stack) > MAX_DEPTH:
                    raise Refused(f"nested deeper than the limit of {MAX_DEPTH}", start)
                siblings = []
                continue
            elif kind in ("MappingEndEvent", "SequenceEndEvent"):
                node, tag, outer, before = stack.pop()
                node.end = event.end_mark.index if node.flow else siblings[-1].end
                node.children, siblings, total = siblings, outer, total + 1
                if tag not in _COLLECTION_TAGS:
                    node.shape, node.value = Shape.OPAQUE, self.text[node.body : node.end]
            elif kind == "AliasEvent":
                node = self._alias(event, anchors)
                total += anchors[event.anchor][1]
            else:
                anchors.clear()
                continue
            if total > MAX_VALUES:
                limit = f"the limit of {MAX_VALUES:,} values"
                raise Refused(f"with its aliases expanded it is past {limit}", node.start)
            if node.anchor:
                anchors[node.anchor] = node, total - before
            siblings.append(node)

    def _alias(self, event: Any, anchors: dict[str, tuple[Node, int]]) -> Node:
        start = event.start_mark.index
        if event.anchor not in anchors:
            raise Refused("an alias has no anchor before it, or is inside it", start)
        target = anchors[event.anchor][0]
        self.aliased += [] if target.aliased else [target]
        target.aliased = True
        return Node(ALIAS, None, [target], None, start, start, event.end_mark.index)

    def _body(self, event: Any, start: int) -> int:
        properties = (event.anchor or event.tag) and _PROPERTIES.match(self.text, start)
        return properties.end() if properties else start

    def _scalar(self, event: Any) -> Node:
        start = event.start_mark.index
        text = self.text[start : event.end_mark.index].rstrip()
        end, tag, anchor = start + len(text), event.tag, event.anchor
        try:
            if self.is_json:
                shape, value = SCALAR, _json_scalar(text)
            else:
                shape, value = _resolved(tag, event.value, event.implicit, text)
        except (ValueError, KeyError, IndexError):
            kind = "JSON" if self.is_json else "YAML"
            raise Refused(f"a value is not valid {kind}", start) from None
        body = min(self._body(event, start), end) if anchor or tag else start
        self._scalars.append(node := Node(shape, value, (), anchor, start, body, end))
        return node


_json_scalar = lru_cache(maxsize=4096)(json.loads)


@lru_cache(maxsize=4096)
def _resolved(tag: str | None, value: str, implicit: Any, text: str) -> tuple[Shape, Any]:
    """As PyYAML reads it, since that is what RLlib projects load with: `yes` is true."""
    import yaml

    loader = _safe_loader()
    tag = tag or loader.resolve(yaml.ScalarNode, value, implicit)
    if tag == _CORE + "merge":
        return MERGE, "<<"
    if tag not in _SCALAR_TAGS or "${" in value:
        return Shape.OPAQUE, text
    return SCALAR, loader.yaml_constructors[tag](loader, yaml.ScalarNode(tag, value))


@cache
def _safe_loader() -> Any:
    import yaml

    return yaml.SafeLoader("")
