import ast
from collections.abc import Iterator

from ...engine.edits import code, replace
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import all_nodes, call_of, is_read, last_name, parent
from .tables import PETTING_ZOO_WRAPPERS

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
    calls = project.calls_to(*PETTING_ZOO_WRAPPERS)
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
