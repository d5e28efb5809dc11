from collections.abc import Iterator

from ...configs.given import values_given
from ...configs.model_plan import model_plans
from ...configs.runs import runs
from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...models.distributions import chosen_distribution, registrations

OPTION = "custom_action_dist"


@rule(
    "RM293",
    Stage.TWO,
    before='launcher.start(custom_action_dist="cautious")',
    after='config.training(model={"custom_action_dist": "cautious"})',
)
def untraced_distribution_name(project: Project) -> Iterator[Finding]:
    """A registered distribution is named in settings whose way to RLlib cannot be traced.

    Those settings still need the registration, so it stays, and the class with it.
    """
    if not registrations(project):
        return
    variants = (v for plan in model_plans(project) for v in (*plan.variants, *plan.sub_models))
    layers = (layer for variant in variants for layer in variant.layers)
    traced = [entry.value for layer in layers for entry in layer.entries(OPTION)]
    for run in runs(project):  # `chosen_model` reads the option in configs that have moved.
        for model in run.inside("model_config"), *(policy.model for policy in run.policies.specs):
            traced += (entry.value for entry in model.find(OPTION))
    reached = {origin for value in traced for origin in project.flow.origins(value)}
    for value in values_given(project, OPTION):
        for origin in set(project.flow.origins(value)) - reached:
            name = project.flow.constant(origin)
            if name is not None and (anchors := chosen_distribution(project, name).anchors):
                yield manual(
                    value,
                    f"This `{OPTION}` cannot be traced to an RLlib config. Set it in the config "
                    "itself, or pass `with_distribution(model class, distribution class)` as the "
                    "`module_class` there and delete it.",
                    anchors,
                )
                break
