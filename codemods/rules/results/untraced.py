"""Old keys that are read from something of unknown shape."""

import ast
import re
from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.module import Module
from ...index.project import Project
from ...index.syntax import all_nodes, enclosing, is_read, last_name, parent, statement_of, text_of
from .chains import key_uses
from .names import flat_names
from .owners import owners_of, uses_rllib
from .paths import Moved, translate
from .targets import shown
from .values import Shape, Value, own_keys, step_from, step_with, values

_TELLING = ("episode_reward_mean", "episode_reward_min", "episode_reward_max", "episode_len_mean")
_TELLING += ("timesteps_total", "episodes_total", "agent_timesteps_total", "learner_stats")
_FIELD = re.compile(rf"(?:%\(|\{{(?:\w*\[)?)({'|'.join(_TELLING)})[]}}:!)]")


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
        if key not in _TELLING or node in handled or key in written | own_keys(project):
            continue
        for step in filter(None, map(step_with, uses)):
            shapes = {value.shape for value in values(project).of(step.container)}
            if shapes == {Shape.UNKNOWN} and step.how in ("index", "get"):
                message = f"If this reads a new run's result, `{key}` has moved{_new_place(key)}."
                yield owners_of(project, step.node).manual(step.node, message, blocks=False)


def _is_written(node: ast.expr, handled: set) -> bool:
    """Whether the project keeps a dict of its own with this key, other than to log it."""
    step, outer = step_with(node), parent(node)
    if step is not None:
        return step.how == "index" and not is_read(step.node) and node not in handled
    kept = isinstance(outer, ast.Dict) and not isinstance(parent(outer), ast.Call)
    return kept and node in outer.keys and node not in handled


def _new_place(key: str) -> str:
    today = translate((key,), Stage.ONE)
    target = translate(today.path, Stage.TWO) if isinstance(today, Moved) else today
    return (
        f" to {shown(target.path)}" if isinstance(target, Moved) and target.path != (key,) else ""
    )


@rule(
    "RM431",
    Stage.TWO,
    before='print("{episode_reward_mean}".format(**result))',
    after='print(result["env_runners"].get("episode_return_mean"))',
)
def key_of_whole_result(project: Project) -> Iterator[Finding]:
    """An old key is picked from a result by a format string, a filter or a parameter's name.

    A filter over the result's items would find nothing, without an error.
    """
    handled = {name.node for name in flat_names(project)}
    for module in project.mentioning(*_TELLING) if uses_rllib(project) else ():
        for node, key, places in _indirect_keys(project, module):
            wholes = [whole for place in places for whole in _whole_results(project, place)]
            if wholes and node not in handled and key not in own_keys(project):
                owners = owners_of(project, node, (v.algorithm or v.origin for v in wholes))
                message = f"`{key}` has moved{_new_place(key)}. Look it up there."
                yield owners.manual(node, message)


def _indirect_keys(project: Project, module: Module) -> Iterator[tuple[ast.AST, str, list]]:
    """Each with the expressions in which a result would have to stand."""
    for text, nodes in module.strings.items():
        field = _FIELD.search(text)
        for node in nodes if field or text in _TELLING else ():
            outer = parent(node)
            if field:
                yield node, field[1], [statement_of(use) for use in project.flow.uses(node)]
            elif last_name(outer) == "itemgetter" or isinstance(outer, ast.Compare):
                yield node, text, [] if step_with(node) else [_loop_around(outer)]
            elif isinstance(outer, ast.List | ast.Tuple | ast.Set):
                tests = (parent(use) for use in project.flow.uses(outer))
                yield node, text, [_loop_around(t) for t in tests if isinstance(t, ast.Compare)]
    for key in _TELLING:
        for parameter in (n for n in module.declarations.get(key, ()) if isinstance(n, ast.arg)):
            calls = project.flow.callers(parent(parent(parameter)))
            yield parameter, key, [k for call in calls for k in call.keywords if k.arg is None]


def _loop_around(node: ast.AST) -> ast.AST:
    loop = enclosing(node, ast.For) if isinstance(statement_of(node), ast.If) else None
    return loop.iter if loop else statement_of(node)


def _whole_results(project: Project, place: ast.AST) -> Iterator[Value]:
    for node in all_nodes(place):
        if isinstance(node, ast.Name | ast.Call) and not step_from(node):
            yield from (value for value in values(project).nested(node) if not value.path)
