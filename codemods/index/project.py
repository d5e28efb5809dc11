"""What a rule is given: the whole project, and the questions that it can ask about it."""

import ast
import copy
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, wraps
from itertools import chain
from pathlib import Path
from typing import Any, Literal, TypeVar

from ...templates import Templates
from .caching import cached_property
from .classes import Classes
from .files import Files
from .flow import Flow
from .imports import Imports
from .module import Module
from .names import Names
from .syntax import call_of, is_read, parent

Key = TypeVar("Key")
T = TypeVar("T")


@dataclass(frozen=True)
class Options:
    keep_old_stack: bool = False
    partial: bool = False
    action_columns: Literal["inputs", "all"] = "inputs"
    templates: Path | None = None
    select: tuple[str, ...] = ()
    """Codes or their prefixes; empty for all."""
    ignore: tuple[str, ...] = ()
    with_related: bool = False
    skip_nothing: bool = False
    """Search every Python file, whatever words it holds. Tests compare the results."""

    def enables(self, code: str) -> bool:
        return code.startswith(self.select or "") and not code.startswith(self.ignore)


class Project:
    """One version of the project's files. A search parses only the files that hold its words."""

    def __init__(self, files: Files, options: Options, templates: Templates) -> None:
        self.files = files
        self.options = options
        self.templates = templates
        self.imports = Imports(files)
        self.names = Names(files, self.imports)
        self.classes = Classes(self.names)
        self.flow = Flow(self.names, self.classes)
        self.facts: dict[object, Any] = {}

    def twin(self) -> "Project":
        """Shares the flow and each analysis with this project, until one of the two forgets."""
        other = copy.copy(self)
        other.ray_references = self.ray_references
        return other

    def forget(self) -> None:
        """Drops each analysis, and any flow that was connected. Files and names stay."""
        self.flow, self.facts = Flow(self.names, self.classes), {}

    def mentioning(self, *words: str, spelled: str = "") -> list[Module]:
        """A cheap filter only: the result must not depend on which files it leaves out."""
        return self.files.modules(self.files.candidates(*words, spelled=spelled))

    @cached_property
    def ray_modules(self) -> list[Module]:
        """The files that import Ray."""
        return [m for m in self.files.modules(self.files.holding("ray")) if "ray" in m.imports]

    def among_rays(self, *words: str) -> list[Module]:
        """Like `mentioning`, within the files that import Ray."""
        paths = self.files.candidates(*words)
        return [module for module in self.ray_modules if module.path in paths]

    def _search(self, table: str, words: tuple[str, ...], spelled: str = "") -> Iterator[Any]:
        for module in self.mentioning(*words, spelled=spelled):
            for word in words:
                yield from getattr(module, table).get(word, ())

    def attributes(self, *names: str) -> Iterator[ast.Attribute]:
        return self._search("attributes", names)

    def keywords(self, *names: str) -> Iterator[ast.keyword]:
        return self._search("keywords", names)

    def strings(self, *values: str) -> Iterator[ast.Constant]:
        """String literals that equal one of these single words."""
        return self._search("strings", values)

    def functions(self, *names: str) -> Iterator[ast.FunctionDef]:
        return self._search("functions", names, rf"def[\s\\]+({'|'.join(names)})\b")

    @cached_property
    def ray_references(self) -> dict[str, list[ast.expr]]:
        """Every name and attribute that stands for something of Ray's, by its last dotted part."""
        found: dict[str, list[ast.expr]] = {}
        queue: list[ast.AST] = []
        for module in self.ray_modules:
            # Re-exports are reached from where they are made, so no other import is followed.
            queue += module.imports.get("ray", ())
            for word, nodes in module.names.items() if module.stars else ():
                queue += filter(is_read, nodes) if self.names.may_be_starred(module, word) else ()
        seen: set[ast.AST] = set()
        for node in queue:
            if node in seen:
                continue
            seen.add(node)
            name = self.names.qualified(node)
            if not name or name.partition(".")[0] != "ray":
                continue
            outer = parent(node)
            if not isinstance(node, ast.expr) or not is_read(node):
                queue += () if isinstance(node, ast.Attribute) else self.names.references(node)
                continue
            found.setdefault(name.rpartition(".")[2], []).append(node)
            if isinstance(outer, ast.Attribute):
                queue.append(outer)
            elif isinstance(outer, ast.Assign):
                queue += (target for target in outer.targets if isinstance(target, ast.Name))
        return found

    def references(self, *patterns: str) -> list[ast.expr]:
        """Expressions that name something of Ray's, such as `ray.rllib.*ModelCatalog`.

        The part after a pattern's last `.` or `*` is a whole name.
        """
        known, matches = self.ray_references, self.names.matches
        names = (name for name in _last_names(patterns) if name in known)
        return [node for name in names for node in known[name] if matches(node, *patterns)]

    def calls_to(self, *patterns: str) -> list[ast.Call]:
        return list(filter(None, map(call_of, self.references(*patterns))))

    def subclasses_of(self, *patterns: str) -> list[ast.ClassDef]:
        """The project's classes below one of Ray's, in any file."""
        roots = (cls for cls in self._ray_subclasses if self.classes.inherits(cls, *patterns))
        return self.classes.descendants(*roots)

    @cached_property
    def _ray_subclasses(self) -> list[ast.ClassDef]:
        owners = map(parent, chain.from_iterable(self.ray_references.values()))
        return list(dict.fromkeys(owner for owner in owners if type(owner) is ast.ClassDef))


@cache
def _last_names(patterns: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys(re.split(r"[.*]", pattern)[-1] for pattern in patterns))


def fact(compute: Callable[[Project], T]) -> Callable[[Project], T]:
    """Computes an analysis once for each version of the project."""

    @wraps(compute)
    def cached(project: Project) -> T:
        if compute not in project.facts:
            project.facts[compute] = compute(project)
        return project.facts[compute]

    return cached


def remembered(ask: Callable[[Project, Key], T]) -> Callable[[Project, Key], T]:
    """Answers each question once for each version of the project."""

    @wraps(ask)
    def answer(project: Project, key: Key) -> T:
        known = project.facts.get(ask) or project.facts.setdefault(ask, {})
        if key not in known:
            known[key] = ask(project, key)
        return known[key]

    return answer
