from collections.abc import Iterator

from ...configs.algorithms import REMOVED
from ...configs.runs import runs
from ...engine.findings import Finding, Stage, manual, rule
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

    No other is put in its place: that choice changes the experiment. A config that also serves an
    algorithm which Ray still has moves for that one.
    """
    for run in runs(project):
        for algorithm in sorted(set(run.algorithms).intersection(REMOVED)):
            places = (where for where, t in algorithm_places(run) if t.algorithm == algorithm)
            message = (
                f"Ray no longer has {algorithm}. Choose another algorithm, or keep an old Ray."
            )
            # Staying on the old stack would not bring it back, so the others need not wait.
            unit = [run.anchor] if set(run.algorithms) <= set(REMOVED) else []
            yield manual(next(places, run.where), message, unit, on_old_stack=True)
