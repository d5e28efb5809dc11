"""PettingZoo games behind RLlib's two wrappers."""

import ast
from collections.abc import Iterator

from ...configs.runs import runs_near
from ...engine.edits import code, replace
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import all_nodes, call_of, enclosing, is_read, last_name, parent, returns
from .old_api import takes_seed
from .unresolved import petting_zoo_games

_WRAPPERS = ("ray.rllib.*.PettingZooEnv", "ray.rllib.*.ParallelPettingZooEnv")
_SPACES = ("observation_space", "action_space")
# A Dict of all agents' spaces has none of these, or has None.
_OF_ONE_AGENT = ("n", "nvec", "low", "high", "shape")


@rule(
    "RM152",
    Stage.ONE,
    before="env = PettingZooEnv(game)\nspec = PolicySpec(None, env.observation_space)",
    after=(
        "env = PettingZooEnv(game)\n"
        "spec = PolicySpec(None, env.observation_space[env.possible_agents[0]])"
    ),
)
def shared_space(project: Project) -> Iterator[Finding]:
    """Code that wants one agent's space from RLlib's PettingZoo wrapper picks that agent.

    The wrapper used to hold the one space that all agents shared. It now holds a Dict of them.
    """
    calls = project.calls_to(*_WRAPPERS)
    accesses = (parent(use) for call in calls for use in project.flow.uses(call))
    for access in dict.fromkeys(accesses):
        if not isinstance(access, ast.Attribute) or access.attr not in _SPACES:
            continue
        if not is_read(access) or call_of(access):
            continue
        if not any(map(_needs_one_agent, project.flow.uses(access))):
            continue
        env = access.value
        is_sure = all(origin in calls for origin in project.flow.origins(env))
        if is_sure and not any(isinstance(part, ast.Call) for part in all_nodes(env)):
            text = f"{code(access)}[{code(env)}.possible_agents[0]]"
            yield automatic(access, "Picked one agent's space.", [replace(access, text)])
        else:
            yield manual(
                access,
                f"`{access.attr}` of RLlib's PettingZoo wrapper is now a Dict of all agents' "
                "spaces. Index it with an agent's id.",
            )


def _needs_one_agent(use: ast.AST) -> bool:
    match parent(use):
        case ast.Attribute(attr=name):
            return name in _OF_ONE_AGENT
        case ast.Tuple(elts=[first, observations, actions, _]):
            is_class = isinstance(first, ast.Name) or getattr(first, "value", 0) is None
            return is_class and use in (observations, actions)
        case ast.keyword() as keyword:
            return last_name(parent(keyword)) == "PolicySpec"
        case outer:
            return isinstance(outer, ast.Call) and last_name(outer) == "PolicySpec"


@rule(
    "RM153",
    Stage.ONE,
    before="class Tag(AECEnv):\n    def reset(self): ...",
    after="class Tag(AECEnv):\n    def reset(self, seed=None, options=None): ...",
)
def old_game(project: Project) -> Iterator[Finding]:
    """A PettingZoo game that RLlib wraps has the API of PettingZoo 1.23 or later.

    The wrappers pass `seed` and `options` to `reset`. They take observations and infos from a
    parallel game's `reset`, nothing from that of a turn-based one, and five values from `last`.
    """
    for cls in petting_zoo_games(project) if project.calls_to(*_WRAPPERS) else ():
        in_turns = project.classes.inherits(cls, "pettingzoo.*AECEnv")
        for method in (node for node in cls.body if isinstance(node, ast.FunctionDef)):
            if needs := _needs(project, method, in_turns):
                message = f"RLlib's PettingZoo wrapper now needs `{method.name}` to {needs}."
                yield manual(method, message)


def _needs(project: Project, method: ast.FunctionDef, in_turns: bool) -> str:
    values = (statement.value for statement in returns(method) if statement.value)
    results = [origin for value in values for origin in project.flow.origins(value)]
    needs = []
    if method.name == "reset":
        if not takes_seed(method):
            needs.append("take `seed=None, options=None`")
        if any(isinstance(result, ast.Dict | ast.DictComp) for result in results):
            if not in_turns:
                needs.append("return `observations, infos`")
            elif needs:
                needs.append("return nothing")
    elif method.name == "last" and any(len(getattr(r, "elts", ())) == 4 for r in results):
        needs.append("return `observation, reward, terminated, truncated, info`. Adapt its callers")
    return " and to ".join(needs)


@rule(
    "RM164",
    Stage.TWO,
    before="if self.truncations[self.agent_selection]:\n    self.agents = []",
    after="if self.truncations[self.agent_selection]:\n    self._was_dead_step(action)",
)
def agents_leave_at_once(project: Project) -> Iterator[Finding]:
    """A turn-based PettingZoo game lets its agents leave one by one.

    RLlib's wrapper fetches an agent's last observation in that agent's turn. The old stack made up
    one that was missing. The new stack stops with an error.
    """
    calls = project.calls_to(*_WRAPPERS)
    for cls in petting_zoo_games(project) if calls else ():
        if not project.classes.inherits(cls, "pettingzoo.*AECEnv"):
            continue
        for target in project.flow.self_accesses(cls).get("agents", ()):
            method = enclosing(target, ast.FunctionDef)
            match parent(target):
                case ast.Assign(value=ast.List(elts=[])) if method and _steps(project, cls, method):
                    message = (
                        "The new stack needs each agent's last observation, which is lost when all "
                        "leave at once. Remove one agent in each turn, as `_was_dead_step` does."
                    )
                    runs = dict.fromkeys(run for call in calls for run in runs_near(project, call))
                    anchors = (run.anchor for run in runs if not run.on_new_stack)
                    yield from (manual(target, message, [anchor]) for anchor in anchors)


def _steps(project: Project, cls: ast.ClassDef, method: ast.FunctionDef) -> bool:
    """Whether the method is `step`, or is called from there."""
    reads = project.flow.self_accesses(cls).get(method.name, ())
    callers = (enclosing(read, ast.FunctionDef) for read in reads)
    return any(function and function.name == "step" for function in (method, *callers))
