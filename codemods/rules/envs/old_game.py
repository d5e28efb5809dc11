import ast
from collections.abc import Iterator

from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import returns
from .old_api import takes_seed
from .tables import PETTING_ZOO_WRAPPERS
from .unresolved import petting_zoo_games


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
    for cls in petting_zoo_games(project) if project.calls_to(*PETTING_ZOO_WRAPPERS) else ():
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
