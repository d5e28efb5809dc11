"""Rewrites one chain of look-ups."""

import ast
from collections.abc import Iterator
from itertools import takewhile

from ...engine.edits import block, code, operand, quoted, replace
from ...engine.findings import Finding, Stage, automatic, manual
from ...index.syntax import all_nodes, ancestors, call_of, last_name, parent, text_of
from .chains import Chain
from .paths import (
    ALL_MODULES,
    ANY,
    EPISODES,
    EVALUATION,
    LATE,
    LEARNERS,
    NAN,
    TRAINED,
    Gone,
    Moved,
    Path,
    Read,
    suits_both_stacks,
)
from .targets import shown, target_of
from .values import Key, own_keys
from .variable_keys import rewrite_variable_key

_ASYNCHRONOUS = {"IMPALA", "APPO"}
_MUTATORS = ("update", "setdefault", "pop", "clear")
_EMPTY = "{}"


def rewrite_read(chain: Chain, stage: Stage) -> Iterator[Finding]:
    path, owners = chain.paths[0], chain.owners
    if path[0] in own_keys(chain.project):
        return
    if ANY in chain.keys and (variable := _with_variable_key(chain, stage)):
        yield from variable
        return
    texts: set[str | None] = set()
    target: Moved | Gone = Moved(path)
    for base in dict.fromkeys(value.path for value in chain.bases):
        path = (*base, *chain.keys)
        held, target = target_of(base, stage, owners), target_of(path, stage, owners)
        if isinstance(held, Gone):
            return  # Reported where it is read.
        if isinstance(target, Gone):
            if not _only_discards(chain):
                message = f"The new stack does not report {shown(path)}. {target.advice}"
                yield owners.manual(chain.node, message, blocks=not chain.from_logs)
                return
            texts.add("pass")
        elif target.path[: len(held.path)] != held.path:
            texts |= {None, ""}
        else:
            texts.add(_Writer(chain, stage, target, len(held.path)).text())
    if texts == {None} or _is_fallback(chain, target):
        return
    text = texts.pop()
    if texts or not text or chain.is_mixed:
        message = (
            f"{shown(path)} has moved, but this code also reads other dicts or other parts of the "
            "result. Read the new path from the whole result."
        )
        yield (
            manual(chain.node, message)
            if stage is Stage.ONE
            else owners.manual(chain.node, message)
        )
        return
    is_statement = text == "pass" or text.endswith(", None)")  # A `del` that became a `pop`.
    changes = [replace((is_statement and _deletion(chain)) or chain.node, text)]
    if isinstance(target, Gone):
        yield owners.automatic(chain.node, f"The result no longer holds {shown(path)}.", changes)
        return
    message = f"{shown(path)} is now {shown(target.path)}."
    if target.path == path:
        message = f"{shown(path)} may now be missing, or left from an earlier iteration."
    if stage is Stage.ONE:
        yield automatic(chain.node, message, changes)
    else:
        portable = suits_both_stacks(target.path)
        yield owners.automatic(chain.node, message, changes, suits_both=portable)


def _with_variable_key(chain: Chain, stage: Stage) -> list[Finding]:
    container = None
    if len(chain.steps) > 1:
        outer = Chain(chain.project, chain.base, chain.steps[:-1])
        held = target_of(outer.bases[0].path, stage, chain.owners)
        target = target_of(outer.paths[0], stage, chain.owners)
        if isinstance(held, Moved) and isinstance(target, Moved):
            container = _Writer(outer, stage, target, len(held.path)).text()
    return list(rewrite_variable_key(chain, stage, container or code(chain.steps[-1].container)))


def _is_fallback(chain: Chain, target: Moved | Gone) -> bool:
    """Whether the statement already tries the new key, and allows for the old one to be missing."""
    new = target.path[-1:] if isinstance(target, Moved) else ()
    if not new or new == chain.keys[-1:] or chain.steps[-1].how != "get":
        return False
    around = takewhile(lambda outer: isinstance(outer, ast.expr), ancestors(chain.node))
    choices = (n for n in around if isinstance(n, ast.BoolOp | ast.IfExp) or last_name(n) == "get")
    return any(text_of(part) == new[0] for choice in choices for part in all_nodes(choice))


def _only_discards(chain: Chain) -> bool:
    """Whether the code takes a key out, with no use for its value."""
    last = chain.steps[-1]
    return bool(_deletion(chain)) or (last.how == "pop" and isinstance(parent(last.node), ast.Expr))


def _deletion(chain: Chain) -> ast.Delete | None:
    outer = parent(chain.node)
    return outer if isinstance(outer, ast.Delete) and len(outer.targets) == 1 else None


class _Writer:
    """Spells the look-ups that lead from the chain's base to the new place."""

    def __init__(self, chain: Chain, stage: Stage, target: Moved, depth: int) -> None:
        self.chain, self.stage, self.target = chain, stage, target
        self.keys: Path = target.path[depth:]
        self.base = operand(chain.base)
        self.last = chain.steps[-1]
        self.moved = self.keys != chain.keys
        self.careful = any(step.how == "get" for step in chain.steps[:-1])
        """The code already allows for missing dicts on the way."""

    def text(self) -> str | None:
        """None if the chain is right as it is; empty if it cannot be spelled."""
        is_second, owners = self.stage is Stage.TWO, self.chain.owners
        tidies = is_second and owners.leave_old_stack
        if is_second and not owners.on_new_stack and "hist_stats" in self.keys:
            whole = self.last.how in ("index", "get") and not self.chain.writes
            if whole or self.keys[-1] != "hist_stats":
                return self._spelled(hist_stats=True)
        may_lack = self.keys[-1:] and self.keys[-1] in ("hist_stats", *LATE)
        if tidies and may_lack and _only_discards(self.chain) and not self.last.default:
            return self._spelled(discards=True)
        if tidies and self._asks_if_evaluated():
            self.base = f"{block('fresh_results', 'fresh_results')}({code(self.chain.base)})"
            return self._spelled()
        lacks_default = self.last.how == "index" and self._default() and not self.chain.writes
        lacks_dict = any(
            step.how == "index" and LATE.get(key) == _EMPTY
            for step, key in zip(self.chain.steps[:-1], self.chain.keys, strict=False)
        ) and (self.chain.writes or self.last.how != "index")
        if self.moved or (tidies and (lacks_default or lacks_dict)):
            return self._spelled()
        return None

    def _default(self) -> str | None:
        default = LATE.get(self.keys[-1]) if self.keys else None
        if self.target.path == TRAINED:
            return "0"
        if len(self.target.path) > 1 and self.target.path[-2] != EPISODES:
            return None
        if self.stage is Stage.ONE and default != NAN:
            return None
        return f"float({quoted('nan', self.chain.node)})" if default == NAN else default

    def _asks_if_evaluated(self) -> bool:
        chain = self.chain
        if chain.paths[0][0] != EVALUATION or chain.bases[0].path or chain.writes:
            return False
        guarded = any(isinstance(outer, ast.Try) for outer in ancestors(chain.node))
        asks = chain.steps[0].how != "index" or guarded
        return asks and chain.owners.may_set("evaluation_interval", None, 1)

    def _key(self, key: str) -> str:
        return code(key.node) if isinstance(key, Key) else quoted(key, self.chain.node)

    def _spelled(self, hist_stats: bool = False, discards: bool = False) -> str:
        chain, how = self.chain, self.last.how
        if not self.keys:
            return {"in": "True", "not in": "False"}.get(
                how, "" if chain.writes else code(chain.base)
            )
        text = self.base
        for key in self.keys[:-1]:
            text = (
                self._hist_stats(text)
                if hist_stats and key == "hist_stats"
                else self._into(text, key)
            )
        key = self._key(self.keys[-1])
        if hist_stats and self.keys[-1] == "hist_stats":
            return self._hist_stats(text)
        if discards:
            return f"{text}.pop({key}, None)"
        if how in ("in", "not in"):
            return f"{key} {how} {text}"
        if chain.writes:
            if self.target.read not in (Read.PLAIN, Read.INTEGER):
                return ""
            return f"{text}[{key}]" if how == "index" else self._called(text, how, key)
        return self._converted(self._value(text, key))

    def _hist_stats(self, text: str) -> str:
        return f"{block('hist_stats', 'hist_stats')}({text})"

    def _into(self, text: str, key: str) -> str:
        late = self.stage is Stage.TWO and LATE.get(key) == _EMPTY
        late = late and (self.chain.writes or self.last.how != "index")
        late |= key == EPISODES and bool(self.chain.owners.algorithms & _ASYNCHRONOUS)
        late |= self.target.path == TRAINED
        # `result.get("episode_reward_mean")` must not start to fail.
        late |= self.last.how != "index" and not isinstance(key, Key)
        if not (late or self.careful):
            return f"{text}[{self._key(key)}]"
        filled = self._default() == _EMPTY and self._is_changed_later()
        method = "setdefault" if self.chain.writes or filled else "get"
        return f"{text}.{method}({self._key(key)}, {{}})"

    def _called(self, text: str, method: str, key: str) -> str:
        default = self.last.default
        return f"{text}.{method}({key}{', ' + code(default) if default else ''})"

    def _value(self, text: str, key: str) -> str:
        default = self._default()
        if default == _EMPTY and self._is_changed_later():
            return f"{text}.setdefault({key}, {{}})"
        # The old stack always had these keys, so the code's own default never applied.
        if default and not (self.careful and self.last.how == "get"):
            return f"{text}.get({key}, {default})"
        if self.last.how == "get":
            return self._called(text, "get", key)
        waits = self.keys[-2:-1] == (EPISODES,) and self.chain.owners.algorithms & _ASYNCHRONOUS
        if waits and self.target.read in (Read.INTEGER, Read.SUM):
            return f"{text}.get({key}, {_EMPTY if self.target.read is Read.SUM else 0})"
        return f"{text}[{key}]"

    def _is_changed_later(self) -> bool:
        outer = parent(self.chain.node)
        held = isinstance(outer, ast.Assign) and self.keys[-1] != LEARNERS
        return held or getattr(outer, "attr", None) in _MUTATORS

    def _converted(self, text: str) -> str:
        read, outer = self.target.read, parent(self.chain.node)
        if self.target.path == (LEARNERS,) and self.moved and self._is_iterated():
            name = quoted(ALL_MODULES, self.chain.node)
            text = f"{{key: value for key, value in {text}.items() if key != {name}}}"
            return f"({text})" if isinstance(outer, ast.FormattedValue) else text
        if self.last.how == "get" and not self._default() and read is not Read.PLAIN:
            if read is Read.INTEGER:
                return text  # It may be None, or the code's own default.
            text = text[: text.rindex(".get(")] + f"[{self._key(self.keys[-1])}]"
        if read is Read.SUM:
            return f"int(sum({text}.values()))"
        if read is Read.MILLISECONDS:
            return f"(1000 * {text})"
        compared = isinstance(outer, ast.Compare) or last_name(outer) in ("int", "float")
        return f"int({text})" if read is Read.INTEGER and not compared else text

    def _is_iterated(self) -> bool:
        for use in self.chain.project.flow.uses(self.chain.node):
            outer = parent(use)
            if getattr(outer, "iter", None) is use or last_name(outer) in ("len", "list", "iter"):
                return True
            if getattr(outer, "attr", None) in ("items", "values", "keys") and call_of(outer):
                return True
        return False
