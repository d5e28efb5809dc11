from collections.abc import Iterator

from ...configs.model_plan import model_plans
from ...configs.twins import twins
from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project


@rule(
    "RM326",
    Stage.TWO,
    before='register_model("net", TorchNet if args.framework == "torch" else KerasNet)',
    after='register_model("net", TorchNet)',
)
def tensorflow_branch(project: Project) -> Iterator[Finding]:
    """A TensorFlow model is picked in place of a torch model that has moved.

    The config now runs on torch. Asking for TensorFlow raises when the module is built, so delete
    that branch, and its option's default if it has one.
    """
    staying = {anchor for plan in model_plans(project) for anchor in plan.anchors}
    for cls, (place, torch) in twins(project).items():
        if cls in staying:  # A config of its own uses it.
            continue
        message = (
            f"Picking `{cls.name}` now fails: the config has moved to torch with `{torch.name}`. "
            "Delete the TensorFlow branch."
        )
        finding = manual(place, message)
        finding.gap, finding.follows = None, (torch,)
        yield finding
