"""How a family reads its settings, and so how it must be given them on the new stack."""

import ast
from collections.abc import Iterator

from ..engine.edits import Change, block, code, quoted, ref, replace
from ..index.caching import cached_property
from ..index.flow import UNKNOWN
from ..index.syntax import is_name, is_read, last_name, parent
from .constructors import Constructors, is_rebound, named_options, parameter_for
from .contract import ModelUse
from .family import Family
from .inlining import can_inline
from .keys import KeyRead, keyed_reads, keyed_use
from .mutation import is_changed_in_place
from .vocabulary import (
    ADDED_KEYS,
    COMMON_DEFAULTS,
    DEFAULT_NETWORK,
    GTRXL,
    NETWORK_OPTIONS,
    NETWORKS,
    Q_MODEL,
    is_old_model_key,
)

CUSTOM = "custom_model_config"
OWN = "self.model_config"


class Settings:
    """Reads by fixed keys are rewritten one by one. Any other use gets the old dict, whole."""

    def __init__(self, family: Family, constructors: Constructors) -> None:
        self._family = family
        self._constructors = constructors
        self._project = family.project
        accesses = family.accesses.get("model_config", [])
        self.attribute_accesses = [n for n in accesses if parent(n) not in constructors.echoes]
        self.by_path = bool(family.uses) and all(use.by_dotted_path for use in family.uses)

    @cached_property
    def inlined(self) -> list[ast.FunctionDef]:
        """All constructors, the root's first, if they become `setup` methods; otherwise none."""
        found, roots = self._constructors.all, self._family.roots
        if not can_inline(self._family, self._constructors):
            return []
        if len(found) > 1 and self.dropping_uses:
            return []  # Each class dropped its options on its own terms.
        return sorted(found, key=lambda constructor: parent(constructor) not in roots)

    @cached_property
    def holders(self) -> list[ast.AST]:
        """Every expression that is the old `model_config` as it was handed in."""
        constructors = self._constructors
        parameters = (
            parameter_for(constructor, "model_config") for constructor in constructors.all
        )
        passed_on = {call.given("model_config") for call in constructors.chained}
        found = [
            node for p in parameters for node in constructors.live_reads(p) if node not in passed_on
        ]
        return [*found, *self.attribute_accesses]

    @cached_property
    def is_read(self) -> bool:
        constructors = self._constructors.all
        hidden = any(self._constructors.own_reads(c.args.vararg) for c in constructors)
        return bool(self.holders) or hidden or any(base.layers for base in self._family.old_bases)

    @cached_property
    def reads(self) -> list[KeyRead] | None:
        """None if the family needs the dict as a whole."""
        if not self.is_read:
            return []
        parameters = (parameter_for(constructor, "model_config") for constructor in self.inlined)
        if not self.inlined or self.by_path or any(map(is_rebound, filter(None, parameters))):
            return None
        if not all(call.is_unchanged("model_config") for call in self._constructors.old_calls):
            return None
        if not all(map(is_read, self.attribute_accesses)):
            return None
        if not all(is_name(access.value, "self") for access in self.attribute_accesses):
            return None
        if any(base.layers for base in self._family.old_bases):
            return None
        found = keyed_reads(self._project, self.holders)
        for read in found or ():
            spelled = read.key in (*COMMON_DEFAULTS, CUSTOM) or not is_old_model_key(read.key)
            if (
                not spelled
                or read.key in ADDED_KEYS
                or is_changed_in_place(self._project, read.node)
            ):
                return None
        return found

    @cached_property
    def _custom_reads(self) -> list[KeyRead] | None:
        """Reads of `model_config["custom_model_config"]` and of `**kwargs`, if all are by key."""
        if self.reads is None or not self.inlined:
            return None
        holders: list[ast.AST] = [read.node for read in self.reads if read.key == CUSTOM]
        if any(isinstance(holder, ast.Compare) for holder in holders):
            return None
        kwargs: list[ast.AST] = []
        for constructor in self.inlined:
            rest = constructor.args.kwarg
            if rest and (own := self._constructors.own_reads(rest)):
                if is_rebound(rest) or self._constructors.accepted(constructor) is not None:
                    return None
                kwargs += own
        found, by_keyword = keyed_reads(self._project, holders), keyed_reads(self._project, kwargs)
        named = self._named
        if found is None or by_keyword is None or any(read.key in named for read in by_keyword):
            return None
        return [*found, *by_keyword]

    @property
    def _named(self) -> set[str]:
        return {p.arg for constructor in self.inlined for p in named_options(constructor)}

    @cached_property
    def changes_options(self) -> bool:
        """Whether it alters an option's list or dict, which other modules would share."""
        values: list[ast.AST] = [read.node for read in self._custom_reads or ()]
        for constructor in self._constructors.all:
            values += named_options(constructor)
            rest = self._constructors.own_reads(constructor.args.kwarg)
            values += (read.node for read in keyed_reads(self._project, rest) or ())
        return any(is_changed_in_place(self._project, value) for value in values)

    def _drops(self, use: ModelUse, cls: ast.ClassDef) -> bool | None:
        """Whether the old catalog passed this use's options as keywords; None if that depends."""
        accepted = self._constructors.accepted(self._constructors.of(cls))
        if use.custom_complete and not use.custom:
            return False
        is_wrapped = any(value is not UNKNOWN for value in use.cores.values())
        if use.by_dotted_path or self._is_under_q_heads(use) or is_wrapped:
            return True
        if accepted is not None and not use.custom.keys() <= accepted:
            return True if use.custom_complete else None
        is_bare = use.options_complete and not use.cores
        certain = is_bare and (accepted is None or use.custom_complete)
        return False if certain and use.algorithm else None

    def _is_under_q_heads(self, use: ModelUse) -> bool:
        return use.algorithm == "DQN" and Q_MODEL not in self._family.old_bases

    @cached_property
    def takes_keywords(self) -> bool:
        constructors = self._constructors
        return any(
            named_options(c) or constructors.live_reads(c.args.kwarg)
            for c in constructors.all
            if constructors.accepted(c) != frozenset()
        )

    @cached_property
    def dropping_uses(self) -> dict[ModelUse, bool]:
        """The uses whose options may not have arrived as keywords, and whether that is certain."""
        models = set(self._family.models)
        found: dict[ModelUse, bool] = {}
        for use in self._family.uses if self.takes_keywords else ():
            verdicts = {self._drops(use, cls) for cls in use.classes if cls in models}
            if verdicts != {False}:
                found[use] = verdicts == {True}
        return found

    def drop_conditions(self, rejected: str | None) -> list[str]:
        """When no options arrive as keywords. `rejected` tests for one that is not accepted."""
        uses, near = self.dropping_uses, self._family.roots[0]
        found = []
        if any(use.options.get("use_lstm") or not use.options_complete for use in uses):
            found.append(f"{OWN}.get({quoted('use_lstm', near)})")
        if any("use_attention" in use.cores for use in uses):
            found.append(f"{OWN}.get({quoted('use_attention', near)})")
        if Q_MODEL not in self._family.old_bases and any(
            use.algorithm in ("DQN", None) for use in uses
        ):
            found.append(f"hasattr(self, {quoted('compute_q_values', near)})")
        models, constructors = set(self._family.models), self._constructors
        for use, cls in [(own, cls) for own in uses for cls in own.classes if cls in models]:
            accepted = constructors.accepted(constructors.of(cls))
            if (
                rejected
                and accepted is not None
                and not (use.custom_complete and use.custom.keys() <= accepted)
            ):
                return [*found, rejected]
        return found

    @cached_property
    def nested(self) -> bool:
        uses = self._family.uses
        if self.reads is None or self.dropping_uses or self.changes_options:
            return True
        if not all(
            use.can_flatten and use.options_complete and use.custom_complete for use in uses
        ):
            return True
        if self._custom_reads is None:
            return self.takes_keywords or self.is_read
        custom = {read.key for read in self._custom_reads} | {key for u in uses for key in u.custom}
        custom |= self._named
        outer = {read.key for read in self.reads} | {key for use in uses for key in use.options}
        return any(key in outer or key in ADDED_KEYS or is_old_model_key(key) for key in custom)

    def whole_dict(self, preprocessed: bool) -> str:
        """An expression for a private copy of the old `model_config`."""
        near = self._family.roots[0]
        if self.by_path:
            return f"{ref('copy.deepcopy')}({self.custom_dict()})"
        flag = "" if preprocessed else f", {quoted('_disable_preprocessor_api', near)}: True"
        defaults = "network_defaults" if self._only_builds_networks else "model_defaults"
        return f"{ref('copy.deepcopy')}({{**{block(defaults, defaults.upper())}, **{OWN}{flag}}})"

    @cached_property
    def _only_builds_networks(self) -> bool:
        """Whether no code can miss the defaults of options that the stock networks ignore."""
        project, family = self._project, self._family
        if not self.inlined or self.attribute_accesses or any(b.layers for b in family.old_bases):
            return False
        stock = [name for name, made in NETWORKS.items() if made != DEFAULT_NETWORK]
        stock.remove(GTRXL.pattern)  # It reads `max_seq_len`.
        for holder in self.holders:
            call = parent(outer) if isinstance(outer := parent(holder), ast.keyword) else outer
            if isinstance(call, ast.Call) and project.names.matches(call.func, *stock):
                if any(last_name(parent(use)) == "model_config" for use in project.flow.uses(call)):
                    return False
            elif (use := keyed_use(project, holder)) is None or (
                is_old_model_key(use.key) and use.key not in NETWORK_OPTIONS
            ):
                return False
        return bool(self.holders)

    def custom_dict(self, near: ast.AST | None = None) -> str:
        return f"{OWN}.get({quoted(CUSTOM, near or self._family.roots[0])}, {{}})"

    def read_edits(self) -> Iterator[tuple[ast.AST, Change]]:
        for read in self.reads or ():
            if read.key != CUSTOM:
                yield read.node, replace(read.node, self._with_default(read))
            elif isinstance(read.node, ast.Compare):
                yield read.node, replace(read.node, str(isinstance(read.node.ops[0], ast.In)))
            else:
                yield (
                    read.node,
                    replace(read.node, self.custom_dict(read.node) if self.nested else OWN),
                )
        for constructor in () if self.nested else self.inlined:
            for node in self._constructors.own_reads(constructor.args.kwarg):
                yield node, replace(node, OWN)

    def _with_default(self, read: KeyRead) -> str:
        key, node = code(read.key_node), read.node
        if read.key not in COMMON_DEFAULTS:
            if isinstance(node, ast.Compare):
                return f"{key} {'in' if isinstance(node.ops[0], ast.In) else 'not in'} {OWN}"
            default = f", {code(read.default)}" if read.default else ""
            return (
                f"{OWN}[{key}]" if isinstance(node, ast.Subscript) else f"{OWN}.get({key}{default})"
            )
        if isinstance(node, ast.Compare):
            return str(isinstance(node.ops[0], ast.In))
        value = COMMON_DEFAULTS[read.key]
        default = quoted(value, node) if isinstance(value, str) else repr(value)
        return f"{OWN}.get({key})" if value is None else f"{OWN}.get({key}, {default})"
