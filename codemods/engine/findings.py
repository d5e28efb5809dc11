"""What rules report, and how rules are declared."""

import ast
import enum
import importlib
import inspect
import pkgutil
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cache

from ..index.caching import cached_property
from ..index.project import Project
from ..index.source import Place
from ..index.syntax import module_of
from .edits import Change


class Kind(str, enum.Enum):
    AUTOMATIC = "automatic"
    MANUAL = "manual"
    NOTE = "note"


class Stage(enum.IntEnum):
    ONE = 1
    """Makes the code run on today's Ray, still on the old stack."""
    TWO = 2
    """Moves it to the new stack. These rules see the text that stage one produced."""


Where = ast.AST | Place
Changes = Iterable[Change] | Callable[[], Iterable[Change]]


def place_of(where: Where) -> Place:
    if isinstance(where, Place):
        return where.source.home(where.offset)
    module = module_of(where)
    return module.home(module.start(where) if hasattr(where, "lineno") else 0)


@dataclass(eq=False)
class Finding:
    kind: Kind
    where: Where
    message: str
    unit: tuple[Hashable, ...] = ()
    changes: Changes = ()
    pins: bool = False
    on_old_stack: bool = False
    gap: ast.AST | None = None
    code: str = ""
    follows: tuple[Hashable, ...] = ()
    """Anchors that a finding without a unit waits for, without joining or blocking them."""
    if_mixed: list[Change] | None = None
    """The changes that suit both stacks, for when only some of `follows` move."""

    @cached_property
    def place(self) -> Place:
        return place_of(self.where)

    @property
    def path(self) -> str:
        return self.place.source.path


@dataclass(eq=False)
class Link:
    """Makes anchors part of one unit, without reporting anything."""

    unit: tuple[Hashable, ...]


def automatic(
    where: Where, message: str, changes: Changes, unit: Iterable[Hashable] = ()
) -> Finding:
    """A rewrite within the file of `where`. Pass a function to put off work that `check` can skip.

    `unit` holds anchors (class and config nodes). Findings that share one move or stay together.
    """
    kept = changes if callable(changes) else list(changes)
    return Finding(Kind.AUTOMATIC, where, message, tuple(unit), kept)


def pin(where: Where, message: str, changes: Changes, unit: Iterable[Hashable]) -> Finding:
    """A stage-two rule's rewrite that is made only if its unit stays on the old stack."""
    finding = automatic(where, message, changes, unit)
    finding.pins = True
    return finding


def manual(
    where: Where,
    message: str,
    unit: Iterable[Hashable] = (),
    *,
    on_old_stack: bool = False,
    gap: ast.AST | None = None,
) -> Finding:
    """Work for a person: the reason, then what to do. In stage two it blocks `unit`.

    `on_old_stack` marks a stage-two finding that `--keep-old-stack` reports as well. `--partial`
    puts a `raise` before the statement of `gap`, which defaults to `where`.
    """
    if gap is None and isinstance(where, ast.AST):
        gap = where
    return Finding(Kind.MANUAL, where, message, tuple(unit), on_old_stack=on_old_stack, gap=gap)


def note(where: Where, message: str, unit: Iterable[Hashable] = ()) -> Finding:
    """An unavoidable difference between the stacks, shown if its unit moves."""
    return Finding(Kind.NOTE, where, message, tuple(unit))


def changes_of(findings: Iterable[Finding]) -> list[Change]:
    lists = (f.changes() if callable(f.changes) else f.changes for f in findings)
    return [change for changes in lists for change in changes]


def link(*anchors: Hashable) -> Link:
    return Link(anchors)


Check = Callable[[Project], Iterable[Finding | Link]]


@dataclass(frozen=True)
class Rule:
    code: str
    stage: Stage
    check: Check
    before: str
    after: str

    @property
    def name(self) -> str:
        return self.check.__name__.replace("_", "-")

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.check) or "").partition("\n\n")[0].replace("\n", " ")

    @property
    def reason(self) -> str:
        return (inspect.getdoc(self.check) or "").partition("\n\n")[2]


_RULES: dict[str, Rule] = {}


def rule(code: str, stage: Stage, *, before: str, after: str) -> Callable[[Check], Check]:
    """Declares a rule. Its docstring, a summary and then the reason, is its documentation."""

    def register(check: Check) -> Check:
        if code in _RULES:
            raise ValueError(f"{code} is taken by {_RULES[code].name}")
        _RULES[code] = Rule(code, stage, check, inspect.cleandoc(before), inspect.cleandoc(after))
        return check

    return register


@cache
def all_rules() -> dict[str, Rule]:
    """Every rule below `codemods/rules`, by code."""
    package = importlib.import_module("..rules", __package__)
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(found.name)
    return dict(sorted(_RULES.items()))
