"""Compares policy mapping functions, which may draw lots or go by the episode's id."""

import random
from collections.abc import Callable, Iterable
from typing import Any

from .steady import seed_everything

_EPISODES_TRIED = 24


def possible_policies(agents: Iterable, choose: Callable[[Any, int], str]) -> dict[Any, set[str]]:
    """The policies that `choose(agent, episode id)` picks for each agent."""
    found: dict[Any, set[str]] = {agent: set() for agent in agents}
    for attempt in range(_EPISODES_TRIED):
        seed_everything(attempt)
        episode_id = random.getrandbits(59)
        for agent in sorted(found, key=str):
            found[agent].add(choose(agent, episode_id))
    return found


def first_remapped(old: dict[Any, set[str]], new: dict[Any, set[str]]) -> Any | None:
    """An agent that clearly goes to other policies. Two draws from many may differ by chance."""
    for agent, before in old.items():
        now = new[agent]
        if before != now and (min(len(before), len(now)) == 1 or before.isdisjoint(now)):
            return agent
    return None
