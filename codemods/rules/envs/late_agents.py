import ast
from collections.abc import Iterator

from ...configs.age import is_old
from ...configs.runs import Run, runs_near
from ...engine.findings import Finding, Stage, manual, note, rule
from ...index.project import Project
from ...index.syntax import parent
from .attributes import members
from .creators import adapt, can_wrap, creators_of
from .end_flags import additions, may_outlast_agents
from .kinds import is_multi_agent, trace
from .reach import handed_over, runs_using
from .tables import PETTING_ZOO_WRAPPERS
from .unresolved import petting_zoo_games

_MESSAGE = "An episode still lasts until the environment sets `__all__`."
_RECENT_RAY = (
    "If agents join after all others are done, use Ray 2.58 or later. Earlier releases raise a "
    "`KeyError` when such a handover falls on the end of a fragment."
)
_ADVICE = (
    "The new stack ends an episode once all agents so far are done, whatever `__all__` says. If "
    "this environment can go on after that, report the last agent's end only after the next has "
    "had an observation. Then silence this finding."
)


@rule(
    "RM166",
    Stage.TWO,
    before='register_env("relay", lambda config: Relay(config))',
    after='register_env("relay", observed_steps(lambda config: Relay(config)))',
)
def late_agents(project: Project) -> Iterator[Finding]:
    """An episode lasts until the environment sets `__all__`.

    The new stack ends it once all agents so far are done, so those that join later would never
    play. An environment whose agents end only together with `__all__` stays as it is. A run whose
    creator cannot be wrapped is reported, as is a PettingZoo game that adds agents.
    """
    for cls in handed_over(project):
        if is_multi_agent(project, cls) and project.classes.method(cls, "step"):
            runs = [run for run in _runs_of(project, cls) if _comes_from_old_stack(run, cls)]
            for run in runs if runs and may_outlast_agents(project, cls) else ():
                yield from _kept_going(run, cls)
    yield from _growing_games(project)


def _growing_games(project: Project) -> Iterator[Finding]:
    """No block serves these: RLlib's wrappers know only the spaces of the first agents."""
    calls = project.calls_to(*PETTING_ZOO_WRAPPERS)
    games = petting_zoo_games(project) if calls else ()
    for node in dict.fromkeys(node for game in games for node in additions(project, game)):
        if node.attr == "agents" and isinstance(parent(node), ast.Attribute | ast.AugAssign):
            runs = dict.fromkeys(run for call in calls for run in runs_near(project, call))
            message = f"RLlib's wrapper has no spaces for agents that join here. {_ADVICE}"
            for run in (run for run in runs if not run.on_new_stack and not run.is_obsolete):
                yield manual(node, message, [run.anchor])


def _runs_of(project: Project, cls: ast.ClassDef) -> list[Run]:
    """For a class that no creator shows, the runs nearby that do not show their environment."""
    if any(runs_using(project, kind) for kind in project.classes.descendants(cls)):
        return runs_using(project, cls)
    return [run for run in runs_near(project, cls) if run.multi_agent and _hides_env(run)]


def _hides_env(run: Run) -> bool:
    return any(_is_hidden(run.project, value) for value in run.setting("env"))


def _is_hidden(project: Project, creator: ast.expr) -> bool:
    traced = trace(project, creator, creator=True)
    makers = (getattr(origin, "func", origin) for origin in traced.unknown)
    return not all(map(project.names.qualified, makers))


def _comes_from_old_stack(run: Run, cls: ast.ClassDef) -> bool:
    if run.on_new_stack or run.is_obsolete:
        return False
    return is_old(run) or "possible_agents" not in members(run.project, cls)


def _kept_going(run: Run, cls: ast.ClassDef) -> Iterator[Finding]:
    project = run.project

    def may_build_it(creator: ast.expr) -> bool:
        if cls in trace(project, creator, creator=True).classes:
            return True
        return run.multi_agent and _is_hidden(project, creator)

    if can_wrap(project, run):
        yield from adapt(project, run, "observed_steps", _MESSAGE, may_build_it)
        if any(map(may_build_it, creators_of(project, run) or ())):
            yield note(cls, _RECENT_RAY, [run.anchor])
    elif run.multi_agent:
        yield manual(cls, _ADVICE, [run.anchor])
