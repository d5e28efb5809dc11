"""What tracing finds out about one config, or about one dict inside it."""

import ast
import enum
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from itertools import chain
from operator import attrgetter

from ..index.caching import cached_property
from .keys import canonical


class Form(enum.Enum):
    ITEM = "{'key': value}"
    KEYWORD = "dict(key=value)"
    ARGUMENT = "config.training(key=value)"
    STORE = "config['key'] = value, or config.key = value"
    DEFAULT = "config.setdefault('key', value)"


@dataclass(slots=True)
class Entry:
    """One place where a key gets a value."""

    key: str | None
    """As spelled; None if only the running code tells."""
    name: ast.AST
    """The key's node, keyword or attribute; the value itself for a positional argument."""
    value: ast.expr
    holder: ast.expr
    """The dict, the call, or the target of the assignment."""
    form: Form
    builder: ast.Call | None = None
    """The builder call that receives it, directly or through `**`."""
    on_object: bool = False
    """Assigned to a config object, which translates no key."""

    setting: str | None = field(init=False, compare=False)
    """The key under today's name."""

    def __post_init__(self) -> None:
        self.setting = self.key and canonical(self.key)

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def is_unpacked(self) -> bool:
        """Whether it reaches a builder through `**`."""
        return self.builder is not None and self.form is not Form.ARGUMENT

    @property
    def method(self) -> str | None:
        return getattr(self.builder.func, "attr", None) if self.builder else None


@dataclass(frozen=True)
class Read:
    """`config[key]`, `config.key`, `.get(key)`, `.pop(key)`, `key in config` or `del`."""

    key: str
    name: ast.AST
    node: ast.expr
    receiver: ast.expr
    on_object: bool = False

    @property
    def setting(self) -> str:
        return canonical(self.key)


@dataclass(eq=False)
class Settings:
    """Everything that any branch or caller can put into the value, in no particular order."""

    entries: list[Entry] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    bases: list[ast.expr] = field(default_factory=list)
    """Where it is first made: a dict, a call of a config class, one of Ray's default dicts."""
    parts: list[ast.expr] = field(default_factory=list)
    """Dicts that are merged into it."""
    overlays: list[ast.expr] = field(default_factory=list)
    """The expressions through which they are merged: `x` of `update(x)`, `**x` or `a | x`."""
    calls: list[ast.Call] = field(default_factory=list)
    """The builder calls on it."""
    opaque: list[ast.AST] = field(default_factory=list)
    """Origins whose keys the code does not show."""
    absent: list[ast.AST] = field(default_factory=list)
    """Where it is None."""
    searched: list[ast.AST] = field(default_factory=list)
    """Tune search spaces that choose among whole values."""
    forks: list[ast.AST] = field(default_factory=list)
    """Copies and launches, which a later change does not reach."""
    nodes: list[ast.AST] = field(default_factory=list)
    """Every expression, target and parameter that can hold it."""

    @cached_property
    def _held(self) -> set[ast.AST]:
        return set(self.nodes)

    @cached_property
    def _set(self) -> set[str | None]:
        return {entry.setting for entry in self.entries}

    def holds(self, node: ast.AST) -> bool:
        """For use once tracing has finished."""
        return node in self._held

    def find(self, *settings: str) -> list[Entry]:
        """For use once tracing has finished."""
        if self._set.isdisjoint(settings):
            return []
        return [entry for entry in self.entries if entry.setting in settings]

    def reads_of(self, *settings: str) -> list[Read]:
        return [read for read in self.reads if read.setting in settings]

    @property
    def unseen(self) -> list[ast.AST]:
        """The places that may bring any key."""
        return [*self.opaque, *(entry.holder for entry in self.entries if entry.key is None)]

    @cached_property
    def complete(self) -> bool:
        """For use once tracing has finished."""
        return not self.opaque and all(entry.key is not None for entry in self.entries)


_LISTS = attrgetter(*(part.name for part in fields(Settings)))


def merged(many: Iterable[Settings]) -> Settings:
    parts = zip(*map(_LISTS, many), strict=True)
    return Settings(*[[*dict.fromkeys(chain(*lists))] if any(lists) else [] for lists in parts])
