"""Finds each policy's spaces when the environment is not built."""

import re
from typing import Any

import gymnasium as gym
import numpy as np
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.policy.policy import PolicySpec
from ray.rllib.utils.spaces.repeated import Repeated
from ray.rllib.utils.spaces.simplex import Simplex

from ..checkpoint.errors import CheckpointError
from ..intercept import training_intercepted
from ..loading import attribute, import_source, split_spec
from .job import CannotVerify, Request
from .recording import Spaces

_DTYPES = ("float32", "float64", "int8", "int16", "int32", "int64", "uint8")
_NAMES = {
    **{name: getattr(gym.spaces, name) for name in gym.spaces.__all__},
    **{name: getattr(np, name) for name in _DTYPES},
    **{"Repeated": Repeated, "Simplex": Simplex},
    **{"inf": np.inf, "np": np, "gym": gym, "spaces": gym.spaces},
}


def spaces_by_policy(config: AlgorithmConfig, request: Request) -> Spaces:
    """From the command line, else from the checkpoint, else from the old config."""
    policies = config.policies
    specs = policies if isinstance(policies, dict) else dict.fromkeys(sorted(policies), ())
    saved = _from_checkpoint(request)
    options = {
        "--observation-space": _by_policy(request.observation_spaces, list(specs)),
        "--action-space": _by_policy(request.action_spaces, list(specs)),
    }
    found = {}
    for policy, spec in specs.items():
        spec = spec if isinstance(spec, PolicySpec) else PolicySpec(*spec)
        fallbacks = zip(
            saved.get(policy, (None, None)),
            (spec.observation_space, spec.action_space),
            (config.observation_space, config.action_space),
            strict=True,
        )
        pair = []
        for (option, given), others in zip(options.items(), fallbacks, strict=True):
            candidates = (given.get(policy), given.get(None), *others)
            space = next((space for space in candidates if space is not None), None)
            if space is None:
                raise CannotVerify(f"without the environment, {policy} needs {option}")
            pair.append(space)
        found[policy] = tuple(pair)
    return found


def _from_checkpoint(request: Request) -> Spaces:
    if request.spaces_from is None:
        return {}
    from ..checkpoint.reader import read_checkpoint

    try:
        policies = read_checkpoint(request.spaces_from).policies
        return {name: policy.spaces() for name, policy in policies.items()}
    except CheckpointError as error:
        raise CannotVerify(f"--spaces-from: {error}") from None


def _by_policy(texts: tuple[str, ...], policies: list[str]) -> dict[str | None, gym.Space]:
    given: dict[str | None, gym.Space] = {}
    for text in texts:
        named = re.fullmatch(r"([^=(]+)=(.+)", text, re.DOTALL)
        policy = named[1].strip() if named else None
        if policy is not None and policy not in policies:
            raise CannotVerify(f"there is no policy {policy!r}, only {', '.join(policies)}")
        given[policy] = _parse(named[2] if named else text)
    return given


def _parse(text: str) -> gym.Space:
    """A Python expression such as `Box(-1, 1, (4,))`, or `file.py:name`."""
    space: Any
    source, name = split_spec(text)
    if name is not None and "(" not in text:
        with training_intercepted():
            space = attribute(import_source(source)[0], name)
    else:
        try:
            space = eval(text.strip(), dict(_NAMES))
        except Exception as error:
            raise CannotVerify(f"cannot read the space {text!r}: {error}") from None
    if not isinstance(space, gym.Space):
        raise CannotVerify(f"{text!r} is not a gymnasium space")
    return space
