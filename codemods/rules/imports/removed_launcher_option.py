from collections.abc import Iterator

from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from .arguments import all_arguments
from .launcher_options import GONE


@rule(
    "RM122",
    Stage.ONE,
    before="tune.run(PPO, loggers=[WandbLogger])",
    after="tune.run(PPO, callbacks=[WandbLoggerCallback()])",
)
def removed_launcher_option(project: Project) -> Iterator[Finding]:
    """An option of Tune is gone, and what replaces it works in another way.

    It fails on both stacks alike, so it holds no unit back.
    """
    for launcher, advice in GONE.items():
        for given in all_arguments(project, launcher):
            if given.key in advice and project.flow.constant(given.value) not in (None, False):
                yield manual(given.name, f"Ray no longer takes `{given.key}`. {advice[given.key]}")
