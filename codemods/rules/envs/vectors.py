import ast
from collections.abc import Iterator

from ...configs.runs import runs_near
from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import enclosing, is_read
from ..imports.dependents import units_needing
from .reach import reach, runs_using

OLD_STACK_ENVS = ("VectorEnv", "BaseEnv", "ExternalEnv", "ExternalMultiAgentEnv")


@rule(
    "RM161",
    Stage.TWO,
    before="port = 9000 + config.vector_index",
    after="port = 9000 + next(self.counter)",
)
def vector_index(project: Project) -> Iterator[Finding]:
    """An environment reads `vector_index`, which the new stack leaves at 0 for every copy.

    Seeds, ports and file names would collide without a word. Only runs with several environments
    on one env runner are held back.
    """
    for access in filter(is_read, project.attributes("vector_index")):
        if reach(project).holds(access):
            cls = enclosing(access, ast.ClassDef)
            kinds = project.classes.descendants(cls) if cls else []
            runs = [run for kind in kinds for run in runs_using(project, kind)]
            for run in runs or runs_near(project, access):
                if run.constant("num_envs_per_env_runner", 1) != 1 and not run.on_new_stack:
                    yield manual(
                        access,
                        "The new stack gives every copy of the environment `vector_index` 0. "
                        "Number the copies yourself, or use one per env runner.",
                        [run.anchor],
                    )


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
