from collections.abc import Iterator

from ...configs.model_options import EARLIER_STEPS
from ...configs.model_plan import model_plans
from ...engine.findings import Finding, Stage, note, rule
from ...index.project import Project
from ...models.model import models


@rule(
    "RM223",
    Stage.TWO,
    before='ViewRequirement("actions", shift="-3:-1")',
    after='History("actions", shift="-3:-1")',
)
def longer_history(project: Project) -> Iterator[Finding]:
    """Past actions and rewards are now the same in sampling and in training.

    With a view further back than one step, such as attention's memory, the old sampler and the
    old train batch could disagree about them by a step, or at an episode's start. Both
    now get the documented values.
    """
    message = (
        "With views further back than one step, the old sampler and train batch could disagree on "
        "past actions and rewards. They now agree."
    )
    for family, model in models(project).items():
        views = [view for views in model.views.declared.values() for view in views]
        attends = model.has_memory or any("use_attention" in use.cores for use in family.uses)
        if views and model.views.lookback != 1:
            yield note(views[0], message, family.models[:1])
        elif attends and model.has_history:
            yield note(family.roots[0], message, family.models[:1])
    for plan in model_plans(project):
        for variant in () if plan.run.on_new_stack else plan.variants:
            counts = [key for key in EARLIER_STEPS if variant.attends and variant.constant(key)]
            for key in counts[:1]:
                yield note(variant.entries(key)[0].name, message, [plan.run.anchor])
