from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from .chains import chains
from .reads import rewrite_read
from .variable_keys import rewrite_converted_reads


@rule(
    "RM410",
    Stage.TWO,
    before='lr = result["info"]["learner"]["default_policy"]["learner_stats"]["cur_lr"]',
    after='lr = result["learners"]["default_policy"]["default_optimizer_learning_rate"]',
)
def new_result_key(project: Project) -> Iterator[Finding]:
    """Results are read from where the new stack reports them.

    Step counts are floats now, and episode keys are missing until an episode has ended; the
    new reads give the old types and NaN. A value that has no successor is reported.
    """
    for chain in chains(project):
        yield from rewrite_read(chain, Stage.TWO)
    yield from rewrite_converted_reads(project, Stage.TWO)
