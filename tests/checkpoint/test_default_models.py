"""Old default models of many shapes, built on the installed Ray, match its default modules."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from ray.rllib.algorithms.appo import APPOConfig
from ray.rllib.algorithms.bc import BCConfig
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.sac import SACConfig
from rllib_migrate.runtime.checkpoint.activations import activation_problems
from rllib_migrate.runtime.checkpoint.weights import load_weights, match_weights

VECTOR, IMAGE = Box(-1, 1, (4,)), Box(-1, 1, (8, 8, 2))
SMALL = {"fcnet_hiddens": [5, 6]}
SHARED = {"vf_share_layers": True}
LSTM = {"use_lstm": True, "lstm_cell_size": 3, "max_seq_len": 1}


def convs(kernel):
    old = {"conv_filters": [[3, [3, 3], 2], [5, [kernel, kernel], 1]]}
    return old, {"conv_filters": [[3, 3, 2], [5, kernel, 1, "valid"]]}


# The config class, the observations, old options, and new `model_config`.
SHAPES = {
    "shared": (PPOConfig, VECTOR, {"model": SMALL | SHARED}, SMALL | SHARED),
    "post layers": (
        PPOConfig,
        VECTOR,
        {"model": SMALL | {"post_fcnet_hiddens": [7]}},
        {"fcnet_hiddens": [5, 6, 7]},
    ),
    "shared conv": (PPOConfig, IMAGE, {"model": convs(4)[0] | SHARED}, convs(4)[1] | SHARED),
    # The convolutions leave 3x3 pixels, so the order of flattening matters.
    "conv LSTM": (PPOConfig, IMAGE, {"model": convs(2)[0] | LSTM}, convs(2)[1] | LSTM | SHARED),
    "APPO": (APPOConfig, VECTOR, {"model": SMALL}, SMALL | SHARED),
    "BC": (BCConfig, VECTOR, {"model": SMALL}, SMALL),
    "plain DQN": (DQNConfig, VECTOR, {"model": SMALL, "hiddens": [], "dueling": False}, SMALL),
    "conv DQN": (
        DQNConfig,
        IMAGE,
        {"model": convs(4)[0] | {"fcnet_hiddens": [5]}, "hiddens": [4, 4]},
        convs(4)[1] | {"head_fcnet_hiddens": [4, 4]},
    ),
    "discrete SAC": (
        SACConfig,
        VECTOR,
        {"policy_model_config": SMALL, "q_model_config": SMALL},
        SMALL | {"fcnet_activation": "relu"},
    ),
}


def old_policy(config_class, space, options):
    config = config_class().api_stack(
        enable_rl_module_and_learner=False, enable_env_runner_and_connector_v2=False
    )
    config.training(**options)
    policy_class = config.algo_class.get_default_policy_class(config)
    policy = policy_class(space, Discrete(3), config.to_dict())
    with torch.no_grad():  # Fresh heads are near zero and would hide differences.
        for weight in policy.model.parameters():
            weight.normal_(std=0.4)
    return policy


@pytest.mark.parametrize("name", SHAPES)
def test_same_logits(name):
    torch.manual_seed(0)
    config_class, space, options, model_config = SHAPES[name]
    policy = old_policy(config_class, space, options)
    config = config_class().rl_module(model_config=model_config)
    if config_class is DQNConfig:
        config.training(dueling=options.get("dueling", True))
    module = config.get_rl_module_spec(spaces={"default_policy": (space, Discrete(3))}).build()
    if hasattr(module, "make_target_networks"):
        module.make_target_networks()

    weights = policy.get_weights()
    match = match_weights(weights, module)
    assert match.problems == []
    assert list(activation_problems(match, module, policy.config)) == []
    load_weights(weights, match, module)

    obs = torch.rand(1, *space.shape)
    _, _, old = policy.compute_single_action(obs[0].numpy(), policy.get_initial_state())
    batch = {"obs": obs}
    if module.is_stateful():
        state = {key: part[None] for key, part in module.get_initial_state().items()}
        batch = {"obs": obs[None], "state_in": state}
    with torch.no_grad():
        if config_class is DQNConfig:
            logits = module.compute_q_values(batch)["qf_preds"]
        elif config_class is SACConfig:
            logits = module.pi(module.pi_encoder(batch)["encoder_out"])
            old_q, _ = policy.model.get_twin_q_values(obs)
            new_q = module.target_qf_twin(module.target_qf_twin_encoder(batch)["encoder_out"])
            np.testing.assert_allclose(new_q, old_q, atol=1e-5)
        else:
            logits = module.forward_inference(batch)["action_dist_inputs"]
        if config_class is PPOConfig:
            np.testing.assert_allclose(
                module.compute_values(batch).item(), old["vf_preds"], atol=1e-5
            )
    np.testing.assert_allclose(logits.ravel(), old["action_dist_inputs"], atol=1e-5)
    for main, target in getattr(module, "get_target_network_pairs", list)():
        torch.testing.assert_close(target.state_dict(), main.state_dict())


def test_tied_weights_must_agree():
    module = torch.nn.ModuleDict({"a": torch.nn.Linear(1, 1, bias=False)})
    module["b"] = module["a"]
    one, two = np.ones((1, 1)), np.full((1, 1), 2.0)
    assert match_weights({"a.weight": one, "b.weight": one}, module).problems == []
    (problem,) = match_weights({"a.weight": one, "b.weight": two}, module).problems
    assert problem.startswith("tied: a.weight and b.weight")
