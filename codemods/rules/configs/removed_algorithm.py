from collections.abc import Iterator

from ...configs.algorithms import REMOVED
from ...configs.rewrites import blocker
from ...configs.runs import runs
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from .algorithm_places import algorithm_places


@rule(
    "RM322",
    Stage.TWO,
    before='tune.run("A3C", config=config)',
    after='tune.run("APPO", config=config)',
)
def removed_algorithm(project: Project) -> Iterator[Finding]:
    """The config is for an algorithm that Ray no longer has.

    No other is put in its place: that choice changes the experiment.
    """
    for run in runs(project):
        for algorithm in sorted(set(run.algorithms).intersection(REMOVED)):
            places = (where for where, t in algorithm_places(run) if t.algorithm == algorithm)
            message = (
                f"Ray no longer has {algorithm}. Choose another algorithm, or keep an old Ray."
            )
            finding = blocker(run, next(places, run.where), message)
            finding.on_old_stack = True
            yield finding
