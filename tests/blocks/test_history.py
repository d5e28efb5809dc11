import numpy as np
import pytest
import torch
import tree
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import DEFAULT_MODULE_ID, Columns
from ray.rllib.core.rl_module import MultiRLModuleSpec, RLModuleSpec
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.models.torch.torch_modelv2 import TorchModelV2
from ray.rllib.policy.view_requirement import ViewRequirement
from support.blocks import load_blocks
from support.old_and_new import assert_same
from support.rollouts import EPISODE_LENGTH, old_worker, runner_and_learner, scripted, train_batches

blocks = load_blocks("action_distribution", "history", "preprocessor")

WINDOWS = {
    "last_actions": ("actions", "-3:-1"),
    "older_reward": ("rewards", -2),
    "some_rewards": ("rewards", [-3, -1]),
    "frames": ("obs", "-2:0"),
    "spaced_frames": ("obs", "-3:-1:2"),
    "old_frame": ("obs", -3),
}
PREVIOUS = {"prev_actions": ("actions", -1), "prev_rewards": ("rewards", -1)}


def logits_from(obs, size):
    return (obs.sum(1, keepdim=True) * torch.arange(1, size + 1) * 5).sin()


def old_class(views):
    class Recorder(TorchModelV2, torch.nn.Module):
        def __init__(self, *args):
            TorchModelV2.__init__(self, *args)
            torch.nn.Module.__init__(self)
            self.weight, self.seen = torch.nn.Parameter(torch.zeros(1)), []
            spaces = {"obs": self.obs_space, "actions": self.action_space}
            for name, (source, shift) in views.items():
                self.view_requirements[name] = ViewRequirement(source, spaces.get(source), shift)

        def forward(self, input_dict, state, seq_lens):
            self.seen.append({name: input_dict[name] for name in views})
            self.value = self.weight * input_dict["obs_flat"][:, 0]
            return logits_from(input_dict["obs_flat"], self.num_outputs), state

        def value_function(self):
            return self.value

    return Recorder


class Module(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        self.weight, self.seen = torch.nn.Parameter(torch.zeros(1)), []
        self.action_dist_cls = blocks.action_distribution(self.action_space)
        self.preprocessor = blocks.Preprocessor(self.observation_space)
        self.history = {k: blocks.History(*view) for k, view in self.model_config["views"].items()}

    def _forward(self, batch, **kwargs):
        self.seen.append({name: batch[name] for name in self.history})
        size = self.action_dist_cls.required_input_dim(self.action_space)
        obs = self.preprocessor.flat(batch[Columns.OBS])
        return {Columns.ACTION_DIST_INPUTS: logits_from(obs, size)}

    def compute_values(self, batch, embeddings=None):
        return self.weight * self.preprocessor.flat(batch[Columns.OBS])[:, 0]


def with_connectors(config, horizon):
    config.env_runners(
        env_to_module_connector=lambda env, spaces=None, device=None: blocks.AddHistory(),
        episode_lookback_horizon=horizon,
    )
    return config.training(
        learner_connector=lambda *_: blocks.AddHistory(as_learner_connector=True)
    )


def joined(steps):
    return tree.map_structure(lambda *rows: torch.cat(rows), *steps)


@pytest.mark.parametrize(
    ("spaces", "views"),
    [
        ((Box(-1, 1, (2,)), Discrete(3)), PREVIOUS),
        ((Box(-1, 1, (2,)), Discrete(3)), WINDOWS),
        ((Dict({"a": Discrete(3), "b": Box(0, 1, (2,))}), Box(-2, 2, (2,))), PREVIOUS | WINDOWS),
        ((Discrete(5), MultiDiscrete([2, 3])), PREVIOUS | WINDOWS),
        ((Box(-1, 1, (2,)), Tuple([Discrete(3), Box(-1, 1, (2,))])), PREVIOUS),
    ],
)
def test_runner_and_learner_see_the_old_values_across_cuts(spaces, views):
    steps = 2 * EPISODE_LENGTH
    config = scripted(PPOConfig(), *spaces).env_runners(explore=False)
    config.env_runners(rollout_fragment_length=steps)
    worker = old_worker(config, custom_model=old_class(views))
    worker.get_policy().model.seen.clear()
    old_batch = worker.sample()[DEFAULT_MODULE_ID]
    expected = joined(worker.get_policy().model.seen[:steps])

    runner, learner = runner_and_learner(with_connectors(config, 3), Module, views=views)
    episodes = [chunk for size in (1, 1, 3, 4, 5) for chunk in runner.sample(num_timesteps=size)]
    batch = train_batches(learner, episodes)[DEFAULT_MODULE_ID]
    if len(runner.module.seen) > steps:  # The runner also acts on an episode's last observation.
        del runner.module.seen[EPISODE_LENGTH]
    sampled = joined(runner.module.seen)
    for name, (source, _) in views.items():
        encode = runner.module.preprocessor.flat if source == "obs" else lambda x: x
        trained = encode(batch[name])[batch[Columns.LOSS_MASK]]
        assert_same(encode(sampled[name]).double(), trained.double())
        # The old stack disagreed with itself. Without the prev_* views, its train batch padded with
        # the first action and reward; with them and a longer view, its sampler lagged by a step.
        if views is not WINDOWS:
            np.testing.assert_array_equal(trained, old_batch[name], err_msg=name)
        if views in (PREVIOUS, WINDOWS):
            np.testing.assert_array_equal(trained, expected[name], err_msg=name)


@pytest.mark.parametrize(
    ("view", "message"),
    [(("obs", -2), "episode_lookback_horizon"), (("rewards", 0), "future"), (("t", -1), "not 't'")],
)
def test_what_cannot_be_supplied_is_an_error(view, message):
    config = with_connectors(scripted(PPOConfig(), Discrete(2), Discrete(2)), horizon=1)
    runner, learner = runner_and_learner(config, Module, views={"column": view})
    with pytest.raises(ValueError, match=message):
        train_batches(learner, runner.sample(num_timesteps=3) + runner.sample(num_timesteps=3))


class Pair(MultiAgentEnv):
    """Each agent observes how often it has acted, and is paid that count."""

    def __init__(self, config):
        super().__init__()
        self.turns = config["turns"]
        self.agents = self.possible_agents = ["a", "b"]
        self.observation_spaces = dict.fromkeys(self.agents, Box(0, 99, (1,)))
        self.action_spaces = dict.fromkeys(self.agents, Discrete(3))

    def observe(self):
        due = [self.agents[self.t % 2]] if self.turns else self.agents
        return {agent: np.array([self.counts[agent]], np.float32) for agent in due}

    def reset(self, *, seed=None, options=None):
        self.t, self.counts = 0, dict.fromkeys(self.agents, 0)
        return self.observe(), {}

    def step(self, actions):
        self.t += 1
        for agent in actions:
            self.counts[agent] += 1
        rewards = {agent: float(self.counts[agent]) for agent in actions}
        return self.observe(), rewards, {"__all__": False}, {"__all__": False}, {}


@pytest.mark.parametrize("turns", [False, True])
def test_each_agent_gets_its_own_history(turns):
    views = {"frames": ("obs", "-2:0"), "prev_rewards": ("rewards", -1)}
    specs = {
        "a": RLModuleSpec(Module, model_config={"views": {}}),
        "b": RLModuleSpec(Module, model_config={"views": views}),
    }
    config = with_connectors(PPOConfig().environment(Pair, env_config={"turns": turns}), 4)
    config.multi_agent(policies=set(specs), policy_mapping_fn=lambda agent, *_, **__: agent)
    config.rl_module(rl_module_spec=MultiRLModuleSpec(rl_module_specs=specs))
    runner = MultiAgentEnvRunner(config=config)
    episodes = [chunk for size in (5, 4, 7) for chunk in runner.sample(num_timesteps=size)]
    batches = train_batches(config.build_learner(spaces=runner.get_spaces()), episodes)
    assert "frames" not in batches["a"]
    for columns in (joined(runner.module["b"].seen), batches["b"]):
        now = columns["frames"][:, -1]
        assert now.max() >= 7
        assert_same(columns["frames"][..., 0], (now + torch.tensor([-2, -1, 0])).clamp(min=0))
        assert_same(columns["prev_rewards"], now[:, 0])
