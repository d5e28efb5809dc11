"""Records the old side's environment, and holds the new side's to the same course.

The new environment is stepped with the old actions, so a difference in one action does not make
every later step differ. Where it cannot follow, the new sampler is given the recorded results.
"""

import copy
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
import tree
from ray.rllib.env.multi_agent_env import MultiAgentEnv

from .arrays import flat, gap
from .recording import SOLE_AGENT, Event, Tape
from .steady import seed_everything

_PLAIN = (bool, int, float, str, bytes, type(None), np.ndarray, np.generic)


class OffTape(BaseException):
    """The new sampler ends episodes at other steps. RLlib would swallow an Exception."""


def is_multi_agent(env: Any) -> bool:
    return isinstance(getattr(env, "unwrapped", env), MultiAgentEnv) or isinstance(
        env, MultiAgentEnv
    )


def by_agent(value: Any, multi_agent: bool) -> dict:
    return value if multi_agent else {SOLE_AGENT: value}


def _spaces_text(env: Any) -> str:
    return "" if is_multi_agent(env) else f"{env.observation_space} and {env.action_space}"


class _Seeded:
    """Takes over an environment's `reset` and `step`, in place, and seeds each call."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.episode = -1
        self._calls = 0
        self._reset, self._step = env.reset, env.step
        env.reset, env.step = self._start_episode, self.step

    def release(self) -> None:
        self.env.reset, self.env.step = self._reset, self._step

    def _start_episode(self, **_: Any) -> tuple:
        self.episode += 1
        return self.step(None)

    def step(self, actions: Any) -> tuple:
        raise NotImplementedError

    def call_env(self, actions: Any) -> tuple:
        self._calls += 1
        seed_everything(self._calls)
        if actions is not None:
            return self._step(copy.deepcopy(actions))
        for name in ("observation_space", "action_space"):
            if isinstance(space := getattr(self.env, name, None), gym.Space):
                space.seed(self._calls)
        return self._reset(seed=self.episode, options=None)


class Recorder(_Seeded):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.tape = Tape(is_multi_agent(env), _spaces_text(env))

    def step(self, actions: Any) -> tuple:
        result = self.call_env(actions)
        *outcome, infos = result
        kept = (*copy.deepcopy(outcome), _plain(infos))
        self.tape.events.append(Event(copy.deepcopy(actions), kept))
        return result


class Follower(_Seeded):
    def __init__(self, env: Any, tape: Tape, tolerance: float, *, live: bool) -> None:
        super().__init__(env)
        self.tape, self.tolerance = tape, tolerance
        self.multi_agent = is_multi_agent(env)
        self.same_spaces = _spaces_text(env) == tape.spaces
        self.live = live
        self.difference: str | None = None
        self.steps = 0
        # Episode, step in it, old actions, new actions.
        self.actions: list[tuple[int, int, dict, dict]] = []
        self._step_in_episode = 0
        self._events: Iterator[Event] = iter(tape.events)

    def step(self, actions: Any) -> tuple:
        event = next(self._events, None)
        if event is None or (event.actions is None) != (actions is None):
            raise OffTape(f"episode {max(self.episode, 0)} ends at another step")
        if actions is None:
            self._step_in_episode = 0
        else:
            old = by_agent(event.actions, self.tape.multi_agent)
            new = by_agent(copy.deepcopy(actions), self.multi_agent)
            self.actions.append((self.episode, self._step_in_episode, old, new))
            self._step_in_episode += 1
            self.steps += 1
        if self.live:
            result = self.call_env(self._in_own_form(event.actions))
            part = self._differing_part(event.result, result)
            if part is None:
                return result
            self.difference = f"{part} differ at step {self._step_in_episode}"
            self.difference += f" of episode {self.episode}, after the same actions"
            self.live = False
        elif actions is None:
            self.call_env(None)  # Callbacks may read what `reset` sets up.
        if not self.same_spaces:
            raise OffTape(self.difference or "its spaces have changed, and it does not repeat")
        return copy.deepcopy(event.result)

    def _in_own_form(self, actions: Any) -> Any:
        if actions is None or self.multi_agent == self.tape.multi_agent:
            return actions
        return {SOLE_AGENT: actions} if self.multi_agent else actions[SOLE_AGENT]

    def _differing_part(self, old: tuple, new: tuple) -> str | None:
        parts = ("observations", "rewards", "terminations", "truncations")
        for part, before, now in zip(parts, old[:-1], new[:-1], strict=False):
            before, now = by_agent(before, self.tape.multi_agent), by_agent(now, self.multi_agent)
            if part == "observations":
                if not self.same_spaces and self.multi_agent == self.tape.multi_agent:
                    continue  # A wrapper may now do the preprocessing. The logits will tell.
                # The new stack needs last observations that the old one could do without.
                agents = list(before)
            else:
                agents = [*before, *now]
            for agent in agents:
                if agent == "__all__" and self.multi_agent != self.tape.multi_agent:
                    continue
                pair = flat(before.get(agent, 0)), flat(now.get(agent, 0))
                if not gap(*pair, self.tolerance).equal:
                    return part
        return None


def repeats(env: Any, tape: Tape, tolerance: float) -> bool:
    """Whether a fresh environment answers the same seeds and actions in the same way."""
    follower = Follower(env, tape, tolerance, live=True)
    for event in tape.events:
        env.reset() if event.actions is None else env.step(event.actions)
        if follower.difference:
            return False
    return True


def _plain(infos: Any) -> Any:
    """Without the user's own objects, whose classes the other process may not have."""
    if isinstance(infos, dict):
        return {key: _plain(value) for key, value in infos.items() if isinstance(key, _PLAIN)}
    leaves = tree.flatten(infos)
    return copy.deepcopy(infos) if all(isinstance(leaf, _PLAIN) for leaf in leaves) else None
