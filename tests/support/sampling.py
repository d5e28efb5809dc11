"""What each stack's sampler makes of a multi-agent episode, in one form."""

import numpy as np
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.ppo.ppo_torch_policy import PPOTorchPolicy
from ray.rllib.evaluation.rollout_worker import RolloutWorker

from .stacks import loaded_config


def old_worker(config):
    config.api_stack(enable_rl_module_and_learner=False, enable_env_runner_and_connector_v2=False)
    config.env_runners(rollout_fragment_length=1).training(minibatch_size=1)
    create = Algorithm._get_env_id_and_creator(config.env, config)[1]
    return RolloutWorker(env_creator=create, config=config, default_policy_class=PPOTorchPolicy)


def old_episode(files, folder):
    with loaded_config(files, folder / "old") as config:
        batches = old_worker(config).sample().policy_batches
    return {
        name: (list(batch["obs"].ravel()), list(batch["rewards"]), batch["terminateds"][-1])
        for name, batch in batches.items()
    }


def steps_of(episode):
    return {
        name: (list(np.ravel(own.get_observations()[:-1])), list(own.rewards), own.is_terminated)
        for name, own in episode.agent_episodes.items()
    }
