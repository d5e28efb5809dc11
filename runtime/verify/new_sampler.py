"""Samples with the new env runner along the old rollout, and compares step by step."""

import re
from collections import defaultdict
from typing import Any

import gymnasium as gym
import numpy as np
import torch
import tree
from ray.rllib.core import Columns
from ray.rllib.env.multi_agent_episode import MultiAgentEpisode
from ray.rllib.env.utils.infinite_lookback_buffer import InfiniteLookbackBuffer

from .arrays import Gap, flat
from .mapping import first_remapped, possible_policies
from .pair import EXPLORED, ROW, SAMPLED, Pair
from .recording import SOLE_AGENT, Trajectory, TrajectoryKey
from .steady import fixed_noise
from .tape import Follower, OffTape

Chunks = dict[TrajectoryKey, list[Any]]


def check_sampler(pair: Pair, *, first: bool) -> list[Any] | None:
    """The new episodes, with the old row numbers, or None if the rollout could not follow."""
    runner, old = pair.runner, pair.old
    env = _as_recorded(runner.env.unwrapped.envs[0])
    follower = Follower(env, old.tape, pair.request.tolerance, live=old.tape.repeatable)
    users_mapping = runner.config.policy_mapping_fn

    def map_as_before(agent: Any, *args: Any, **kwargs: Any) -> str:
        policy = old.mapping.get((follower.episode, agent))
        return users_mapping(agent, *args, **kwargs) if policy is None else pair.names[policy]

    vars(runner.config)["policy_mapping_fn"] = map_as_before
    _watch_module(pair)
    try:
        half = pair.request.steps // 2
        episodes = [e for _ in range(2) for e in runner.sample(num_timesteps=half, explore=False)]
    except OffTape as error:
        pair.report.add(None, "environment", "differs", str(error))
        pair.report.add(None, "outputs", "unchecked", "the environments have to agree first")
        return None
    finally:
        follower.release()
    if first:
        _report_environment(pair, follower)
    if old.possible_policies:
        _check_mapping(pair, users_mapping)
    chunks = _numbered(pair, episodes)
    for policy in old.batches:
        _check_outputs(pair, policy, chunks)
        _check_actions(pair, policy, follower)
    return episodes


def _watch_module(pair: Pair) -> None:
    """Adds to each step's output what the greedy pass leaves out, and the exploring pass."""
    top, multi_agent = pair.runner.module, pair.runner.config.is_multi_agent
    forward_inference = top.forward_inference
    watched = {pair.names[policy]: pair.on_runner(policy) for policy in pair.old.batches}

    def cloned(batch: Any) -> Any:  # Models change their input in place.
        return tree.map_structure(lambda x: x.clone() if torch.is_tensor(x) else x, batch)

    def forward(batch: Any, **kwargs: Any) -> Any:
        with fixed_noise():
            result = forward_inference(cloned(batch), **kwargs)
        for module_id, module in watched.items():
            if multi_agent and module_id not in result:
                continue
            given, out = (batch[module_id], result[module_id]) if multi_agent else (batch, result)
            if not isinstance(out, dict):
                raise TypeError(f"{type(module).__name__} must return a dict of columns")
            with fixed_noise(), torch.no_grad():
                explored = module.forward_exploration(cloned(given), t=0)
            if pair.algorithm == "DQN":
                with fixed_noise(), torch.no_grad():
                    out[SAMPLED] = module.compute_q_values(cloned(given))["qf_preds"]
                out[EXPLORED] = explored[Columns.ACTIONS]
            else:
                out[EXPLORED] = explored[Columns.ACTION_DIST_INPUTS]
                out[SAMPLED] = out.get(Columns.ACTION_DIST_INPUTS, out[EXPLORED])
        return result

    top.forward_inference = forward


def _report_environment(pair: Pair, follower: Follower) -> None:
    report = pair.report
    if pair.old.stand_in is not None:
        reason = "made-up observations stood in for it, and callbacks did not run"
        report.add(None, "environment", "unchecked", reason)
    elif follower.difference:
        report.add(None, "environment", "differs", follower.difference)
    elif not pair.old.tape.repeatable:
        reason = "it does not repeat from a seed, so the new side was given the old side's steps"
        report.add(None, "environment", "unchecked", reason)
    else:
        report.add(None, "environment", "equal", f"{follower.steps} steps")
    if not follower.same_spaces and pair.old.stand_in is None:
        report.add(None, "environment", "note", "its spaces have changed")
    if pair.request.no_callbacks and pair.old.stand_in is None:
        report.add(None, "callbacks", "unchecked", "--no-callbacks left them out")


def _check_mapping(pair: Pair, mapping: Any) -> None:
    old = {
        agent: {pair.names.get(policy, policy) for policy in policies}
        for agent, policies in pair.old.possible_policies.items()
    }
    new = possible_policies(
        old, lambda agent, number: mapping(agent, MultiAgentEpisode(id_=f"{number:032x}"))
    )
    if (agent := first_remapped(old, new)) is None:
        pair.report.add(None, "policy mapping", "equal", f"{len(old)} agents")
    else:
        pair.report.add(None, "policy mapping", "differs", f"{agent} goes to another policy")


def _numbered(pair: Pair, episodes: list[Any]) -> Chunks:
    """Groups the chunks by trajectory, and gives each step the old side's row number."""
    ids = list(dict.fromkeys(episode.id_ for episode in episodes))
    chunks: Chunks = defaultdict(list)
    for episode in episodes:
        for agent, chunk in getattr(episode, "agent_episodes", {SOLE_AGENT: episode}).items():
            if not len(chunk):
                continue
            key = ids.index(episode.id_), agent
            steps = sum(map(len, chunks[key])) + np.arange(len(chunk))
            old = pair.old.trajectories.get(key)
            rows = np.where(steps < len(old.logits), old.first_row + steps, 0) if old else 0 * steps
            chunk.extra_model_outputs[ROW] = InfiniteLookbackBuffer(rows)
            chunks[key].append(chunk)
    return chunks


def _column(chunks: list[Any], name: str) -> Any:
    parts = [chunk.get_extra_model_outputs(name) for chunk in chunks]
    return tree.map_structure(lambda *leaves: np.concatenate(leaves), *parts)


def _place(pair: Pair, key: TrajectoryKey, step: int | None) -> str:
    agent = "" if key[1] == SOLE_AGENT else f" for {key[1]}"
    return f"first at step {step} of episode {key[0]}{agent}"


def _check_outputs(pair: Pair, policy: str, chunks: Chunks) -> None:
    logits, states = [], []
    comparable_state = True
    for key, old in pair.old.trajectories.items():
        if old.policy != policy or not chunks.get(key):
            continue
        sampled, explored = _column(chunks[key], SAMPLED), _column(chunks[key], EXPLORED)
        # With turns, one stack may still be waiting for the outcome of an agent's last step.
        steps = min(len(old.logits), len(sampled))
        found = pair.gap(old.logits[:steps], sampled[:steps])
        logits.append((found, _place(pair, key, found.first_row)))
        if pair.algorithm == "DQN":
            found = _masked_choice(old.logits[:steps], explored[:steps])
        else:
            found = pair.gap(old.logits[:steps], explored[:steps])
        logits.append((found, f"when exploring, {_place(pair, key, found.first_row)}"))
        if old.states and Columns.STATE_OUT in chunks[key][0].extra_model_outputs:
            state = _column(chunks[key], Columns.STATE_OUT)
            if chunks[key][-1].is_terminated and len(sampled) > 1:
                # Nothing reads the state after a terminal step, and `HoldLastState` replaces it.
                state = tree.map_structure(lambda leaf: leaf[:-1], state)
            for name, found in _state_gaps(pair, old, state):
                comparable_state &= found.shapes is None
                states.append((found, f"in {name}, {_place(pair, key, found.first_row)}"))
    if not logits:
        pair.report.add(policy, pair.scores, "differs", "its agents never act on the new side")
        return
    was_recurrent = pair.old.models[policy].max_seq_len is not None
    if was_recurrent and not states:
        pair.report.add(policy, "state", "differs", "the new module has none")
    elif not comparable_state:
        pair.report.add(policy, "state", "unchecked", "it is laid out in another way now")
    elif states:
        pair.judge(policy, "state", states)
    pair.judge(policy, pair.scores, logits)


def _masked_choice(q_values: np.ndarray, actions: np.ndarray) -> Gap:
    """The old stack never explored an action whose Q-value was FLOAT_MIN or less."""
    masked = q_values <= -3.4e38
    rows = np.flatnonzero(masked[np.arange(len(actions)), actions] & ~masked.all(axis=1))
    return Gap(0.0, int(rows[0]), "a masked action is chosen") if rows.size else Gap(0.0)


def _state_gaps(pair: Pair, old: Trajectory, state: Any) -> list[tuple[str, Gap]]:
    """Each old state against the new entry that is closest to it: hand-made ports name freely."""
    entries = [("/".join(map(str, path)), leaf) for path, leaf in tree.flatten_with_path(state)]
    entries.sort(key=lambda entry: [_sort_key(part) for part in re.split(r"(\d+)", entry[0])])
    # Attention used to give its newest memory alone, and now gives the whole window.
    entries += [(name, leaf[:, -1]) for name, leaf in entries if leaf.ndim > 2]
    steps = min(len(old.logits), len(entries[0][1]))
    gaps = []
    for index, before in enumerate(old.states):
        rows = before[:steps].reshape(steps, -1)
        tried = [(name, pair.gap(rows, leaf[:steps].reshape(steps, -1))) for name, leaf in entries]
        tried.insert(0, tried[min(index, len(tried) - 1)])  # If none is equal, blame its own.
        gaps.append(min(tried, key=lambda item: (not item[1].equal, item[1].shapes is not None)))
    return gaps


def _sort_key(part: str) -> str:
    return {"h": "0", "c": "1"}.get(part, part.zfill(9) if part.isdigit() else part)


def _check_actions(pair: Pair, policy: str, follower: Follower) -> None:
    discrete = isinstance(pair.on_runner(policy).action_space, gym.spaces.Discrete)
    if pair.algorithm == "SAC" and not discrete:
        reason = "the new stack's SAC does not squash its greedy action, and the old one did"
        pair.report.add(policy, "actions", "unchecked", reason)
        return
    gaps = []
    for episode, step, old, new in follower.actions:
        for agent, action in old.items():
            if pair.old.mapping.get((episode, agent)) == policy:
                found = pair.gap(flat(action), flat(new.get(agent, ())))
                gaps.append((found, _place(pair, (episode, agent), step)))
    pair.judge(policy, "actions", gaps)


def _as_recorded(env: Any) -> Any:
    """The `observed_steps` block does what the old sampler did, so the tape belongs inside it."""
    layer = env
    while isinstance(layer, gym.Wrapper):
        if type(layer).__name__ == "_ObservedSteps":
            return layer.env
        layer = layer.env
    return env
