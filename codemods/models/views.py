"""A family's view requirements, which become the `history` that a connector fills."""

import ast
from collections.abc import Iterator

from ..engine.edits import Change, block, code, remove, rename, replace
from ..index.flow import UNKNOWN
from ..index.syntax import argument, call_of, dict_items, is_read, parent, statement_of
from .family import Family
from .keys import is_store, key_of, keyed_use
from .memory import Memory
from .vocabulary import VIEW_REQUIREMENT

HISTORY = block("history_view", "History")
_VIEW_FIELDS = ("shift", "shift_arr", "space")
_KEYWORDS = {"data_col", "space", "shift", "used_for_compute_actions", "used_for_training"}


class Views:
    def __init__(self, family: Family) -> None:
        self._family = family
        self._project = family.project
        self.declared: dict[str, list[ast.Call]] = {}
        self.lookback: int | None = 1
        self.reads_own_view = False
        self.changes: list[tuple[ast.AST, Change]] = []
        self._space_stores: list[ast.stmt] = []
        """They only shaped the blank batch on which the old stack tried the model."""
        self.memory = Memory(family)
        self.changes += self.memory.changes
        for access in family.own_accesses.get("view_requirements", ()):
            if access not in self.memory.handled:
                self._access(access)
        for statement in self._space_stores:
            if self.reads_own_view:
                self._refuse(statement, "The model reads this space back. Keep it in an attribute.")
            self.changes.append((statement, remove(statement)))
        for access in family.accesses.get("inference_view_requirements", ()):
            self._refuse(access, "This name is from before Ray 1.2. Use `view_requirements`.")

    def _refuse(self, node: ast.AST, message: str) -> None:
        self._family.block("view_requirement", node, message)

    def _access(self, access: ast.Attribute) -> None:
        use, outer = keyed_use(self._project, access), parent(access)
        if use and use.key == "obs" and isinstance(use.node, ast.Subscript) and not is_store(use):
            match statement_of(access):
                case ast.Assign([ast.Attribute(view, "space")]) as store if view is use.node:
                    return self._space_stores.append(store)
            if getattr(parent(use.node), "attr", None) in _VIEW_FIELDS and is_read(
                parent(use.node)
            ):
                self.reads_own_view = True
                self.changes.append((access, replace(use.node, f"{code(access.value)}.obs_view")))
                return None
        entries = list(self._entries(access))
        if not entries or not all(key and value for key, value in entries):
            message = (
                "View requirements convert only as `self.view_requirements[KEY] = "
                "ViewRequirement(...)` with a fixed key. Write it so, or port it to a connector."
            )
            return self._refuse(access, message)
        if isinstance(outer, ast.Assign):
            # The connector reads `history`, which also holds what the old stack gave unasked.
            text = f"{code(access.value)}.history.update({code(outer.value)})"
            self.changes.append((access, replace(outer, text)))
        else:
            self.changes.append((access, rename(access, "history")))
        for key, value in entries:
            self._declare(key or "", value or access)
        return None

    def _entries(self, access: ast.Attribute) -> Iterator[tuple[str | None, ast.expr | None]]:
        use, outer = keyed_use(self._project, access), parent(access)
        if use and is_store(use):
            yield use.key, getattr(parent(use.node), "value", None)
            return
        update = call_of(outer) if getattr(outer, "attr", None) == "update" else None
        given = argument(update, 0) if update else None if is_read(access) else outer.value
        for key, value in (given and dict_items(given)) or ():
            yield key_of(self._project, key) if isinstance(key, ast.AST) else key, value

    def _declare(self, key: str, value: ast.expr) -> None:
        project, stored = self._project, value
        origins = project.flow.origins(value)
        if len(origins) == 1 and isinstance(origins[0], ast.Call):
            value = origins[0] if self._family.holds(origins[0]) else value
        if not (
            isinstance(value, ast.Call) and project.names.matches(value.func, VIEW_REQUIREMENT)
        ):
            return self._refuse(
                value, "This view requirement cannot be followed. Write it in place."
            )
        given = argument(value, 0, "data_col")
        source = key_of(project, given) if given else key
        shift_node = argument(value, 2, "shift")
        shifts = _shifts(project.flow.constant(shift_node)) if shift_node else [0]
        plain = len(value.args) <= 3 and all(k.arg in _KEYWORDS for k in value.keywords)
        is_state = key.startswith("state_in_") and source == key.replace("_in_", "_out_")
        is_default = (key == "obs" and shifts == [0]) or (is_state and shifts == [-1])
        if is_default and value is stored and isinstance(parent(value), ast.Assign):
            self.changes.append((value, remove(statement_of(value))))
            return None
        future = shifts and max(shifts) > (0 if source == "obs" else -1)
        if source not in ("obs", "actions", "rewards") or key == source or future or not plain:
            message = (
                f"The view `{key}` is not a window on past observations, actions or rewards under "
                "a name of its own. Port it to a ConnectorV2 on the env runner and the learner."
            )
            return self._refuse(value, message)
        self.declared.setdefault(key, []).append(value)
        known = shifts and self.lookback
        self.lookback = max(self.lookback or 1, -min(shifts or [0])) if known else None
        self.changes.append((value, replace(value.func, HISTORY)))
        for name, node in zip(("space", "shift"), value.args[1:], strict=False):
            self.changes.append((value, replace(node, f"{name}={code(node)}")))
        return None


def _shifts(shift: object) -> list[int] | None:
    if isinstance(shift, str):
        ends = shift.split(":")[:2]
        return [int(end) for end in ends] if all(e.lstrip("-").isdigit() for e in ends) else None
    if isinstance(shift, list | tuple):
        return list(shift) if all(isinstance(step, int) for step in shift) else None
    return [shift] if shift is not UNKNOWN and isinstance(shift, int) else None
