"""Parses YAML or JSON into nodes that know their place in the text. No tag is ever constructed."""

import enum
import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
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


@dataclass(eq=False)
class Node:
    shape: Shape
    value: Any = None
    children: list["Node"] = field(default_factory=list)
    """A mapping's keys and values in turn, a sequence's items, or what an alias stands for."""
    anchor: str | None = None
    start: int = 0
    body: int = 0
    """Where it starts after its anchor and tag."""
    end: int = 0
    flow: bool = False
    aliased: bool = False
    size: int = 1
    was: "Node | None" = None
    """For the new value of an anchor: the node in the file."""
    meaning: Any = field(default=None, init=False)
    """Kept by `splicing.meaning`."""

    @property
    def pairs(self) -> list[tuple["Node", "Node"]]:
        return list(zip(self.children[::2], self.children[1::2], strict=True))

    @property
    def target(self) -> "Node":
        return self.children[0] if self.shape is Shape.ALIAS else self

    @cached_property
    def entries(self) -> dict[Any, "Node"]:
        """A mapping as a loader builds it, with merge keys applied; empty for anything else."""
        found: dict[Any, Node] = {}
        pairs = self.pairs if self.shape is Shape.MAPPING else []
        for merged in (
            m for key, value in pairs if key.shape is Shape.MERGE for m in merges(value)
        ):
            found.update(merged.target.entries)
        scalars = ((key.target, value) for key, value in pairs)
        found.update((key.value, v.target) for key, v in scalars if key.shape is Shape.SCALAR)
        return found

    def walk(self) -> Iterator["Node"]:
        """This node and all that is written inside it."""
        yield self
        for child in self.children if self.shape is not Shape.ALIAS else ():
            yield from child.walk()


def merges(value: Node) -> list[Node]:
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
        self._scalars: list[tuple[int, int]] = []
        self._parse()

    def comments(self, start: int, end: int) -> list[str]:
        found = []
        while match := _COMMENT.search(self.text, start, end):
            index = bisect_right(self._scalars, match.start(), key=lambda span: span[0]) - 1
            start = self._scalars[index][1] if index >= 0 else 0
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
            self._build(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            cause = getattr(error, "problem", None) or getattr(error, "reason", "not valid")
            raise Refused(cause, mark.index if mark else 0) from None

    def _build(self, events: Iterator[Any]) -> None:
        stack: list[tuple[Node, str | None]] = []
        anchors: dict[str, Node] = {}
        total = 0
        for event in events:
            kind, start, end = type(event).__name__, event.start_mark.index, event.end_mark.index
            if kind in ("MappingStartEvent", "SequenceStartEvent"):
                shape = Shape.MAPPING if kind == "MappingStartEvent" else Shape.SEQUENCE
                node = self._node(shape, event)
                node.flow = bool(event.flow_style)
                stack.append((node, event.tag))
                if len(stack) > MAX_DEPTH:
                    raise Refused(f"nested deeper than the limit of {MAX_DEPTH}", start)
                continue
            if kind in ("MappingEndEvent", "SequenceEndEvent"):
                node, tag = stack.pop()
                node.end = end if node.flow else node.children[-1].end
                node.size += sum(child.size for child in node.children)
                if tag not in _COLLECTION_TAGS:
                    node.shape, node.value = Shape.OPAQUE, self.text[node.body : node.end]
            elif kind == "ScalarEvent":
                node = self._scalar(event)
            elif kind == "AliasEvent":
                target = anchors.get(event.anchor)
                if target is None:
                    raise Refused("an alias has no anchor before it, or is inside it", start)
                target.aliased = True
                node = Node(Shape.ALIAS, None, [target], None, start, start, end, size=target.size)
            else:
                anchors.clear()
                continue
            total += node.size if node.shape is Shape.ALIAS else 1
            if total > MAX_VALUES:
                limit = f"the limit of {MAX_VALUES:,} values"
                raise Refused(f"with its aliases expanded it is past {limit}", start)
            if node.anchor:
                anchors[node.anchor] = node
            (stack[-1][0].children if stack else self.roots).append(node)

    def _node(self, shape: Shape, event: Any) -> Node:
        start = event.start_mark.index
        properties = (event.anchor or event.tag) and _PROPERTIES.match(self.text, start)
        body = properties.end() if properties else start
        return Node(shape, anchor=event.anchor, start=start, body=body)

    def _scalar(self, event: Any) -> Node:
        node = self._node(Shape.SCALAR, event)
        text = self.text[node.start : event.end_mark.index].rstrip()
        node.end = node.start + len(text)
        node.body = min(node.body, node.end)
        self._scalars.append((node.start, node.end))
        try:
            if self.is_json:
                node.value = json.loads(text)
            else:
                node.shape, node.value = _resolved(event.tag, event.value, event.implicit, text)
        except (ValueError, KeyError, IndexError):
            kind = "JSON" if self.is_json else "YAML"
            raise Refused(f"a value is not valid {kind}", node.start) from None
        return node


@lru_cache(maxsize=4096)
def _resolved(tag: str | None, value: str, implicit: Any, text: str) -> tuple[Shape, Any]:
    """As PyYAML reads it, since that is what RLlib projects load with: `yes` is true."""
    import yaml

    loader = _safe_loader()
    tag = tag or loader.resolve(yaml.ScalarNode, value, implicit)
    if tag == _CORE + "merge":
        return Shape.MERGE, "<<"
    if tag not in _SCALAR_TAGS or "${" in value:
        return Shape.OPAQUE, text
    return Shape.SCALAR, loader.yaml_constructors[tag](loader, yaml.ScalarNode(tag, value))


@cache
def _safe_loader() -> Any:
    import yaml

    return yaml.SafeLoader("")
