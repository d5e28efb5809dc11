"""Configs that record what they sample, through `output`."""

from ..index.flow import UNKNOWN
from .age import is_old
from .rewrites import constants, only
from .runs import Run
from .tracing import tracer


def records(run: Run) -> bool:
    values = run.setting("output")
    return any(not only(run.project, value, None, False) for value in values) and is_old(run)


def writes_json(run: Run) -> bool:
    """Whether `output` is a path or "logdir", as opposed to a writer or a dataset."""
    project = run.project
    for value in run.setting("output"):
        origins = tracer(project).values(value)
        for origin, literal in zip(origins, constants(project, value), strict=True):
            is_code = hasattr(origin, "body") or project.names.qualified(origin)
            if literal == "dataset" or (literal is UNKNOWN and is_code):
                return False
    return True
