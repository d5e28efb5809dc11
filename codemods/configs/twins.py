"""TensorFlow models that stand in for a torch model when that framework is asked for."""

import ast
import re
from collections.abc import Iterator

from ..index.project import Project, fact
from ..index.syntax import ancestors, last_name, parent, source_of, text_of, within
from .registry import is_tensorflow

_FRAMEWORK = re.compile(r"torch|framework|(?<![a-z])tf", re.IGNORECASE)
_REGISTER = ("register_custom_model", "register_model")
_TORCH = ("ray.rllib.models.torch.*", "ray.rllib.core.*RLModule")


@fact
def twins(project: Project) -> dict[ast.ClassDef, tuple[ast.AST, ast.ClassDef]]:
    """For each, where it is picked, and the torch class that the other branch picks."""
    tensorflow = project.subclasses_of("ray.rllib.*.tf.*")
    if not tensorflow:
        return {}
    torch = [c for c in project.subclasses_of(*_TORCH) if not is_tensorflow(project, c)]
    torch = [c for c in torch if not project.classes.inherits(c, "ray.rllib.*_action_dist.*")]
    picked = {
        (choice, not branch): cls for cls in torch for _, choice, branch in _picks(project, cls)
    }
    return {
        cls: (place, picked[choice, branch])
        for cls in tensorflow
        for place, choice, branch in _picks(project, cls)
        if (choice, branch) in picked
    }


def _picks(project: Project, cls: ast.ClassDef) -> Iterator[tuple[ast.AST, ast.AST, bool]]:
    """Each mention of the class, or of its registered name, under a test of the framework."""
    uses = project.flow.uses(cls)
    places: list[ast.AST] = [use for use in uses if isinstance(use, ast.Name | ast.Attribute)]
    for call in map(parent, list(places)):
        if isinstance(call, ast.Call) and last_name(call) in _REGISTER:
            places += project.strings(*filter(None, map(text_of, call.args[:1])))
    for place in places:
        choice = next((o for o in ancestors(place) if isinstance(o, ast.If | ast.IfExp)), None)
        if choice and _FRAMEWORK.search(source_of(choice.test)) and not within(place, choice.test):
            body = choice.body if isinstance(choice.body, list) else [choice.body]
            yield place, choice, any(place is part or within(place, part) for part in body)
