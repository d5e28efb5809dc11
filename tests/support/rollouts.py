"""Samples and learns on either stack in this process, without starting Ray."""

import pickle

import gymnasium as gym
from ray import cloudpickle
from ray.rllib.algorithms.dqn.dqn_learner import DQNLearner
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.learner.learner import Learner
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from ray.rllib.evaluation.rollout_worker import RolloutWorker
from ray.rllib.utils.metrics import NUM_ENV_STEPS_SAMPLED_LIFETIME
from ray.rllib.utils.metrics.metrics_logger import MetricsLogger
from ray.rllib.utils.replay_buffers.episode_replay_buffer import EpisodeReplayBuffer

EPISODE_LENGTH = 7


class Scripted(gym.Env):
    """Gives the same observations and rewards in every episode, whatever the actions."""

    def __init__(self, config):
        self.observation_space, self.action_space = config["spaces"]
        self.observation_space.seed(0)
        self.script = [self.observation_space.sample() for _ in range(EPISODE_LENGTH + 1)]

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.script[0], {}

    def step(self, action):
        self.t += 1
        return self.script[self.t], self.t / 4, self.t == EPISODE_LENGTH, False, {}


def scripted(config, observation_space, action_space):
    config.environment(Scripted, env_config={"spaces": (observation_space, action_space)})
    return config.env_runners(num_env_runners=0).debugging(seed=0, log_level="ERROR")


def old_worker(config, **model):
    config = config.copy(copy_frozen=False).training(model=model)
    config.api_stack(enable_rl_module_and_learner=False, enable_env_runner_and_connector_v2=False)
    policy_class = config.algo_class.get_default_policy_class(config)
    return RolloutWorker(env_creator=config.env, config=config, default_policy_class=policy_class)


def runner_and_learner(config, module_class, **model_config):
    config = config.copy(copy_frozen=False)
    config.rl_module(rl_module_spec=RLModuleSpec(module_class), model_config=model_config)
    runner = SingleAgentEnvRunner(config=config)
    learner = config.build_learner(spaces=runner.get_spaces())
    runner.module.set_state(learner.module[DEFAULT_MODULE_ID].get_state(inference_only=True))
    return runner, learner


def train_batches(learner, episodes):
    return learner._learner_connector(
        rl_module=learner.module,
        batch={},
        episodes=episodes,
        shared_data={},
        metrics=MetricsLogger(),
    )


def rebuilt(module):
    """The module as a checkpoint or a remote worker would make it."""
    cls, (args, kwargs) = pickle.loads(
        cloudpickle.dumps((type(module), module.get_ctor_args_and_kwargs()))
    )
    copy = cls(*args, **kwargs)
    copy.set_state(module.get_state())
    return copy


def learn_once(runner, learner):
    """One update from fresh samples; returns the names of the weights that it changed."""
    module, episodes = learner.module[DEFAULT_MODULE_ID], runner.sample(num_timesteps=20)
    if isinstance(learner, DQNLearner):
        buffer = EpisodeReplayBuffer()
        buffer.add(episodes)
        episodes = buffer.sample(num_items=8, n_step=1, sample_episodes=True)
    before = {name: weight.clone() for name, weight in module.named_parameters()}
    # IMPALA's own `update` would hand the work to a thread, which hides its errors.
    Learner.update(learner, episodes=episodes, timesteps={NUM_ENV_STEPS_SAMPLED_LIFETIME: 20})
    assert all(weight.isfinite().all() for weight in module.parameters())
    return {name for name, weight in module.named_parameters() if not weight.equal(before[name])}
