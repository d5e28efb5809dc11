import ast
from collections.abc import Iterator

from ...configs.given import values_given
from ...configs.model_uses import model_uses
from ...configs.registry import choice_of, is_tensorflow
from ...configs.runs import Run, runs
from ...configs.settings import Settings, merged
from ...engine.findings import Finding, Stage, manual, note, rule
from ...index.project import Project
from ..results.owners import is_generated


@rule(
    "RM333",
    Stage.TWO,
    before='SWEEP = [{"custom_model": Net}]  # Only code that cannot be followed reads it.',
    after='config.training(model=tune.grid_search([{"custom_model": Net}]))',
)
def untraced_model(project: Project) -> Iterator[Finding]:
    """A dict names this model, and its way into an RLlib config cannot be traced.

    The dict stays as it is, so it would name a class that is no `ModelV2` any more. The model
    waits, unless a config that can be traced uses it too.
    """
    traced = [entry.value for run in runs(project) for entry in _models(run).find("custom_model")]
    traced += (use.where for use in model_uses(project) if isinstance(use.where, ast.expr))
    reached = {origin for value in traced for origin in project.flow.origins(value)}
    used = {cls for use in model_uses(project) for cls in use.classes}
    for value in values_given(project, "custom_model"):
        if is_generated(value) or reached.issuperset(project.flow.origins(value)):
            continue
        choice = choice_of(project, value, [])
        for cls in () if choice.guessed else choice.own:
            if is_tensorflow(project, cls) or project.classes.inherits(cls, "ray.rllib.core.*"):
                continue
            message = (
                f"This names `{cls.name}`, and its way to RLlib cannot be traced. Port these "
                "settings to `rl_module_spec` and `model_config`"
            )
            if cls in used:
                yield note(value, f"{message} if they are still in use.", [cls])
            else:
                yield manual(value, f"{message}, or silence RM333 here.", [cls])


def _models(run: Run) -> Settings:
    return merged([run.model, *(policy.model for policy in run.policies.specs)])
