from collections.abc import Iterator

from ...configs.age import is_for_ray_one
from ...configs.folding import Folded, fold
from ...configs.replay import LOOSE_KEYS, OLD_PRIORITIZED, OLD_UNIFORM, replays
from ...configs.rewrites import dict_text, is_searched, movable_runs, stated
from ...configs.runs import Run
from ...engine.edits import quoted
from ...engine.findings import Finding, Stage, rule
from ...index.flow import UNKNOWN
from ...index.project import Project
from .replay_keys import BUFFER_KEY, LOOSE, PRIORITIES, STAYING

_LEARNING_STARTS = "num_steps_sampled_before_learning_starts"


@rule(
    "RM307",
    Stage.ONE,
    before='{"buffer_size": 5000, "prioritized_replay": False}',
    after='{"replay_buffer_config": {"type": "MultiAgentReplayBuffer", "capacity": 5000}}',
)
def loose_replay_key(project: Project) -> Iterator[Finding]:
    """The replay keys of Ray 1.x move into `replay_buffer_config`.

    At the top level they have no effect.
    """
    for run in filter(replays, movable_runs(project)):
        uniform = run.algorithm == "SAC" and is_for_ray_one(run)
        groups = fold(run, BUFFER_KEY, LOOSE, STAYING) if _has_loose_keys(run) else []
        if uniform and not run.find(BUFFER_KEY, *LOOSE):
            buffer = {"type": quoted(OLD_UNIFORM, run.where), "capacity": str(replays(run))}
            message = "Stated the uniform replay buffer that SAC had."
            yield from stated(run, BUFFER_KEY, dict_text(buffer, run.where), message)
        for group in groups or ():
            yield from _gathered(run, group, not uniform)


def _has_loose_keys(run: Run) -> bool:
    inner = (entry.key for entry in run.inside(BUFFER_KEY).entries)
    return bool(run.find(*LOOSE)) or not {"learning_starts", "buffer_size"}.isdisjoint(inner)


def _gathered(run: Run, group: Folded, prioritized_by_default: bool) -> Iterator[Finding]:
    near, values = group.site.holder, group.values
    if "prioritized_replay" in values and is_searched(run.project, values["prioritized_replay"]):
        return  # No `if` can choose on a search space; stage two reports the key.
    kinds = [quoted(name, near) for name in (OLD_UNIFORM, OLD_PRIORITIZED)]
    prioritized = group.constant("prioritized_replay", prioritized_by_default)
    kind = kinds[bool(prioritized)]
    if prioritized is UNKNOWN:
        kind = f"{kinds[1]} if {group.text('prioritized_replay', '')} else {kinds[0]}"
    if "type" in values:
        prioritized = False  # The type decides, and its own defaults apply.
    items = {"type": kind, "capacity": str(replays(run)), **(PRIORITIES if prioritized else {})}
    for key in values:
        if key not in ("prioritized_replay", "learning_starts"):
            items[LOOSE_KEYS.get(key, key)] = group.text(key, "")
    settings = {BUFFER_KEY: dict_text(items, near)}
    if "learning_starts" in values:
        settings[_LEARNING_STARTS] = group.text("learning_starts", "")
    yield from group.replaced(settings, f"Replay settings now live in `{BUFFER_KEY}`.")
