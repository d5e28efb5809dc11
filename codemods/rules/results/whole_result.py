import ast
import re
from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.module import Module
from ...index.project import Project
from ...index.syntax import all_nodes, enclosing, last_name, parent, statement_of
from .names import flat_names
from .owners import owners_of, uses_rllib
from .suspects import TELLING, new_place
from .values import Value, own_keys, step_from, step_with, values

_FIELD = re.compile(rf"(?:%\(|\{{(?:\w*\[)?)({'|'.join(TELLING)})[]}}:!)]")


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
    for module in project.mentioning(*TELLING) if uses_rllib(project) else ():
        for node, key, places in _indirect_keys(project, module):
            wholes = [whole for place in places for whole in _whole_results(project, place)]
            if wholes and node not in handled and key not in own_keys(project):
                owners = owners_of(project, node, (v.algorithm or v.origin for v in wholes))
                message = f"`{key}` has moved{new_place(key)}. Look it up there."
                yield owners.manual(node, message)


def _indirect_keys(project: Project, module: Module) -> Iterator[tuple[ast.AST, str, list]]:
    """Each with the expressions in which a result would have to stand."""
    for text, nodes in module.strings.items():
        field = _FIELD.search(text)
        for node in nodes if field or text in TELLING else ():
            outer = parent(node)
            if field:
                yield node, field[1], [statement_of(use) for use in project.flow.uses(node)]
            elif last_name(outer) == "itemgetter" or isinstance(outer, ast.Compare):
                yield node, text, [] if step_with(node) else [_loop_around(outer)]
            elif isinstance(outer, ast.List | ast.Tuple | ast.Set):
                tests = (parent(use) for use in project.flow.uses(outer))
                yield node, text, [_loop_around(t) for t in tests if isinstance(t, ast.Compare)]
    for key in TELLING:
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
