"""`with_lstm`, `with_q_heads`, `with_target_network` and `sac_module` beside the old policies."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
import tree
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete, Tuple
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.algorithms.dqn.dqn_torch_policy import (
    build_q_model_and_distribution,
    compute_q_values,
)
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.sac import SACConfig
from ray.rllib.core import DEFAULT_MODULE_ID, Columns
from ray.rllib.core.learner.utils import update_target_network
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.models.torch.fcnet import FullyConnectedNetwork
from ray.rllib.utils.torch_utils import FLOAT_MIN
from support.blocks import load_blocks
from support.old_and_new import assert_same, assert_same_weights, gradients, observations, seeded
from support.rollouts import (
    EPISODE_LENGTH,
    learn_once,
    old_worker,
    rebuilt,
    runner_and_learner,
    scripted,
    train_batches,
)

blocks = load_blocks("action_distribution", "history", "lstm", "noisy_q_heads", "sac")
VECTOR = Box(-1, 1, (3,))
PARTS = Dict({"a": Discrete(3), "b": VECTOR})
SMALL = {"fcnet_hiddens": [6, 5]}


class OldNet(FullyConnectedNetwork):
    pass


class Net(blocks.FullyConnectedLayers, TorchRLModule):
    """What `OldNet` converts to, but for its critic."""

    def setup(self):
        self.action_dist_cls = blocks.action_distribution(self.action_space)
        self.preprocessor = blocks.Preprocessor(self.observation_space)
        config = blocks.MODEL_DEFAULTS | self.model_config
        self._build_layers(
            self.preprocessor.space, self.action_space, config["num_outputs"], config
        )

    def _forward(self, batch, **kwargs):
        output, _ = self._run_policy(self.preprocessor.inputs(batch[Columns.OBS]), [], None)
        return {Columns.ACTION_DIST_INPUTS: output}


def mask_first(scores):
    return scores + torch.tensor([FLOAT_MIN] + [0.0] * (scores.shape[1] - 1))


class OldMasked(OldNet):
    def forward(self, *args):
        return mask_first(super().forward(*args)[0]), []


class Masked(Net):
    def _forward(self, batch, **kwargs):
        return tree.map_structure(mask_first, super()._forward(batch))


def build(cls, config, spaces, **options):
    model_config = config.model_config | options
    return cls(observation_space=spaces[0], action_space=spaces[1], model_config=model_config)


@pytest.mark.parametrize(
    ("spaces", "previous"),
    [
        ((VECTOR, Discrete(3)), False),
        ((PARTS, MultiDiscrete([2, 3])), True),
        ((Discrete(4), Box(-1, 1, (2,))), True),
        ((VECTOR, Tuple([Discrete(2), Box(-1, 1, (2,))])), True),
    ],
)
def test_lstm_gives_the_old_rollout(spaces, previous, monkeypatch):
    # The old wrapper passes a NumPy size, which today's torch refuses.
    plain = SimpleNamespace(**vars(torch.nn))
    plain.LSTM = lambda size, *args, **kwargs: torch.nn.LSTM(int(size), *args, **kwargs)
    monkeypatch.setattr("ray.rllib.models.torch.recurrent_net.nn", plain)
    options = SMALL | {"lstm_cell_size": 4, "max_seq_len": 3}
    options |= {"lstm_use_prev_action": previous, "lstm_use_prev_reward": previous}
    config = scripted(PPOConfig(), *spaces)
    config.env_runners(explore=False, rollout_fragment_length=EPISODE_LENGTH)
    config.experimental(_disable_action_flattening=isinstance(spaces[1], Tuple))
    worker = old_worker(
        config,
        custom_model=OldNet,
        use_lstm=True,
        _disable_action_flattening=isinstance(spaces[1], Tuple),
        **options,
    )
    old, expected = worker.get_policy().model, worker.sample()[DEFAULT_MODULE_ID]
    cls = blocks.with_lstm(Net)
    arguments = old.obs_space, old.action_space, old.num_outputs, old.model_config, "name"
    assert_same_weights(
        seeded(build, cls, config, spaces, **options), seeded(type(old), *arguments)
    )

    config.env_runners(env_to_module_connector=lambda *_: blocks.AddHistory())
    config.training(learner_connector=lambda *_: blocks.AddHistory(as_learner_connector=True))
    runner, learner = runner_and_learner(config, cls, **options)
    for module in (runner.module, learner.module[DEFAULT_MODULE_ID]):
        module.load_state_dict(old.state_dict())
    episodes = runner.sample(num_timesteps=4) + runner.sample(num_timesteps=EPISODE_LENGTH - 4)
    batch, module = train_batches(learner, episodes)[DEFAULT_MODULE_ID], rebuilt(module)
    output = module.forward_train(batch)
    for actual, column in [
        (batch[Columns.ACTION_DIST_INPUTS], Columns.ACTION_DIST_INPUTS),
        (output[Columns.ACTION_DIST_INPUTS], Columns.ACTION_DIST_INPUTS),
        (module.compute_values(batch), Columns.VF_PREDS),
        (module.compute_values(batch, output[Columns.EMBEDDINGS]), Columns.VF_PREDS),
    ]:
        real = actual[batch[Columns.LOSS_MASK]].detach()
        np.testing.assert_allclose(real, expected[column], atol=1e-6)


def test_lstm_refuses_a_recurrent_class():
    class Recurrent(Net):
        def get_initial_state(self):
            return {"h": torch.zeros(1)}

    with pytest.raises(ValueError, match="already recurrent"):
        build(blocks.with_lstm(Recurrent), PPOConfig(), (VECTOR, Discrete(2)))


def test_the_target_network_lags_and_stays_on_the_learner():
    cls = blocks.with_target_network(blocks.with_lstm(Net))
    module = rebuilt(build(cls, PPOConfig(), (VECTOR, Discrete(2)), lstm_cell_size=4, **SMALL))
    names = set(module.state_dict())
    module.make_target_networks()
    assert set(module.get_state(inference_only=True)) == names
    batch = {
        Columns.OBS: torch.rand(2, 3, 3),
        Columns.STATE_IN: dict.fromkeys("hc", torch.rand(2, 4)),
    }

    def difference():
        (target,) = module.forward_target(batch).values()
        assert not target.requires_grad
        return (module.forward_train(batch)[Columns.ACTION_DIST_INPUTS] - target).abs().max()

    assert difference() < 1e-6
    module._logits_branch._model[0].bias.data += 1
    assert difference() > 0.9
    for main, target in module.get_target_network_pairs():
        update_target_network(main_net=main, target_net=target, tau=1.0)
    assert difference() < 1e-6


@pytest.mark.parametrize(
    "settings",
    [
        {"hiddens": [7, 4]},
        {"hiddens": [7], "dueling": False, "double_q": False},
        {"hiddens": []},
        {"hiddens": [], "dueling": False, "masked": True},
        {"hiddens": [4], "num_atoms": 5, "v_min": -1.0, "v_max": 3.0},
        {"hiddens": [4], "num_atoms": 5, "dueling": False},
        {"hiddens": [4], "noisy": True, "sigma0": 0.3},
        {"hiddens": [], "noisy": True},
    ],
    ids=repr,
)
def test_q_heads_equal_the_old_ones(settings):
    settings = dict(settings)
    old_class, cls = (OldMasked, Masked) if settings.pop("masked", False) else (OldNet, Net)
    cls = (blocks.with_noisy_q_heads if settings.get("noisy") else blocks.with_q_heads)(cls)
    spaces, options = (PARTS, Discrete(4)), SMALL | {"hiddens": settings["hiddens"]}
    config = scripted(DQNConfig(), *spaces).training(**settings)
    policy = old_worker(config, custom_model=old_class, **SMALL).get_policy()
    np.random.seed(0)
    module = seeded(build, cls, config, spaces, **options)
    np.random.seed(0)
    assert_same_weights(module, seeded(build_old_q_model, policy))
    module.load_state_dict(policy.model.state_dict())

    flat, raw = observations(PARTS)
    expected = seeded(compute_q_values, policy, policy.model, {"obs": flat})[0]
    actual = seeded(rebuilt(module).compute_q_values, {Columns.OBS: raw})["qf_preds"]
    assert_same(actual, expected)
    actual = seeded(module.compute_q_values, {Columns.OBS: raw})["qf_preds"]
    assert_same(gradients(module, actual), gradients(policy.model, expected))
    assert learn_once(*runner_and_learner(config, cls, **options))


def build_old_q_model(policy):
    spaces = policy.observation_space, policy.action_space
    return build_q_model_and_distribution(policy, *spaces, policy.config)[0]


def test_masked_actions_are_never_explored():
    config = DQNConfig().training(dueling=False, epsilon=1.0)
    module = build(blocks.with_q_heads(Masked), config, (VECTOR, Discrete(3)), hiddens=[], **SMALL)
    output = seeded(module.forward_exploration, {Columns.OBS: torch.zeros(200, 3)}, t=5)
    assert set(output[Columns.ACTIONS].tolist()) == {1, 2}  # Although their Q values are 0.


@pytest.mark.parametrize(
    ("spaces", "custom"),
    [
        ((VECTOR, Box(-2, 2, (2,))), "policy q"),
        ((Box(-1, 1, (128,)), Box(-2, 2, (2,))), "policy q"),
        ((Box(-1, 1, (126,)), Box(-2, 2, (2,))), "q"),
        ((VECTOR, Box(-2, 2, (2,))), "policy"),
        ((PARTS, Box(-2, 2, (2,))), "policy"),
        ((PARTS, Discrete(3)), "q"),
        ((VECTOR, Discrete(3)), "policy"),
    ],
)
def test_sac_equals_the_old_one(spaces, custom):
    classes = dict.fromkeys(custom.split(), Net)
    options = {"policy_model_config": SMALL, "q_model_config": {"fcnet_hiddens": [4]}}
    config = scripted(SACConfig(), *spaces)
    old_config = config.copy(copy_frozen=False).training(**options)
    for name in classes:
        old_config.training(**{f"{name}_model_config": {"custom_model": OldNet}})
    policy = old_worker(old_config).get_policy()
    old, cls = policy.model, blocks.sac_module(**classes)
    module = build(cls, config, spaces, **options)
    report = module.load_state_dict(old.state_dict(), strict=False)
    assert not report.missing_keys
    assert report.unexpected_keys == ["log_alpha", "target_entropy"]  # The learner owns these.
    module = rebuilt(module)

    flat, raw = observations(spaces[0])
    encoded = old({"obs": flat})[0]
    expected = old.get_action_model_outputs(encoded)[0]
    logits = module.forward_inference({Columns.OBS: raw})[Columns.ACTION_DIST_INPUTS]
    assert_same(logits, expected)
    greedy = module.get_inference_action_dist_cls().from_logits(300 * logits).to_deterministic()
    assert_same(greedy.sample(), policy.dist_class(300 * expected, old).deterministic_sample())
    actions = None if old.discrete else greedy.sample().detach()
    expected = torch.min(
        *(q(encoded, actions)[0] for q in (old.get_q_values, old.get_twin_q_values))
    )
    actual = module.compute_q_values({Columns.OBS: raw, Columns.ACTIONS: actions}, squeeze=False)
    assert_same(actual, expected)
    assert_same(gradients(module, actual), gradients(old, expected))
    trained = learn_once(*runner_and_learner(config, cls, **options))
    assert {name.split(".")[0] for name in trained} >= {"action_model", "q_net", "twin_q_net"}


def test_discrete_sac_learns_with_masks_and_one_critic():
    config = scripted(SACConfig(), VECTOR, Discrete(3)).training(twin_q=False)
    assert learn_once(*runner_and_learner(config, blocks.sac_module(policy=Masked)))


def test_a_frozen_critic_layer_stays_frozen():
    class Frozen(Net):
        def setup(self):
            super().setup()
            self._hidden_layers.requires_grad_(False)

    config = scripted(SACConfig(), VECTOR, Box(-1, 1, (1,)))
    runner, learner = runner_and_learner(config, blocks.sac_module(q=Frozen))
    trained = learn_once(runner, learner) | learn_once(runner, learner)
    assert {name.split(".")[1] for name in trained if name.startswith("q_net")} == {"_logits"}
