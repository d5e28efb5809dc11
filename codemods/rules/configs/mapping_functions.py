"""The project's policy mapping functions, with the runs that call them."""

import ast
from collections.abc import Iterator

from ...configs.rewrites import movable_runs
from ...configs.runs import Run
from ...index.project import Project
from ...index.syntax import FUNCTIONS, Function, last_name, positional_parameters, self_parameter
from ..inference.snapshots import snapshots


def _functions(run: Run) -> Iterator[Function]:
    def unwrapped(node: ast.AST) -> list[ast.AST] | None:
        is_wrapper = isinstance(node, ast.Call) and last_name(node) == "function"
        return list(getattr(node, "args", [])) if is_wrapper else None

    for settings in run.settings, run.multiagent, run.evaluation:
        for entry in settings.find("policy_mapping_fn"):
            origins = run.project.flow.origins(entry.value, unwrapped)
            yield from (origin for origin in origins if isinstance(origin, FUNCTIONS))


def own_parameters(function: Function) -> list[ast.arg]:
    return positional_parameters(function)[bool(self_parameter(function)) :]


def mapping_functions(project: Project) -> dict[Function, list[Run]]:
    found: dict[Function, list[Run]] = {}
    for run in movable_runs(project):
        for function in _functions(run):
            found.setdefault(function, []).append(run)
    for snapshot in snapshots(project):
        origins = project.flow.origins(snapshot.mapping) if snapshot.mapping else ()
        for function in (origin for origin in origins if isinstance(origin, FUNCTIONS)):
            found.setdefault(function, []).extend(snapshot.owners.runs)
    return found
