import ast
from collections.abc import Iterator

from ...configs.environments import environment_of
from ...configs.runs import runs_near
from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import enclosing, parent
from .creators import adapt, can_wrap
from .tables import PETTING_ZOO_WRAPPERS
from .unresolved import petting_zoo_games


@rule(
    "RM164",
    Stage.TWO,
    before='register_env("tag", lambda config: PettingZooEnv(Tag()))',
    after='register_env("tag", observed_steps(lambda config: PettingZooEnv(Tag())))',
)
def agents_leave_at_once(project: Project) -> Iterator[Finding]:
    """Where the agents of a turn-based PettingZoo game all leave at once, each gets a last step.

    RLlib's wrapper fetches an agent's last observation in that agent's turn. The old stack made up
    one that was missing, and counted the agent as terminated. The new stack stops with an error.
    """
    calls = project.calls_to(*PETTING_ZOO_WRAPPERS)
    games = petting_zoo_games(project) if calls else ()
    exits = [target for cls in games for target in _common_exits(project, cls)]
    runs = dict.fromkeys(run for call in calls if exits for run in runs_near(project, call))

    def may_be_game(creator: ast.expr) -> bool:
        env = environment_of(project, [creator])
        return env.multi_agent or not all(isinstance(kind, ast.ClassDef) for kind in env.kinds)

    for run in (run for run in runs if not run.on_new_stack and not run.is_obsolete):
        if can_wrap(project, run):
            message = "Agents that leave without a last observation now get one."
            yield from adapt(project, run, "observed_steps", message, may_be_game)
        else:
            message = (
                "The new stack needs each agent's last observation, which is lost when all "
                "leave at once. Remove one agent in each turn, as `_was_dead_step` does."
            )
            yield from (manual(target, message, [run.anchor]) for target in exits)


def _common_exits(project: Project, cls: ast.ClassDef) -> Iterator[ast.Attribute]:
    """Each `self.agents = []` that a turn can reach."""
    in_turns = project.classes.inherits(cls, "pettingzoo.*AECEnv")
    for target in project.flow.self_accesses(cls).get("agents", ()) if in_turns else ():
        method = enclosing(target, ast.FunctionDef)
        match parent(target):
            case ast.Assign(value=ast.List(elts=[])) if method and _steps(project, cls, method):
                yield target


def _steps(project: Project, cls: ast.ClassDef, method: ast.FunctionDef) -> bool:
    """Whether the method is `step`, or is called from there."""
    reads = project.flow.self_accesses(cls).get(method.name, ())
    callers = (enclosing(read, ast.FunctionDef) for read in reads)
    return any(function and function.name == "step" for function in (method, *callers))
