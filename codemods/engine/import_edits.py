"""Keeps a file's imports in step with its edits: adds, moves and drops them."""

import ast
import sys
from bisect import bisect_right
from collections.abc import Iterator

from ..index import lexical
from ..index.imports import imported_name
from ..index.layout import LIBRARIES
from ..index.module import Module
from ..index.project import Project
from ..index.scopes import binders_in, fresh_name
from ..index.syntax import is_docstring, is_read, module_of, parent
from ..index.walk import local_name
from .edits import (
    Change,
    Edit,
    ImportMove,
    add_item,
    indented_as,
    insert_after,
    insert_before,
    remove,
    replace,
)
from .packages import blocks_path, import_spelling
from .splice import Piece

_USUAL_ALIASES = {"numpy": "np", "gymnasium": "gym"}


class ImportEditor:
    def __init__(
        self, project: Project, module: Module, moves: list[ImportMove], edits: list[Edit]
    ) -> None:
        self._project = project
        self._module = module
        self._moves = {move.alias: move for move in moves if move.target}
        self._droppable = {move.alias for move in moves}
        self._overwritten = [edit for edit in edits if "\0=" not in edit.text]
        self._spelled: dict[tuple[str, str], str] = {}
        self._wanted: dict[tuple[str, str, str], int] = {}
        """(module, name, local name) -> the offset of its first use."""
        self.blocks: dict[str, set[str]] = {}
        self.adds_own = False

    def spell(self, kind: str, detail: str, offset: int) -> str:
        """The local name for a placeholder; remembers the import if it is new."""
        if (kind, detail) not in self._spelled:
            self._spelled[kind, detail] = self._spell(kind, detail, offset)
        return self._spelled[kind, detail]

    def _spell(self, kind: str, detail: str, offset: int) -> str:
        project, module = self._project, self._module
        if kind == ".":
            source, _, name = detail.rpartition(".")
            return self._library_name(detail, offset) or self._add(source, name, offset)
        owner, _, name = detail.rpartition(":")
        path = blocks_path(project, module) if kind == "@" else owner
        if kind == "@":
            self.blocks.setdefault(path, set()).add(owner)
        if path == module.path:
            return name
        for alias in self._top_aliases(offset):
            found = project.names.resolve(alias) if alias.name == name else []
            if any(module_of(target).path == path for target in found):
                return local_name(alias)
        self.adds_own = True
        return self._add(import_spelling(project, module, path), name, offset)

    def _top_aliases(self, offset: int) -> Iterator[ast.alias]:
        for statement in self._module.tree.body:
            if self._module.start(statement) > offset:
                return
            if isinstance(statement, ast.Import | ast.ImportFrom):
                yield from statement.names

    def _library_name(self, qualified: str, offset: int) -> str | None:
        module, names = self._module, self._project.names
        last = qualified.rpartition(".")[2]
        for alias in self._top_aliases(offset):
            move = self._moves.get(alias)
            local = (move and move.local) or local_name(alias)
            if move:
                same = move.target == qualified
            else:
                # Ray offers most of its names at several places.
                known = imported_name(alias) if alias.asname or "." not in alias.name else local
                close = known.startswith("ray.rllib.") and qualified.startswith("ray.rllib.")
                same = known == qualified or (close and known.endswith(f".{last}"))
                same = same and (known == qualified or not self._is_vacated(alias))
                same = same and alias not in self._droppable
            if same and len(self._binders(local)) <= 1:
                return local
        binders = self._binders(last)
        if len(binders) == 1 and binders == binders_in(module.tree, last):
            if binders[0] not in self._droppable and names.qualified(binders[0]) == qualified:
                return last if module.start(binders[0]) < offset else None
        return None

    def _binders(self, name: str) -> list[ast.AST]:
        stores = (n for n in self._module.names.get(name, ()) if isinstance(n.ctx, ast.Store))
        declared = self._module.declarations.get(name, ())
        methods = [node for node in declared if isinstance(parent(node), ast.ClassDef)]
        # `import torch` and `import torch.nn` bind the same thing.
        plain = [
            n for n in declared if isinstance(parent(n), ast.Import) and not getattr(n, "asname", 0)
        ]
        return [*(node for node in declared if node not in (*methods, *plain[1:])), *stores]

    def _add(self, source: str, name: str, offset: int) -> str:
        local = name if source else _USUAL_ALIASES.get(name, name)
        taken = {key[2] for key in self._wanted if key[:2] != (source, name)}
        qualified = f"{source}.{name}".lstrip(".")
        for binder in self._binders(local):
            if isinstance(binder, ast.alias) and self._is_vacated(binder):
                self._droppable.add(binder)
            elif self._project.names.qualified(binder) != qualified:
                taken.add(local)
        local = fresh_name(local, taken)
        self._wanted.setdefault((source, name, local), offset)
        return local

    def _is_vacated(self, alias: ast.alias) -> bool:
        """Whether edits write over every use of an import, so that another may take its name."""
        module = self._module
        uses = self._project.names.references(alias)
        return alias not in self._moves and all(
            module_of(use) is module
            and any(e.start <= module.start(use) < e.end for e in self._overwritten)
            for use in uses
        )

    def changes(self, pieces: list[Piece], tidy: bool) -> Iterator[Change]:
        """`tidy` also drops imports of the old stack that were unused before."""
        unused = self._unused(pieces, tidy)
        changing = {*unused, *self._moves}
        # As isort has them: constants, classes, functions.
        additions = sorted(self._wanted, key=lambda w: (w[0], not w[1].isupper(), w[1]))
        for statement in (*self._module.nodes(ast.Import), *self._module.nodes(ast.ImportFrom)):
            if not changing.isdisjoint(statement.names):
                yield from self._rewritten(statement, unused)
        yield from self._added(additions, unused)

    def _unused(self, pieces: list[Piece], tidy: bool) -> set[ast.alias]:
        module, names = self._module, self._project.names
        starts = [piece.start for piece in pieces]
        written = set().union(*map(lexical.names, {piece.text for piece in pieces}))
        taken_over = {local for _, _, local in self._wanted}

        def edited(node: ast.AST) -> bool:
            index = bisect_right(starts, module.start(node)) - 1
            return index >= 0 and module.start(node) < pieces[index].end

        found = set()
        for alias in module.nodes(ast.alias):
            name, move = imported_name(alias), self._moves.get(alias)
            asked = alias in self._droppable and not move
            if alias.name == "*" or not (asked or name.partition(".")[0] in LIBRARIES):
                continue
            local = (move and move.local) or local_name(alias)
            if asked and local in taken_over and self._is_vacated(alias):
                found.add(alias)
                continue
            named = module.names.get(local_name(alias), ())
            if local in written or not all(map(edited, filter(is_read, named))):
                continue
            quoted = module.quoted.get(local, [])  # In an annotation, or in `__all__`.
            if quoted and (any(local in p.text for p in pieces) or not all(map(edited, quoted))):
                continue
            stale = (
                tidy and name.startswith("ray.rllib.") and not module.path.endswith("__init__.py")
            )
            exported = (n for n in names.references(alias) if module_of(n) is not module)
            if (asked or stale or quoted or any(map(is_read, named))) and not any(exported):
                found.add(alias)
        return found

    def _rewritten(
        self, statement: ast.Import | ast.ImportFrom, unused: set[ast.alias]
    ) -> Iterator[Change]:
        kept = [alias for alias in statement.names if alias not in unused]
        moved: dict[str, dict[ast.alias, str]] = {}
        for alias in kept:
            if move := self._moves.get(alias):
                target, local = move.target or "", move.local or local_name(alias)
                source, _, name = target.rpartition(".")
                if isinstance(statement, ast.Import) or not source:
                    whole = not alias.asname and target.partition(".")[0] == local
                    source, name, local = "", target, target if whole else local
                moved.setdefault(source, {})[alias] = (
                    name if name == local else f"{name} as {local}"
                )
        if not kept:
            yield remove(statement)
            return
        yield from (remove(alias) for alias in statement.names if alias in unused)
        here = getattr(statement, "module", None) or ""
        if isinstance(statement, ast.ImportFrom) and sum(map(len, moved.values())) == len(kept):
            if here not in moved and (other := next(filter(None, moved), None)):
                start = self._module.text.index(here, self._module.start(statement) + len("from"))
                yield Edit(start, start + len(here), other)
                here = other
            elif here not in moved:
                yield replace(statement, f"import {', '.join(moved[''].values())}")
                return
        for source, texts in moved.items():
            if source == here:
                yield from (replace(alias, text) for alias, text in texts.items())
            else:
                yield from map(remove, texts)
                yield insert_after(statement, _statement(source, list(texts.values())))

    def _added(
        self, additions: list[tuple[str, str, str]], unused: set[ast.alias]
    ) -> Iterator[Change]:
        by_source: dict[str, list[str]] = {}
        for source, name, local in additions:
            text = name if name == local else f"{name} as {local}"
            by_source.setdefault(source or f" {text}", []).append(text)
        if not by_source:
            return
        module, first_use = self._module, min(self._wanted.values())
        earlier = [s for s in module.tree.body if module.end(s) <= first_use]
        imports = [s for s in earlier if isinstance(s, ast.Import | ast.ImportFrom)]
        imports = [s for s in imports if module.starts_line(module.start(s))]
        for source, texts in by_source.items():
            source = "" if source.startswith(" ") else source
            line = _statement(source, texts)
            for statement in imports:
                spelled = imported_name(statement.names[0]).removesuffix(statement.names[0].name)
                stays = [a for a in statement.names if a not in unused and a not in self._moves]
                if source and spelled == f"{source}." and stays and stays[0].name != "*":
                    yield from (add_item(statement, text) for text in texts)
                    break
            else:
                yield self._placed(line, source or texts[0], imports, unused)

    def _placed(
        self,
        line: str,
        source: str,
        imports: list[ast.Import | ast.ImportFrom],
        unused: set[ast.alias],
    ) -> Edit:
        """Beside the imports of the same library, in their order; the project's own go last."""
        module, top = self._module, source.split()[0].partition(".")[0]

        def library(statement: ast.Import | ast.ImportFrom) -> str:
            return imported_name(statement.names[0]).partition(".")[0]

        kin = [statement for statement in imports if top in LIBRARIES and library(statement) == top]
        if top in sys.stdlib_module_names and imports:
            later = (
                s for s in imports if library(s) != "__future__" and not _sorts_before(s, line)
            )
            if (following := next(later, None)) is not None:
                alone = (
                    following is imports[0] and library(following) not in sys.stdlib_module_names
                )
                if alone or library(following) in sys.stdlib_module_names:
                    return _line_before(module, following, line + module.newline * alone)
                imports = kin = imports[: imports.index(following)]
        if not kin and top in LIBRARIES and line.startswith("import"):
            kin = [s for s in imports if library(s) in ("ray", "torch")][:1]
            if kin:
                return _line_before(module, kin[0], line)
        for statement in kin:
            if isinstance(statement, ast.ImportFrom):
                if line.startswith("import") or (statement.module or "") > source:
                    return _line_before(module, statement, line)
        if kin or imports:
            is_first_own = all(library(s) in LIBRARIES for s in imports) and top not in LIBRARIES
            last = (kin or imports)[-1]
            if unused.issuperset(last.names) and module.ends_line(module.end(last)):
                return _line_before(module, last, module.newline * is_first_own + line)
            return insert_after(last, "\n" * is_first_own + line)
        body = module.tree.body
        first = body[1] if len(body) > 1 and is_docstring(body[0]) else body[0]
        return insert_before(first, line)


def _sorts_before(statement: ast.Import | ast.ImportFrom, line: str) -> bool:
    """Among the standard library's imports, which come first."""
    is_standard = imported_name(statement.names[0]).partition(".")[0] in sys.stdlib_module_names
    text = ast.unparse(statement)
    return is_standard and (text.startswith("from"), text) < (line.startswith("from"), line)


def _line_before(module: Module, statement: ast.stmt, line: str) -> Edit:
    start = module.line_start(module.start(statement))
    lines = indented_as(start) + "\n" + line.replace(module.newline, "\n")
    return Edit(start, start, line + module.newline, True, statements=lines)


def _statement(source: str, names: list[str]) -> str:
    return f"from {source} import {', '.join(names)}" if source else f"import {', '.join(names)}"
