import ast
from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...index.syntax import is_read, parent, text_of
from .chains import key_uses
from .names import flat_names
from .owners import owners_of
from .suspects import TELLING, new_place
from .values import Shape, own_keys, step_with, values


@rule(
    "RM430",
    Stage.TWO,
    before='def plot(data):\n    return data["episode_reward_mean"]',
    after='def plot(data):\n    return data["env_runners/episode_return_mean"]',
)
def untraced_result(project: Project) -> Iterator[Finding]:
    """An old result key is read from a value that cannot be traced.

    A result dict needs nested look-ups, a data frame one name with slashes, and logs of old runs
    no change. This does not hold a unit back.
    """
    handled = {name.node for name in flat_names(project)}
    written = {text_of(node) for node in key_uses(project) if _is_written(node, handled)}
    for node, uses in key_uses(project).items():
        key = text_of(node) or ""
        if key not in TELLING or node in handled or key in written | own_keys(project):
            continue
        for step in filter(None, map(step_with, uses)):
            shapes = {value.shape for value in values(project).of(step.container)}
            if shapes == {Shape.UNKNOWN} and step.how in ("index", "get"):
                message = f"If this reads a new run's result, `{key}` has moved{new_place(key)}."
                yield owners_of(project, step.node).manual(step.node, message, blocks=False)


def _is_written(node: ast.expr, handled: set) -> bool:
    """Whether the project keeps a dict of its own with this key, other than to log it."""
    step, outer = step_with(node), parent(node)
    if step is not None:
        return step.how == "index" and not is_read(step.node) and node not in handled
    kept = isinstance(outer, ast.Dict) and not isinstance(parent(outer), ast.Call)
    return kept and node in outer.keys and node not in handled
