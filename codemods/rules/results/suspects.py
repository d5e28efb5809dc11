"""Old keys that may be read from a result, and where they are now."""

from ...engine.findings import Stage
from .paths import Moved, translate
from .targets import shown

TELLING = ("episode_reward_mean", "episode_reward_min", "episode_reward_max", "episode_len_mean")
TELLING += ("timesteps_total", "episodes_total", "agent_timesteps_total", "learner_stats")


def new_place(key: str) -> str:
    today = translate((key,), Stage.ONE)
    target = translate(today.path, Stage.TWO) if isinstance(today, Moved) else today
    return (
        f" to {shown(target.path)}" if isinstance(target, Moved) and target.path != (key,) else ""
    )
