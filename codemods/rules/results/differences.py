"""What results mean on the two stacks, where no rewrite can make it the same."""

import ast
from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from .chains import chains
from .names import Use, flat_names
from .owners import Owners
from .paths import EPISODES, EVALUATION, Path

_NOTES = {
    "episodes": (
        "Episode statistics now cover one iteration, not the last 100 episodes: they are noisier, "
        "and NaN after an iteration in which no episode ended."
    ),
    "length": "Without remote env runners, PPO's episode lengths gain a step at each cut.",
    "learner": (
        "Loss statistics are now those of the last minibatch, some under new names, and the KL "
        "coefficient is the one after adaptation."
    ),
    "evaluation": "Between evaluations, results now repeat the last one's values.",
}
_NOT_ON_OLD_STACK = ("episodes_total",)


@rule("RM440", Stage.TWO, before='result["episode_reward_mean"]', after="# Per iteration now.")
def result_meanings(project: Project) -> Iterator[Finding]:
    """Some results are computed over other data than before.

    Reward thresholds and the choice of the best checkpoint see a noisier number.
    """
    readers: list[tuple[ast.AST, Owners, Path]] = []
    readers += ((c.node, c.owners, c.paths[0]) for c in chains(project) if not c.from_logs)
    readers += ((n.node, n.owners, n.path) for n in flat_names(project) if n.use > Use.COLUMN)
    told: set[tuple[str, Owners]] = set()
    for node, owners, path in readers:
        if path[0] in _NOT_ON_OLD_STACK and owners.runs:
            yield owners.if_staying(
                node, f"Ray's old stack no longer reports `{path[0]}`. Add up `num_episodes`."
            )
        kind = _kind(path)
        if kind and owners.leave_old_stack and (kind, owners) not in told:
            told.add((kind, owners))
            yield owners.note(node, _NOTES[kind])


def _kind(path: Path) -> str | None:
    if path[:2] == ("info", "learner"):
        return "learner"
    if path[0] == EVALUATION:
        return "evaluation"
    if path[:2] == (EPISODES, "episode_len_mean"):
        return "length"
    return "episodes" if path[0] == EPISODES and path[1:2] != ("num_episodes",) else None
