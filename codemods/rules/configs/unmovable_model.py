from collections.abc import Iterator

from ...configs.model_options import Variant
from ...configs.model_plan import ModelPlan, has_own_options, model_plans
from ...configs.rewrites import blocker, movable_runs, only
from ...engine.findings import Finding, Stage, rule
from ...index.flow import UNKNOWN
from ...index.project import Project
from ...models.vocabulary import CORE_WRAPPERS

_UNSUPPORTED = {
    "custom_preprocessor": "Move its work to an environment wrapper or a connector.",
    "_time_major": "Batches are always batch-major now: transpose inside the module.",
}


@rule(
    "RM332",
    Stage.TWO,
    before='config.training(model={"_time_major": True})',
    after="config.rl_module(rl_module_spec=RLModuleSpec(module_class=TimeMajorNet))",
)
def unmovable_model(project: Project) -> Iterator[Finding]:
    """A model setting has no counterpart, or names a class that is not in the project.

    The new stack would build its default network in its place, or fail.
    """
    movable = set(movable_runs(project))
    for plan in model_plans(project):
        if plan.run in movable:
            for variant in (*plan.variants, *plan.sub_models):
                yield from _of_variant(plan, variant)
    for run in movable_runs(project):
        for entry in run.find("model") if run.on_new_stack and has_own_options(run) else ():
            yield blocker(run, entry.name, "The new stack ignores `model`. Use `model_config`.")
        for entry in run.evaluation.find("model"):
            yield blocker(
                run, entry.name, "Evaluation uses the trained module. Delete `model` here."
            )
        for entry in () if run.on_new_stack else run.settings.find("vf_share_layers"):
            message = (
                "`vf_share_layers` has no effect at the top level. Move it into the model dict."
            )
            yield blocker(run, entry.name, message)


def _of_variant(plan: ModelPlan, variant: Variant) -> Iterator[Finding]:
    run = plan.run
    for key, advice in _UNSUPPORTED.items():
        for entry in variant.entries(key):
            if not only(run.project, entry.value, None, False):
                yield blocker(run, entry.name, f"The new stack has no `{key}`. {advice}")
    for entry, choice in variant.models:
        if choice.foreign:
            message = "This names a library's old-stack class. Copy it into the project, and rerun."
            yield blocker(run, entry.name, message)
        elif choice.unknown:
            message = "Nothing in the project registers this name. Pass the class, and rerun."
            yield blocker(run, entry.name, message)
        elif plan.sub_models and variant.role == "model":
            message = (
                "SAC now takes a policy and a Q network. Name them in its two sub-model dicts."
            )
            yield blocker(run, entry.name, message)
    for entry, _, distribution in variant.distributions if run.algorithm != "DQN" else ():
        if plan.sub_models or distribution.text is None:
            message = "The module now picks its distribution. Wrap it in `with_distribution`."
            yield blocker(run, entry.name, message)
    cores = list(filter(variant.constant, CORE_WRAPPERS))
    for entry in (entry for key in cores for entry in variant.entries(key)):
        if run.algorithm in ("DQN", "SAC"):
            message = f"{run.algorithm} did not train through time. Delete it."
            yield blocker(run, entry.name, message)
        elif entry.key == "use_attention" and run.on_new_stack:
            message = "RLlib's default module has no attention. Wrap a class in `with_attention`."
            yield blocker(run, entry.name, message)
        elif entry.key == "use_attention" and all(
            variant.constant(k) is True for k in CORE_WRAPPERS
        ):
            message = "The old stack refused `use_attention` beside `use_lstm`. Delete one."
            yield blocker(run, entry.name, message)
    for entry, choice in variant.models if cores else ():
        if choice.by_dotted_path:
            message = (
                f"The old stack ignored `{cores[0]}` for a class named by its path. Delete it."
            )
            yield blocker(run, entry.name, message)
    if run.algorithm == "DQN" and run.constant("noisy") is UNKNOWN:
        message = "Noisy layers need another module class. Give `noisy` one plain value."
        yield blocker(run, run.find("noisy")[0].name, message)
