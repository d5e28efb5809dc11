"""RLlib's algorithms, under every name that they have had."""

import re
from functools import cache

KEPT = ("APPO", "BC", "CQL", "DQN", "DreamerV3", "IMPALA", "IQL", "MARWIL", "PPO", "SAC")
REMOVED = (
    *("A2C", "A3C", "AlphaStar", "AlphaZero", "Apex", "ApexDQN", "ApexDDPG", "ARS"),
    *("BanditLinTS", "BanditLinUCB", "CRR", "DDPG", "DDPPO", "Dreamer", "DT", "ES"),
    *("LeelaChessZero", "MADDPG", "MAML", "MBMPO", "PG", "QMIX", "R2D2", "RandomAgent"),
    *("RNNSAC", "SimpleQ", "SlateQ", "TD3"),
)
ANY = ""
"""Stands for `Algorithm` itself, or for a class that is looked up at run time."""

_BY_SPELLING = {name.lower(): name for name in (*KEPT, *REMOVED)}
_CLASS = re.compile(r"([A-Z]\w*?)??(Trainer|Agent|Algorithm|)(Config|)")


def algorithm_named(text: str) -> str | None:
    """`IMPALA` of `"Impala"`, as Tune knows it, or of `impala`, its package."""
    return _BY_SPELLING.get(text.removeprefix("contrib/").replace("_", "").lower())


@cache
def algorithm_class(name: str) -> tuple[str, bool] | None:
    """The algorithm that one of Ray's class names stands for, and whether it is its config."""
    match = _CLASS.fullmatch(name)
    if not match or not name:
        return None
    stem, suffix, config = match.groups()
    if not stem:
        return (ANY, bool(config)) if suffix in ("Trainer", "Algorithm") else None
    algorithm = algorithm_named(stem) or algorithm_named(stem + suffix)
    return (algorithm, bool(config)) if algorithm else None


def algorithm_of_package(qualified: str) -> str:
    """`PPO` of `ray.rllib.agents.ppo.DEFAULT_CONFIG`; the most specific part wins."""
    *packages, name = qualified.split(".")
    parts = [*packages, name.removesuffix("DEFAULT_CONFIG")]
    return next(filter(None, map(algorithm_named, reversed(parts))), ANY)
