"""Which config uses which model class, with which options."""

from typing import Any

from ..index.flow import UNKNOWN
from ..index.project import Project, fact
from ..models.contract import ModelUse
from .registry import choice_of
from .runs import runs
from .settings import Settings
from .tracing import tracer


def _values(project: Project, settings: Settings) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for entry in settings.entries:
        if entry.key:
            value = project.flow.constant(entry.value)
            found[entry.key] = value if found.get(entry.key, value) == value else UNKNOWN
    return found


@fact
def model_uses(project: Project) -> list[ModelUse]:
    found = []
    for run in runs(project):
        custom = tracer(project).inside(run.model, "custom_model_config")
        options = _values(project, run.model)
        options.pop("custom_model_config", None)
        for entry in run.model.find("custom_model"):
            choice = choice_of(project, entry.value, run.modules)
            use = ModelUse(run.anchor, entry.value, choice.own, run.algorithm)
            use.options, use.custom = options, _values(project, custom)
            use.options_complete, use.custom_complete = run.model.complete, custom.complete
            use.by_dotted_path = choice.by_dotted_path
            use.env = next(iter(run.setting("env")), None) if not run.multi_agent else None
            found.append(use)
    return found
