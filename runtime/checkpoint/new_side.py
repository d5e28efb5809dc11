"""Build the parts of an Algorithm that hold state: on the CPU, and without starting Ray."""

import contextlib
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

from .errors import CheckpointError

Spaces = Mapping[str, tuple[gym.Space, gym.Space]]


@dataclass
class NewSide:
    runner: Any
    learner_group: Any

    @property
    def learner(self) -> Any:
        return self.learner_group._learner


@contextlib.contextmanager
def build_new_side(config: Any, spaces: Spaces | None) -> Iterator[NewSide]:
    """With `spaces`, by module, the environment is not created."""
    local = (
        config.copy(copy_frozen=False)
        .env_runners(num_env_runners=0, num_envs_per_env_runner=1, num_gpus_per_env_runner=0)
        .learners(num_learners=0, num_gpus_per_learner=0, num_aggregator_actors_per_learner=0)
    )
    local.gym_env_vectorize_mode = "sync"
    if spaces is not None:
        _replace_environment(local, spaces)
    with contextlib.ExitStack() as cleanup:
        runner = _build_runner(local)
        cleanup.callback(runner.stop)
        runner.module = None  # Checkpoints hold only the learner's copy.
        learner_group = local.build_learner_group(spaces=runner.get_spaces())
        cleanup.callback(learner_group.shutdown)
        yield NewSide(runner, learner_group)


def _build_runner(config: Any) -> Any:
    stock = MultiAgentEnvRunner if config.is_multi_agent else SingleAgentEnvRunner
    runner_class: Any = config.env_runner_cls or stock
    try:
        return runner_class(config=config)
    except Exception as error:
        if all(frame.name != "make_env" for frame in traceback.extract_tb(error.__traceback__)):
            raise
        raise CheckpointError(
            f"Cannot create the environment ({type(error).__name__}: {error}).\n"
            "Add --no-env to take its spaces from the checkpoint."
        ) from error


def _replace_environment(config: Any, spaces: Spaces) -> None:
    class OneAgent(gym.Env):
        def __init__(self, env_config: Any) -> None:
            self.observation_space, self.action_space = next(iter(spaces.values()))

    class AgentPerModule(MultiAgentEnv):
        def __init__(self, env_config: Any) -> None:
            super().__init__()
            self.agents = self.possible_agents = list(spaces)
            self.observation_spaces = {name: pair[0] for name, pair in spaces.items()}
            self.action_spaces = {name: pair[1] for name, pair in spaces.items()}

    config.environment(
        AgentPerModule if config.is_multi_agent else OneAgent, disable_env_checking=True
    )
    if config.is_multi_agent:
        config.multi_agent(policy_mapping_fn=lambda agent_id, *_, **__: agent_id)
    # These expect the real environment.
    config.callbacks_class = []
    config.callbacks_on_environment_created = None
