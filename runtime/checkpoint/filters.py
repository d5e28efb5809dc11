"""Carry observation filters. The old stack has one per policy, the new one may go by agent."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from ray.rllib.connectors.env_to_module import MeanStdFilter
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.env.multi_agent_episode import MultiAgentEpisode
from ray.rllib.utils.filter import RunningStat

from .reader import FilterStatistics
from .report import Report

_EPISODES_TRIED = 32


def find_filter(runner: Any) -> MeanStdFilter | None:
    connectors = runner._env_to_module.connectors
    return next((found for found in connectors if isinstance(found, MeanStdFilter)), None)


def carry_filters(old: Mapping[str, FilterStatistics | None], runner: Any, report: Report) -> None:
    """`old` has an entry for each module that takes over from an old policy."""
    connector = find_filter(runner)
    filter_of = getattr(connector, "filter_of", None)  # The `PolicyFilter` block goes by module.
    if connector and filter_of:
        for agent in runner._env_to_module.input_observation_space.spaces:
            for module in _modules_of(agent, runner.config):
                filter_of(module, agent)
    state = connector.get_state() if connector else {}
    placed = set()
    for agent, entry in state.items():
        modules = [agent] if filter_of else _modules_of(agent, runner.config)
        placed.update(modules)
        sources = [module for module in modules if module in old]
        if not sources:
            continue
        label = "" if agent is None else f"{'module' if filter_of else 'agent'} {agent}: "
        statistics = old[sources[0]]
        if statistics is None:
            report.problems.append(
                f"{label}filter: the config normalises observations, but the old policy did not"
            )
        elif _fill(entry, statistics, label, report) and len(sources) > 1:
            report.not_carried.append(
                f"{label}the filter statistics of {', '.join(sources[1:])}: the new stack keeps "
                f"one filter per agent, and it got those of {sources[0]}"
            )
    for module, statistics in old.items():
        if statistics and not connector:
            report.problems.append(
                f"filter: the old policy of {module} saw normalised observations, "
                "but the config's env_to_module_connector has no MeanStdFilter"
            )
        elif statistics and module not in placed:
            report.not_carried.append(f"{module}: its filter statistics, as no agent maps to it")
    if connector:
        connector.set_state(state)


def _modules_of(agent: Any, config: Any) -> list[str]:
    """The modules that this agent plays, the most frequent first. It may vary by episode."""
    if agent is None:
        return [DEFAULT_MODULE_ID]
    episodes = (MultiAgentEpisode(id_=f"{number:032x}") for number in range(_EPISODES_TRIED))
    chosen = Counter(config.policy_mapping_fn(agent, episode) for episode in episodes)
    return [module for module, _ in chosen.most_common()]


def _fill(entry: dict[str, Any], old: FilterStatistics, label: str, report: Report) -> bool:
    shapes = [RunningStat.from_state(part).shape for part in entry["running_stats"]]
    if len(shapes) != 1 or math.prod(shapes[0]) != old.mean.size:
        report.problems.append(
            f"{label}filter: the old one covers {list(old.mean.shape)}, "
            f"but the new one covers {' and '.join(str(list(shape)) for shape in shapes)}"
        )
        return False
    if (old.demean, old.destd) != (entry["de_mean_to_zero"], entry["de_std_to_one"]):
        report.problems.append(
            f"{label}filter: the old one had de_mean_to_zero={old.demean} "
            f"and de_std_to_one={old.destd}"
        )
        return False
    old_clip, new_clip = old.clip or math.inf, entry["clip_by_value"] or math.inf
    if old_clip != new_clip:
        report.problems.append(
            f"{label}filter: the new one clips at {new_clip:g}; "
            f'the old policy needs clip_by_value=float("{old_clip:g}")'
        )
        return False
    # The `*_delta` fields stay zero: they are what a runner adds to the others' statistics.
    running = RunningStat(shapes[0])
    running.num_pushes = old.count
    running.mean_array = np.reshape(old.mean, shapes[0])
    running.sum_sq_diff_array = np.reshape(old.squared_deviations, shapes[0])
    entry["running_stats"] = [running.to_state()]
    report.carried.append(f"{label}filter statistics of {old.count:,} observations")
    return True
