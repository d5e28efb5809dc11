"""A filter: whether anything that RLlib or Tune is given may come from a data file.

Most projects load data for other ends. Looking back from their few configs costs far less than
following each load forwards, as `sites` does, so every step there has its reverse here.
"""

import ast
from collections.abc import Iterator

from ...index.project import Project
from ...index.syntax import call_of, is_read, last_name, module_of, parent, returns
from ..launches import launches
from ..runs import runs
from ..tracing import tracer
from .roles import RESULT_ARGUMENTS, ends
from .sites import PASSING, TAKING, WRAPPER, suffixes_of


def takes_loaded_data(project: Project) -> bool:
    traced = {launch for run in runs(project) for launch in run.launches}
    others = [launch for launch in launches(project) if launch not in traced]
    queue = [*(end.node for end in ends(project, others)), *_tune_arguments(project)]
    seen = set(queue)
    for node in queue:  # Grows on the way.
        if isinstance(node, ast.Call) and (
            last_name(node) == WRAPPER or suffixes_of(project, node)
        ):
            return True
        behind = {*project.flow.sources(node), *_behind(project, node)} - seen
        queue += behind
        seen |= behind
    return False


def _tune_arguments(project: Project) -> Iterator[ast.AST]:
    references = (node for nodes in project.ray_references.values() for node in nodes)
    for call in filter(None, map(call_of, references)):
        takes_experiments = last_name(call) in ("run_experiments", "from_json")
        yield from call.args if takes_experiments else ()
        for keyword in call.keywords:
            if takes_experiments or keyword.arg in (*RESULT_ARGUMENTS, None):
                yield keyword.value
            if keyword.arg is None and project.names.matches(call.func, "ray.tune.*"):
                yield from tracer(project).trace([keyword.value]).opaque


def _behind(project: Project, node: ast.AST) -> Iterator[ast.AST]:
    """Also where `flow.sources` gives up, because one of several origins does not tell."""
    flow = project.flow
    if isinstance(getattr(node, "ctx", None), ast.Store):
        outer = parent(node)
        if isinstance(outer, ast.For | ast.comprehension):
            yield outer.iter
        elif isinstance(outer, ast.Tuple | ast.List):
            yield outer
    elif isinstance(node, ast.Subscript):
        yield node.value
    elif isinstance(node, ast.Attribute) and not project.names.qualified(node):
        yield from (n for n in module_of(node).attributes[node.attr] if not is_read(n))
        for owner in flow.origins(node.value):
            yield from flow.attribute(owner, node.attr) or ()
    elif isinstance(node, ast.Call):
        yield from tracer(project).copied(node) or ()
        yield from node.args[:1] if last_name(node) in (*PASSING, "next") else ()
        if isinstance(node.func, ast.Attribute) and node.func.attr in TAKING:
            yield node.func.value
        for callee in flow.callees(node):
            yield from [callee.body] if isinstance(callee, ast.Lambda) else ()
            yield from filter(None, (statement.value for statement in returns(callee)))
