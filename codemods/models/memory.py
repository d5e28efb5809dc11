"""States that are windows on a model's own past outputs, as in attention networks."""

import ast
import re

from ..engine.edits import Change, block, code, remove, rename, replace
from ..index.flow import UNKNOWN
from ..index.syntax import argument, call_of, is_read, parent, statement_of, text_of
from .family import Family
from .vocabulary import GTRXL, MEMORY_VIEWS, VIEW_REQUIREMENT, fits

_STATE = re.compile(r"state_(in|out)_(\d+|\{0?\})")
_WINDOW = re.compile(r"(-\d+|-?\{0?\}):-1")
_WINDOW_KEYWORDS = {"data_col", "space", "shift", "batch_repeat_value"}


class Memory:
    """Moves those view requirements to `memory_views`, and leaves the others to `Views`."""

    def __init__(self, family: Family) -> None:
        self._family = family
        self._project = family.project
        self.changes: list[tuple[ast.AST, Change]] = []
        self.handled: set[ast.AST] = set()
        """The accesses of `view_requirements` that `changes` sees to."""
        self.is_used = GTRXL in family.old_bases
        self._networks = [
            call
            for node, name in family.references
            if fits(name, GTRXL.pattern) and (call := call_of(node))
            if not isinstance(parent(node), ast.ClassDef)
        ]
        self._adopted: set[ast.AST] = set()
        own = family.own_accesses.get("view_requirements", ())
        for access in own:
            self.is_used |= self._adopts(access) or self._declares_window(access)
        for access in own if self.is_used else ():
            self._beside_windows(access)
        for network in self._networks:
            self._check(network)

    def _rename(self, access: ast.Attribute) -> None:
        self.handled.add(access)
        self.changes.append((access, rename(access, MEMORY_VIEWS)))

    def _adopts(self, access: ast.Attribute) -> bool:
        """`self.view_requirements = net.view_requirements`, or the same with `update`."""
        match parent(access):
            case ast.Assign(targets=[target], value=given) if target is access:
                pass
            case ast.Attribute(attr="update") as method if call := call_of(method):
                given = argument(call, 0) if len(call.args) == 1 and not call.keywords else None
            case _:
                return False
        if not (isinstance(given, ast.Attribute) and given.attr == "view_requirements"):
            return False
        origins = set(self._project.flow.origins(given.value))
        if not origins or not origins.issubset(self._networks):
            return False
        self._adopted |= origins
        self._rename(access)
        self._rename(given)
        return True

    def _declares_window(self, access: ast.Attribute) -> bool:
        key, view = self._stored_view(access)
        if view is None or not key[0].startswith("state_in_"):
            return False
        source, space = argument(view, 0, "data_col"), argument(view, 1, "space")
        shift = argument(view, 2, "shift")
        if not (source and space and shift and _WINDOW.fullmatch(self._template(shift)[0])):
            return False
        if self._template(source) != (key[0].replace("_in_", "_out_"), key[1]):
            return False
        if len(view.args) > 3 or any(k.arg not in _WINDOW_KEYWORDS for k in view.keywords):
            return False
        self._rename(access)
        text = f"{block('memory', 'Memory')}({code(shift)}, {code(space)})"
        self.changes.append((view, replace(view, text)))
        return True

    def _stored_view(self, access: ast.Attribute) -> tuple[tuple[str, str], ast.Call | None]:
        """The key and the value of `self.view_requirements[A_STATE] = ViewRequirement(...)`."""
        match parent(parent(access)):
            case ast.Assign(targets=[ast.Subscript(value=owner, slice=key)], value=ast.Call() as v):
                name = self._template(key)
                is_view = self._project.names.matches(v.func, VIEW_REQUIREMENT)
                return name, v if owner is access and is_view and _STATE.fullmatch(
                    name[0]
                ) else None
        return ("", ""), None

    def _beside_windows(self, access: ast.Attribute) -> None:
        """The entries that only told the old stack which blanks to make."""
        key, view = self._stored_view(access)
        is_output = view and key[0].startswith("state_out_") and not view.args
        given = {keyword.arg for keyword in view.keywords} if view else set()
        is_idle = is_output and given <= {"space", "used_for_training"}
        if is_idle:
            self.handled.add(access)
            self.changes.append((access, remove(statement_of(access))))
        elif access not in self.handled:
            self._reads_space(access)

    def _reads_space(self, access: ast.Attribute) -> bool:
        match parent(parent(access)):
            case ast.Attribute(ast.Subscript(owner, key), "space") as space if owner is access:
                if is_read(space) and self._template(key)[0].startswith("state_in_"):
                    self._rename(access)
                    return True
        return False

    def _check(self, network: ast.Call) -> None:
        if network not in self._adopted:
            message = (
                "The model does not take over this network's `view_requirements`, so the old stack "
                "gave it no window of past steps. Add `self.view_requirements.update(...)` with "
                "them, then run again."
            )
            self._family.block("view_requirement", network, message)
        for use in self._project.flow.uses(network):
            outer = parent(use)
            name = outer.attr if isinstance(outer, ast.Attribute) else None
            if isinstance(outer, ast.Attribute) and name == "view_requirements":
                if outer not in self.handled:
                    self._reads_space(outer)
            elif (call := call_of(use)) and argument(call, 1, "state") is None:
                message = "The input dict no longer holds the memory. Pass `state` to the network."
                self._family.block("input", call, message)

    def _template(self, node: ast.expr) -> tuple[str, str]:
        """A string with `{}` for the value that is put into it, and that value."""
        match node:
            case ast.Call(ast.Attribute(ast.Constant(str(text)), "format"), [value], []):
                return text, ast.dump(value)
            case ast.JoinedStr(values=parts):
                holes = (ast.dump(p.value) for p in parts if isinstance(p, ast.FormattedValue))
                return "".join(text_of(part) or "{}" for part in parts), "".join(holes)
        value = self._project.flow.constant(node)
        return value if value is not UNKNOWN and isinstance(value, str) else "", ""
