"""Converts the hooks that env runners call, with the helper functions that they use."""

import ast
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ...engine.edits import Change, add_item, code, operand, quoted, rename, replace
from ...engine.findings import Finding, Kind, Link, Stage, link, rule
from ...index.project import Project
from ...index.scopes import binders_in
from ...index.syntax import (
    FUNCTIONS,
    all_nodes,
    ancestors,
    call_of,
    enclosing,
    is_name,
    is_read,
    last_name,
    module_of,
    parent,
    text_of,
    within,
)
from ..inference.runners import base_env_attribute, runner_attribute
from ..results.owners import Unconvertible, is_generated
from ..results.values import step_at, step_from
from . import episode_data, episodes
from .episodes import Access
from .hooks import OLD_PARAMETERS, RUNNER_HOOKS, Family, Hook, families_with_owners
from .signatures import new_annotation, new_signature
from .trajectory_hooks import UNSUPPLIED, waiting_hooks

_ROLES = ("episode", "samples", *OLD_PARAMETERS)
_HARMLESS = (
    "print",
    "isinstance",
    "type",
    "id",
    "str",
    "repr",
    "format",
    "debug",
    "info",
    "pprint",
)
_GUARDS = ("hasattr", "getattr", "isinstance")
_NEW_ATTRIBUTES = ("custom_data", "get_infos", "get_return", "agent_episodes", "get_observations")
_OLD_ATTRIBUTES = {*episodes.CONVERSIONS, *episodes.NO_COUNTERPART, *episode_data.DICTS}


@rule(
    "RM512",
    Stage.TWO,
    before="""
    def on_episode_end(self, *, worker, base_env, policies, episode, **kwargs):
        episode.custom_metrics["steps"] = episode.length
    """,
    after="""
    def on_episode_end(self, *, episode, metrics_logger, **kwargs):
        log_metric(metrics_logger, "steps", episode.t)
    """,
)
def episode_hook(project: Project) -> Iterator[Finding | Link]:
    """Episode hooks get the new arguments, and use the new episode classes.

    A new episode object only goes back to the last cut between fragments, so lengths, returns
    and last infos are taken over all of its chunks. Custom metrics keep their `_mean`, `_min`
    and `_max`, under `env_runners/custom_metrics`.
    """
    for family in families_with_owners(project):
        found = list(_Conversion(project, family).findings())
        stuck = [
            f for f in found if isinstance(f, Finding) and f.kind is Kind.MANUAL and not f.pins
        ]
        # Without a unit, nothing else would keep the rewrites from being made by halves.
        yield from stuck if stuck and family.owners.guessed else found


class _Conversion:
    def __init__(self, project: Project, family: Family) -> None:
        self.project, self.family, self.owners = project, family, family.owners
        self.hooks: dict[ast.AST, Hook] = {
            hook.function: hook for hook in family.named(*RUNNER_HOOKS)
        }
        self.waiting = waiting_hooks(project).get(family)
        if self.waiting:
            self.hooks[self.waiting.function] = self.waiting
        self.needed: dict[Hook, list[str]] = {hook: [] for hook in self.hooks.values()}
        self.forwards = {call for hook in self.hooks.values() for call in hook.forwards}
        self.changes: dict[ast.AST, list[Change]] = {}
        """By the function that they stand in."""
        self.reports: list[Finding] = []
        self.unconverted: set[ast.AST] = set()
        self.dicts: list[ast.Attribute] = []
        self.own_names: set[str] = set()
        """Attributes that the hooks put on the episode."""
        self.handed_down: set[tuple[ast.AST, str]] = set()

    def findings(self) -> Iterator[Finding | Link]:
        uses: dict[ast.AST, tuple[Hook, str]] = {}
        for hook in self.hooks.values():
            for role, root in self._roots(hook):
                for use in self.project.flow.uses(root):
                    if not is_generated(use):
                        uses.setdefault(use, (self._hook_at(use) or hook, role))
        stored = (parent(use) for use, (_, role) in uses.items() if role == "episode")
        stored = (n for n in stored if isinstance(n, ast.Attribute) and not is_read(n))
        self.own_names = {node.attr for node in stored} - {*_OLD_ATTRIBUTES, *_NEW_ATTRIBUTES}
        for use, (hook, role) in uses.items():
            self._attempt(use, partial(self._use, hook, role, use))
        self._convert_dicts()
        for hook, needed in self.needed.items():
            dropped = () if hook.knows_new_stack else OLD_PARAMETERS
            dropped = UNSUPPLIED if hook is self.waiting else dropped
            stale = any(name in hook.parameters for name in dropped) and self._is_old(hook)
            if stale or not hook.parameters.keys() >= set(needed):
                at_gaps = [name for name in dropped if self._is_read_at_a_gap(hook, name)]
                self._attempt(hook.function, partial(new_signature, hook, needed, dropped, at_gaps))
        yield from self.reports
        for where, changes in self.changes.items():
            if changes:
                name = getattr(where, "name", "lambda")
                yield self.owners.automatic(where, f"`{name}` uses the new episode API.", changes)
                if not self.owners.guessed:
                    yield link(where, *self.owners.anchors)

    def _is_read_at_a_gap(self, hook: Hook, name: str) -> bool:
        parameter = hook.parameters.get(name)
        reads = self.project.names.references(parameter) if parameter else []
        return not self.unconverted.isdisjoint(reads)

    def _roots(self, hook: Hook) -> Iterator[tuple[str, ast.AST]]:
        roles = _ROLES[:1] if hook.knows_new_stack else _ROLES
        yield from ((role, hook.parameters[role]) for role in roles if role in hook.parameters)
        spread = hook.function.args.kwarg
        for use in self.project.names.references(spread) if spread else ():
            step = step_from(use)
            if step and (role := text_of(step.key)) in roles and step.how in ("index", "get"):
                yield str(role), step.node

    def _is_old(self, hook: Hook) -> bool:
        if hook.requires_old or self.changes.get(hook.function):
            return True
        uses_old = any(
            self.project.names.references(hook.parameters[name])
            for name in OLD_PARAMETERS
            if name in hook.parameters
        )
        return not hook.knows_new_stack and (uses_old or self.owners.leave_old_stack)

    def _dual(self, node: ast.AST) -> bool:
        """Whether the code here may have been written for both stacks."""
        hook = self._hook_at(node)
        if (hook and hook.knows_new_stack) or self.owners.on_new_stack:
            return True
        outer, attributes = enclosing(node, FUNCTIONS) or node, module_of(node).attributes
        return any(
            within(one, outer) for name in _NEW_ATTRIBUTES for one in attributes.get(name, ())
        )

    def _hook_at(self, node: ast.AST) -> Hook | None:
        return next((self.hooks[outer] for outer in ancestors(node) if outer in self.hooks), None)

    def _changes_at(self, node: ast.AST) -> list[Change]:
        hook = self.hooks.get(node) or self._hook_at(node)
        where = hook.function if hook else enclosing(node, FUNCTIONS) or node
        return self.changes.setdefault(where, [])

    def _attempt(self, node: ast.AST, convert: Callable[[], Iterable[Change]]) -> None:
        try:
            self._changes_at(node).extend(list(convert()))
        except Unconvertible as problem:
            self.unconverted.add(node)
            named = node if getattr(node, "attr", "") in episode_data.DICTS else parent(node)
            subject = f"`{named.attr}`" if isinstance(named, ast.Attribute) else "This"
            message = f"{subject} has no exact counterpart in the new callback API. {problem}"
            self.reports.append(self.owners.manual(node, message))

    def _argument(self, node: ast.AST, name: str) -> str:
        """Has the hook take an argument, and hand it down to the function that holds the node."""
        hook = self._hook_at(node)
        function = hook.function if hook else enclosing(node, FUNCTIONS)
        callers = self.project.flow.callers(function) if function and not hook else []
        if function is None or not (hook or callers and not function.args.kwarg):
            raise Unconvertible(f"It needs the hook's `{name}` argument: pass that down to here.")
        if any(not (hook and isinstance(b, ast.arg)) for b in binders_in(function, name)):
            raise Unconvertible(f"It needs the argument `{name}`: rename the variable so named.")
        if hook and name not in self.needed[hook]:
            self.needed[hook].append(name)
        elif not hook and (function, name) not in self.handed_down:
            self.handed_down.add((function, name))
            try:
                passed = [(call, f"{name}={self._argument(call, name)}") for call in callers]
            except Unconvertible:
                self.handed_down.remove((function, name))
                raise
            optional = "=None" if function.args.defaults else ""
            self._changes_at(node).append(add_item(function, name + optional))
            for call, text in passed:
                self._changes_at(call).append(add_item(call, text))
        return name

    def _use(self, hook: Hook, role: str, use: ast.AST) -> Iterator[Change]:
        outer = parent(use)
        if isinstance(use, ast.arg) or isinstance(getattr(use, "ctx", None), ast.Store):
            goes = role in OLD_PARAMETERS and use is hook.parameters.get(role)
            yield from () if goes else new_annotation(self.project, use, role)
            return
        if not self.forwards.isdisjoint((outer, parent(outer))):
            return
        if role == "policies":
            raise Unconvertible("Hooks get `rl_module` in place of `policies`.")
        if role in OLD_PARAMETERS:
            yield from self._as_env_runner(hook, role, use)
        if isinstance(outer, ast.Attribute):
            yield from self._attribute(hook, role, outer)
        elif role == "episode" and isinstance(use, ast.expr) and (edit := self._inspected(use)):
            yield edit
        elif self._escapes(use) and self._is_old(hook):
            if role == "samples":
                raise Unconvertible("`samples` is now a list of episodes, not a batch.")
            raise Unconvertible(f"The old `{role}` is handed to code that cannot be followed.")

    def _as_env_runner(self, hook: Hook, role: str, use: ast.AST) -> Iterator[Change]:
        """The runner stands for the worker and for its `base_env`."""
        parameter = hook.parameters.get(role)
        if parameter and use in self.project.names.references(parameter):
            if len(binders_in(hook.function, role)) > 1:
                raise Unconvertible(f"Give the variable `{role}` a name other than the argument's.")
            yield replace(use, self._argument(use, "env_runner"))
        elif (step := step_at(use)) and text_of(step.key) == role:
            yield rename(step.key, "env_runner")

    def _inspected(self, episode: ast.expr) -> Change | None:
        """The new episodes have slots, and so neither `vars` nor attributes of the user's."""
        call = parent(episode)
        if not isinstance(call, ast.Call) or call.args[:1] != [episode]:
            return None
        if is_name(call.func, "vars") and not self._escapes(call):
            return replace(call, f"{operand(episode)}.get_state()")
        if is_name(call.func, "hasattr") and text_of(call.args[-1]) in self.own_names:
            return replace(call, f"({code(call.args[-1])} in {operand(episode)}.custom_data)")
        asked = text_of(call.args[-1]) if is_name(call.func, "hasattr") else None
        convertible = asked in episodes.CONVERSIONS or asked in episode_data.DICTS
        if convertible and asked not in episodes.FORMER_METHODS and not self._dual(episode):
            return replace(call, "True")
        return None

    def _escapes(self, use: ast.AST) -> bool:
        outer = parent(use)
        call = parent(outer) if isinstance(outer, ast.keyword) else outer
        if isinstance(call, ast.Call) and last_name(call) in (*_HARMLESS, *_GUARDS):
            asked = text_of(call.args[1]) if last_name(call) in _GUARDS[:2] else None
            return asked in self.own_names or (asked in _OLD_ATTRIBUTES and not self._dual(use))
        quiet = (ast.FormattedValue, ast.Compare, ast.If, ast.IfExp, ast.Expr, ast.Delete)
        return not isinstance(outer, quiet) and not self.project.flow.sinks(use)

    def _attribute(self, hook: Hook, role: str, node: ast.Attribute) -> Iterator[Change]:
        if role == "worker":
            yield from runner_attribute(self.project, node)
        elif role == "base_env":
            yield from base_env_attribute(node)
        elif role == "samples":
            yield from self._samples(hook, node)
        elif node.attr in self.own_names:
            yield rename(node, f"custom_data[{quoted(node.attr, node)}]")
        elif node.attr in _OLD_ATTRIBUTES:
            if node.attr in episodes.FORMER_METHODS and not getattr(call_of(node), "args", None):
                return
            if self._dual(node) and _is_guarded(node):
                return
            if node.attr in episode_data.DICTS:
                self.dicts.append(node)
                return
            early = hook.name in ("on_episode_created", "on_episode_start")
            ask = partial(self._argument, node)
            if node.attr in episodes.NOT_ON_OLD_STACK and self.owners.runs:
                message = f"Ray's old stack no longer has `{node.attr}`; only the move mends this."
                self.reports.append(self.owners.if_staying(node, message))
            yield from episodes.convert(Access(self.project, node, self.owners, ask, early))

    def _samples(self, hook: Hook, node: ast.Attribute) -> Iterator[Change]:
        counts = {"count": "env_steps", "env_steps": "env_steps", "agent_steps": "agent_steps"}
        if node.attr in counts and (node.attr != "count" or call_of(node) is None):
            text = f"sum(chunk.{counts[node.attr]}() for chunk in {code(node.value)})"
            yield replace(call_of(node) or node, text)
        elif self._is_old(hook):
            raise Unconvertible("`samples` is now a list of episodes, not a batch.")

    def _convert_dicts(self) -> None:
        logged = [site for site in self.dicts if site.attr in episode_data.LOGGED]
        own = [site for site in self.dicts if site not in logged]
        on_the_spot = episode_data.is_set_once(logged, self.family)
        apart = not on_the_spot and any(episode_data.is_used_whole(self.project, s) for s in own)
        for site in self.dicts:
            if on_the_spot and site in logged:
                self._attempt(site, partial(self._logged, site))
            else:
                self._attempt(site, partial(episode_data.keep_in_custom_data, site, apart))
        if not on_the_spot:
            self._attempt(logged[0], self._log_at_the_end)
        if own:
            message = "`custom_data` is deep-copied at each cut and sent to the learners."
            self.reports.append(self.owners.note(own[0], message))

    def _logged(self, site: ast.Attribute) -> list[Change]:
        return episode_data.log_on_the_spot(site, self._argument(site, "metrics_logger"))

    def _log_at_the_end(self) -> list[Change]:
        for where, edit in episode_data.log_at_the_end(self.family, self.project):
            self.changes.setdefault(where, []).append(edit)
        return []


def _is_guarded(node: ast.AST) -> bool:
    """Whether the function asks which kind of episode, or which arguments, it has got."""
    function = enclosing(node, FUNCTIONS)
    tests = (n.test for n in all_nodes(function or node) if isinstance(n, ast.If | ast.IfExp))
    words = (*_GUARDS, "metrics_logger", "env_runner", "worker")
    return any(last_name(part) in words for test in tests for part in all_nodes(test))
