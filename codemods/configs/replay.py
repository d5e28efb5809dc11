"""Replay buffers, by their old and new names."""

from .runs import Run

OLD_UNIFORM, OLD_PRIORITIZED = "MultiAgentReplayBuffer", "MultiAgentPrioritizedReplayBuffer"
IS_PRIORITIZED = {
    OLD_UNIFORM: False,
    OLD_PRIORITIZED: True,
    "ReplayBuffer": False,
    "PrioritizedReplayBuffer": True,
}
LOOSE_KEYS = {
    "buffer_size": "capacity",
    "prioritized_replay_alpha": "prioritized_replay_alpha",
    "prioritized_replay_beta": "prioritized_replay_beta",
    "prioritized_replay_eps": "prioritized_replay_eps",
}
"""Ray 1.x had these at the top level."""
_CAPACITY = {"DQN": 50_000, "SAC": 1_000_000}


def replays(run: Run) -> int | None:
    """The default capacity of the run's buffer, if it has one."""
    return _CAPACITY.get(run.algorithm or "")


def new_buffer(prioritized: bool, multi_agent: bool) -> str:
    return "MultiAgent" * multi_agent + "Prioritized" * prioritized + "EpisodeReplayBuffer"
