"""Configs that are read back from the `params.pkl` which Tune wrote for the project's own run."""

import ast

from ..index.project import Project, fact
from ..index.syntax import call_of, last_name, parent
from .keys import SAVED
from .launches import Launch, launches
from .outside import is_pickled
from .tracing import tracer

_FILE = "params.pkl"


@fact
def saved_configs(project: Project) -> list[ast.Call]:
    """The loads that now count as the config which was saved.

    A script that only restores is left apart, so that its blockers do not hold the training back.
    One that sets the model or the callbacks is tied to the training anyway.
    """
    found = []
    for module in project.mentioning("pkl", spelled=_FILE):
        loads = map(call_of, module.attributes.get("load", ()) if _FILE in module.text else ())
        for load in (call for call in loads if call and is_pickled(project, call)):
            if last_name(parent(load)) != SAVED and _opens_params(project, load):
                for config in (configs := _saved_from(project, load)):
                    tracer(project).connect(config, load)
                if configs:
                    found.append(load)
    return found


def _opens_params(project: Project, load: ast.Call) -> bool:
    """Whether the file's name is among the text from which the argument is made."""

    def parts(node: ast.AST) -> list[ast.AST] | None:
        if isinstance(outer := parent(node), ast.withitem) and outer.optional_vars is node:
            return [outer.context_expr]
        made_of = isinstance(node, ast.Call | ast.BinOp | ast.JoinedStr | ast.FormattedValue)
        inner = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        return [*inner, *project.flow.sources(node)] if made_of else None

    origins = project.flow.origins_of_all(load.args[:1], parts)
    return any(str(getattr(origin, "value", "")).endswith(_FILE) for origin in origins)


def _saved_from(project: Project, load: ast.Call) -> list[ast.expr]:
    trace = tracer(project)
    loaded = trace.trace([load])
    tuned = [one for one in launches(project) if _is_tuned(project, one)]
    if resumed := [one.config for one in tuned if one.config and loaded.holds(one.config)]:
        return [base for config in resumed for base in trace.without_overlays([config]).bases]
    model = trace.inside(loaded, "model")
    tied = loaded.find("callbacks", "model") or model.find("custom_model")
    tuned = [one for one in tuned if one.certain]
    return [tuned[0].config] if tied and len(tuned) == 1 and tuned[0].config else []


def _is_tuned(project: Project, launch: Launch) -> bool:
    callee = getattr(launch.call, "func", launch.call)
    return project.names.matches(callee, "ray.tune*.run", "ray.tune*.Tuner")
