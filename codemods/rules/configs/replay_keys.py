"""The keys that the replay buffer rules share."""

from ...configs.replay import LOOSE_KEYS

BUFFER_KEY = "replay_buffer_config"
LOOSE = (*LOOSE_KEYS, "prioritized_replay")
STAYING = ("capacity",)
PRIORITIES = {
    "prioritized_replay_alpha": "0.6",
    "prioritized_replay_beta": "0.4",
    "prioritized_replay_eps": "1e-6",
}
