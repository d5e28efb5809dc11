from collections.abc import Iterator

from ...configs.algorithms import KEPT
from ...engine.findings import Finding, Stage, note, rule
from ...index.project import Project
from .algorithm_name import ALGORITHM_NAMES, names_given


@rule("RM128", Stage.ONE, before='tune.run("PPO")', after='tune.run("PPO")  # with Pillow')
def algorithm_by_name(project: Project) -> Iterator[Finding]:
    """Looking an algorithm up by name needs Pillow.

    Tune then imports every algorithm, and `ray[rllib]` does not install what DreamerV3 needs.
    """
    for node, name in names_given(project).items():
        if ALGORITHM_NAMES.get(name, name) in KEPT:
            yield note(node, "Tune needs Pillow to find an algorithm by name: pip install pillow.")
