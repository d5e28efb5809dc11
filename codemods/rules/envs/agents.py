import ast
from collections.abc import Iterator

from ...engine.edits import insert_after
from ...engine.findings import Finding, Stage, automatic, note, rule
from ...index.project import Project
from ...index.syntax import (
    module_of,
    parent,
    returns,
)
from .attributes import members
from .declared import Declared
from .kinds import MULTI_AGENT, has_other_base
from .old_api import own_method
from .reach import reach, runs_using, shares_a_class
from .unlisted import unlisted_agents

_SPACES = ("observation_space", "action_space")


@rule(
    "RM160",
    Stage.TWO,
    before='self._agent_ids = {"a", "b"}\nself.observation_space = box',
    after=(
        'self._agent_ids = {"a", "b"}\nself.observation_space = box\n'
        "self.possible_agents = sorted(self._agent_ids, key=str)\n"
        "self.observation_spaces = {a: self.get_observation_space(a) for a in self.possible_agents}"
    ),
)
def agents_and_spaces(project: Project) -> Iterator[Finding]:
    """A `MultiAgentEnv` lists its agents, and has a space for each of them.

    The old stack was content with one shared space, or with spaces in the config. Where the code
    does not show the agents or the spaces, the `any_agents` block lets the environment run without
    them. That cannot serve an observation filter or connectors of your own: such runs wait for you.
    """
    classes = project.subclasses_of(MULTI_AGENT)
    shared = reach(project).held if classes and shares_a_class(project) else ()
    plans: dict[ast.FunctionDef, list[str]] = {}
    for cls in classes:
        runs = runs_using(project, cls)
        if cls in shared or has_other_base(project, cls):
            continue
        if (runs and all(run.on_new_stack for run in runs)) or (
            project.classes.children(cls) and not runs
        ):
            continue
        declared = Declared(project, cls)
        lines, missing = _missing(declared)
        constructor = declared.constructor
        if lines and not missing and not (constructor and _can_extend(constructor)):
            missing = "`agents`, `possible_agents`, `observation_spaces` and `action_spaces`"
        if missing:
            for run in (run for run in runs if not run.on_new_stack):
                yield from unlisted_agents(run, cls, missing)
            continue
        if lines and constructor:
            plans.setdefault(constructor, lines)
        if "agents" in members(project, cls) and not declared.holds_ids("agents"):
            for run in (run for run in runs if lines and not run.setting("disable_env_checking")):
                message = f"RLlib's check would take `{cls.name}.agents` for a list of ids."
                for node, changes in run.add_setting("disable_env_checking", "True"):
                    yield automatic(node, message, changes, [run.anchor])
    for constructor, lines in plans.items():
        above = project.classes.own_mro(parent(constructor))[1:]
        if any(own_method(base, "__init__") in plans for base in above):
            own = constructor.args.args[0].arg
            lines = [f"{own}.observation_spaces = {own}.action_spaces = None", *lines]
        change = insert_after(constructor.body[-1], "\n".join(lines))
        yield automatic(constructor, "Declared the agents and their spaces.", [change])
        yield note(
            constructor,
            "The new stack rejects data for an agent whose episode is over, and a truncation "
            "without a last observation. The old one let both pass.",
        )


def _can_extend(constructor: ast.FunctionDef) -> bool:
    module = module_of(constructor)
    return not returns(constructor) and module.starts_line(module.start(constructor.body[-1]))


def _missing(declared: Declared) -> tuple[list[str], str | None]:
    """The lines that complete the declaration, or what a person must supply."""
    project, own, lines = declared.project, declared.own, []
    defined = members(project, declared.cls)
    if "possible_agents" not in defined:
        ids = declared.ids()
        if ids is None:
            return [], "`possible_agents`, the ids of all agents,"
        lines.append(f"{own}.possible_agents = {ids}")
    if "agents" not in defined:
        lines.append(f"{own}.agents = list({own}.possible_agents)")
    for name in _SPACES:
        if f"{name}s" in defined:
            continue
        if not declared.has(name) and not project.classes.method(declared.cls, f"get_{name}"):
            return [], f"`{name}s`, a space for each agent,"
        # RLlib's getter looks an agent up only in gymnasium's Dict.
        space = f"{name}[agent]" if declared.is_plain_dict(name) else f"get_{name}(agent)"
        each = f"agent: {own}.{space} for agent in {own}.possible_agents"
        lines.append(f"{own}.{name}s = {{\n    {each}\n}}")
    return lines, None
