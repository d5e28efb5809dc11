from collections.abc import Iterator

from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ..imports.dependents import units_needing
from .reach import runs_using

OLD_STACK_ENVS = ("VectorEnv", "BaseEnv", "ExternalEnv", "ExternalMultiAgentEnv")


@rule(
    "RM162",
    Stage.TWO,
    before="class Batched(VectorEnv): ...",
    after="class Batched(gymnasium.vector.VectorEnv): ...",
)
def old_stack_environment(project: Project) -> Iterator[Finding]:
    """An environment is one of RLlib's own `VectorEnv`, `BaseEnv` or `ExternalEnv` classes.

    Only the old stack's sampler can step these.
    """
    for name in OLD_STACK_ENVS:
        for cls in project.subclasses_of(f"ray.rllib*.{name}"):
            message = f"The new stack cannot step a `{name}`. Make `{cls.name}` a gymnasium env."
            anchors = [run.anchor for run in runs_using(project, cls)]
            for anchor in anchors or units_needing(project, cls) or [cls]:
                yield manual(cls, message, [anchor])
