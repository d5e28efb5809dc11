import ast
from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.runs import Run, runs_near
from ...engine.edits import block, decorate
from ...engine.findings import Finding, Stage, automatic, note, rule
from ...index.project import Project
from ...index.syntax import (
    has_decorator,
    is_read,
    last_name,
    parent,
    positional_parameters,
)
from .kinds import is_multi_agent
from .old_api import own_method
from .reach import handed_over, runs_using
from .unresolved import petting_zoo_games

_BLOCK = "actions_in_order"
_BY_KEY = ("get", "pop", "setdefault")
_UNORDERED = ("len", "bool", "isinstance", "print", "sorted", "set")
_TESTS = (ast.Compare, ast.UnaryOp, ast.If, ast.Assert, ast.FormattedValue)


@rule(
    "RM165",
    Stage.TWO,
    before="class Race(MultiAgentEnv):\n    def step(self, actions): move(*actions)",
    after="@actions_in_order\nclass Race(MultiAgentEnv): ...",
)
def action_order(project: Project) -> Iterator[Finding]:
    """An environment that goes through its agents' actions gets them in the order of observations.

    The new stack's order is that of a set. Without a word, another agent would move first, or get
    the action at its position in a list.
    """
    for cls in _classes(project):
        family = project.classes.descendants(cls)
        runs = [run for kind in family for run in runs_using(project, kind)]
        runs = [run for run in runs or runs_near(project, cls) if is_old(run) and run.multi_agent]
        if not runs or not _may_iterate(project, own_method(cls, "step")):
            continue
        for kind in family:
            is_own = own_method(kind, "step") or own_method(kind, "reset")
            if is_own and not has_decorator(kind, _BLOCK):
                changes = [decorate(kind, block(_BLOCK, _BLOCK))]
                found = automatic(kind, f"`{kind.name}` now gets its actions in order.", changes)
                found.follows, found.if_mixed = tuple(run.anchor for run in runs), list(changes)
                yield found
        for run in filter(_has_several_policies, runs):
            message = (
                "Actions reach the environment in the order of its observations. The old stack "
                "also put agents with the same policy together."
            )
            yield note(cls, message, [run.anchor])


def _classes(project: Project) -> list[ast.ClassDef]:
    """Those with a `step` of their own that takes a dict by agent."""
    classes, given = project.classes, handed_over(project)
    found = [base for cls in given if is_multi_agent(project, cls) for base in classes.own_mro(cls)]
    if project.references("ray.rllib.*ParallelPettingZooEnv"):
        games = (c for c in petting_zoo_games(project) if classes.inherits(c, "*.ParallelEnv"))
        found += (base for cls in games for base in classes.own_mro(cls))
    return [
        cls
        for cls in dict.fromkeys(found)
        if own_method(cls, "step")
        and (classes.method(cls, "reset") or is_multi_agent(project, cls))
    ]


def _may_iterate(project: Project, step: ast.FunctionDef | None) -> bool:
    """Unless the code only looks agents up, or hands the dict to code that is examined too."""
    for parameter in positional_parameters(step)[1:2] if step else ():
        for use in filter(is_read, project.flow.uses(parameter)):
            outer = parent(use)
            is_lookup = isinstance(outer, ast.Subscript) or getattr(outer, "attr", "") in _BY_KEY
            is_harmless = isinstance(outer, _TESTS) or _ignores_order(outer)
            if not (is_lookup or is_harmless or project.flow.sinks(use)):
                return True
    return False


def _ignores_order(call: ast.AST) -> bool:
    if not isinstance(call, ast.Call) or last_name(call) not in _UNORDERED:
        return False
    # Agents that tie under a sort key stay in the order they came in.
    return not any(keyword.arg == "key" for keyword in call.keywords)


def _has_several_policies(run: Run) -> bool:
    return run.policies.ids is None or len(run.policies.ids) > 1
