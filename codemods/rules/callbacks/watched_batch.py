from collections.abc import Iterator

from ...configs.rewrites import stated
from ...engine.edits import block, ref
from ...engine.findings import Finding, Link, Stage, link, rule
from ...index.project import Project
from .batch_hooks import watching_families


@rule(
    "RM513",
    Stage.TWO,
    before="config.callbacks(LogActions)  # It has `on_learn_on_batch`.",
    after="config.callbacks(LogActions).training(learner_class=with_batch_hook(PPOTorchLearner))",
)
def watched_batch(project: Project) -> Iterator[Finding | Link]:
    """A learner goes on calling an `on_learn_on_batch` that only takes statistics.

    It gets each minibatch as NumPy columns, without padding, and the policy's two spaces. Its
    results appear under `learners/<module id>/custom_metrics`.
    """
    for family in watching_families(project):
        yield link(*family.owners.anchors, *(run.anchor for run in family.owners.runs))
        for run in (run for run in family.owners.runs if not run.find("learner_class")):
            name, package = run.algorithm, (run.algorithm or "").lower()
            learner = ref(
                f"ray.rllib.algorithms.{package}.torch.{package}_torch_learner.{name}TorchLearner"
            )
            if name == "SAC":
                learner = block("sac_learner", "SACLearner")
            text = f"{block('batch_hook', 'with_batch_hook')}({learner})"
            yield from stated(
                run, "learner_class", text, "A learner now calls `on_learn_on_batch`."
            )
