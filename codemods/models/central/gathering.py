"""Follows the agents' batches through the code that gathers the critic's inputs."""

import ast

from ...engine.edits import Edit, code, replace
from ...index.scopes import reads
from ...index.syntax import all_nodes, call_of, is_read, last_name, parent
from ..keys import is_store, keyed_use
from ..mutation import is_changed_in_place
from .live_code import DoesMore, LiveCode

COLUMNS = {"obs", "actions"}
_RLLIBS_OWN = {"new_obs", "rewards", "terminateds", "truncateds", "dones", "infos", "vf_preds"}
_RLLIBS_OWN |= {*COLUMNS, "action_logp", "action_dist_inputs", "action_prob", "seq_lens"}
_RLLIBS_OWN |= {"prev_actions", "prev_rewards", "eps_id", "agent_index", "t"}

# The old stack gave each other agent as an `entry`, a tuple that ends with its batch. A kind is
# one of these words, with the containers that hold such a value before it.
Kind = tuple[str, ...]
_OWN, _BATCH, _ENTRY = ("own",), ("batch",), ("entry",)
_SEVERAL, _PAIR, _BY_AGENT = "several", "pair", "by agent"
_ABOUT_KEYS = ("list", "sorted", "enumerate", "iter", "set", "tuple")


class Gathering:
    """Checks that it only reads observations and actions, and takes the batches out of tuples."""

    def __init__(self, live: LiveCode, statements: list[ast.stmt]) -> None:
        self._live, self._project = live, live.project
        self.nodes = {node for statement in statements for node in all_nodes(statement)}
        self._seen: set[tuple[ast.AST, Kind]] = set()
        self._own_reads: set[str] = set()
        self.stored: set[str] = set()
        self.changes: list[Edit] = []
        self._indices: set[ast.AST] = set()
        kinds = {"batch": _OWN, "others": (_BY_AGENT, *_ENTRY)}
        for node in (node for statement in statements for node in all_nodes(statement)):
            if isinstance(node, ast.Return | ast.Global | ast.Nonlocal | ast.Yield):
                raise DoesMore("its postprocessing has another way out, or keeps a state")
            if isinstance(node, ast.Name) and (role := live.roles.get(node.id)):
                if role not in kinds:
                    raise DoesMore(f"it uses `{node.id}` to gather the critic's inputs")
                self._follow(node, kinds[role])
        if others := sorted(self._own_reads - self.stored - COLUMNS):
            raise DoesMore(f"it reads the column `{others[0]}`")

    @property
    def names(self) -> set[str]:
        """Those that it still mentions after the changes."""
        return {node.id for node in self.nodes - self._indices if isinstance(node, ast.Name)}

    def _follow(self, node: ast.AST, kind: Kind) -> None:
        if (node, kind) in self._seen or node not in self.nodes:
            return
        self._seen.add((node, kind))
        outer = parent(node)
        if isinstance(outer, ast.Assign | ast.AnnAssign) and outer.value is node:
            for target in outer.targets if isinstance(outer, ast.Assign) else [outer.target]:
                self._bind(target, kind)
        elif isinstance(outer, ast.ListComp) and outer.elt is node:
            self._follow(outer, (_SEVERAL, *kind))
        elif kind == _ENTRY:
            self._entry(node)
        elif isinstance(outer, ast.Call) and last_name(outer) == "len" and kind[0] != _PAIR:
            pass
        elif kind in (_OWN, _BATCH):
            self._column(node, kind)
        elif not self._opened(node, kind):
            raise DoesMore("it hands the other agents' batches on")

    def _entry(self, node: ast.AST) -> None:
        outer = parent(node)
        # Without connectors the tuple had two parts, and with them three.
        if not isinstance(outer, ast.Subscript) or self._live.value(outer.slice) not in (1, 2, -1):
            raise DoesMore("it uses the other agents' policies")
        self.changes.append(replace(outer, code(node)))
        self._indices.update(all_nodes(outer.slice))
        self._follow(outer, _BATCH)

    def _column(self, node: ast.AST, kind: Kind) -> None:
        use = keyed_use(self._project, node)
        if getattr(parent(node), "attr", None) == "count":
            return
        if use is None or not isinstance(use.node, ast.Subscript):
            raise DoesMore("it uses a batch as a whole")
        if is_store(use):
            if kind != _OWN or use.key in _RLLIBS_OWN:
                raise DoesMore(f"it overwrites the column `{use.key}`")
            self.stored.add(use.key)
        elif use.key in COLUMNS and is_changed_in_place(self._project, use.node):
            raise DoesMore(f"it changes the column `{use.key}`")
        elif kind == _OWN:
            self._own_reads.add(use.key)
        elif use.key not in COLUMNS:
            raise DoesMore(f"it reads the column `{use.key}`")

    def _opened(self, node: ast.AST, kind: Kind) -> bool:
        """Follows what comes out of a container; False for any other use."""
        outer, container, item = parent(node), kind[0], kind[1:]
        by_agent, call = container == _BY_AGENT, call_of(outer)
        match outer:
            case ast.Subscript() if outer.value is node and is_read(outer) and container != _PAIR:
                self._follow(outer, kind if isinstance(outer.slice, ast.Slice) else item)
            case ast.For() | ast.comprehension() if outer.iter is node and container != _PAIR:
                if not by_agent:
                    self._bind(outer.target, item)
            case ast.Attribute(attr="keys" | "values" | "items" as name) if by_agent and call:
                if name != "keys":
                    self._follow(call, (_SEVERAL, *[_PAIR] * (name == "items"), *item))
            case ast.Call(ast.Name(id=name), [given], []) if given is node and container != _PAIR:
                made = {"next": item, "enumerate": (_SEVERAL, _PAIR, *item)}.get(name, kind)
                if name not in (*_ABOUT_KEYS, "next"):
                    return False
                if not by_agent:
                    self._follow(outer, made)
            case _:
                return by_agent and isinstance(outer, ast.Compare | ast.If | ast.Assert)
        return True

    def _bind(self, target: ast.AST, kind: Kind) -> None:
        match target, kind:
            case ast.Name(), _:
                for node in reads(target):
                    self._follow(node, kind)
            case ast.Tuple([*unused, last]) | ast.List([*unused, last]), ("entry",):
                if not all(map(self._is_unread, unused)):
                    raise DoesMore("it uses the other agents' policies")
                self.changes.append(replace(target, code(last)))
                self._bind(last, _BATCH)
            case ast.Tuple([_, value]), ("pair", *item):
                self._bind(value, tuple(item))
            case ast.Tuple(parts) | ast.List(parts), ("several", *item):
                for part in parts:
                    self._bind(part, tuple(item))
            case ast.Subscript(value=ast.Name(id=name)), ("batch",) if self._is_only_filled(name):
                pass
            case _:
                raise DoesMore("it keeps a batch for later")

    def _is_unread(self, target: ast.expr) -> bool:
        return isinstance(target, ast.Name) and self.nodes.isdisjoint(reads(target))

    def _is_only_filled(self, name: str) -> bool:
        """Whether it is a local container that nothing looks into."""
        uses = [node for node in self.nodes if isinstance(node, ast.Name) and node.id == name]
        stores = (not is_read(node) or not is_read(parent(node)) for node in uses)
        filled = all(isinstance(parent(n), ast.Subscript) for n in uses if is_read(n))
        return filled and all(stores) and not all(map(is_read, uses))
