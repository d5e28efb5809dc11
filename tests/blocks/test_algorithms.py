"""Each algorithm's learner updates a generated module."""

import pytest
import torch
from ray.rllib.algorithms.dqn.dqn_torch_policy import compute_q_values
from ray.rllib.core import DEFAULT_MODULE_ID, Columns
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from support.migration import migrate
from support.old_and_new import assert_same, gradients, observations
from support.rollouts import learn_once, old_worker, train_batches
from support.stacks import loaded_config, project

FIVE = "obs_space, action_space, num_outputs, model_config, name"
MODEL = f"""
class Net(TorchModelV2, nn.Module):
    def __init__(self, {FIVE}):
        TorchModelV2.__init__(self, {FIVE})
        nn.Module.__init__(self)
        self.body = nn.Linear(obs_space.shape[0], 5)
        self.pi = nn.Linear(5, num_outputs)
        self.vf = nn.Linear(5, 1)

    def forward(self, input_dict, state, seq_lens):
        self.hidden = torch.tanh(self.body(input_dict["obs"]))
        return self.pi(self.hidden), state

    def value_function(self):
        return self.vf(self.hidden).squeeze(1)
"""
EXTRA_LOSS = """
    def custom_loss(self, policy_loss, loss_inputs):
        return [loss + self.hidden.square().mean() + self.pi.bias.sum() for loss in policy_loss]
"""
BOX = "Box(-2, 2, (2,))"


def migrated(algorithm, model=MODEL, **arguments):
    files = project(model, **arguments)
    train = files["train.py"].replace("PPOConfig", f"{algorithm}Config")
    train = train.replace("algorithms.ppo", f"algorithms.{algorithm.lower()}")
    if algorithm == "SAC":
        roles = 'policy_model_config={"custom_model": Net}, q_model_config={"custom_model": Net}'
        train = train.replace('model={"custom_model": Net, }', roles)
    migration = migrate(files | {"train.py": train})
    assert not migration.manual
    return migration


def parts(config):
    runner = SingleAgentEnvRunner(config=config.env_runners(batch_mode="truncate_episodes"))
    return runner, config.build_learner(spaces=runner.get_spaces())


@pytest.mark.parametrize(
    ("algorithm", "actions", "layers"),
    [
        ("PPO", BOX, "body pi vf"),
        ("IMPALA", "Discrete(3)", "body pi vf"),
        ("APPO", "MultiDiscrete([2, 3])", "body pi vf"),
        ("DQN", "Discrete(3)", "body pi advantage_module value_module"),
        ("SAC", BOX, "action_model q_net twin_q_net"),
        ("SAC", "Discrete(3)", "action_model q_net twin_q_net"),
        ("BC", "Discrete(3)", "body pi"),
        ("MARWIL", BOX, "body pi vf"),
    ],
)
def test_learner_update(algorithm, actions, layers, tmp_path):
    model = MODEL if algorithm in ("DQN", "SAC") else MODEL + EXTRA_LOSS
    with loaded_config(migrated(algorithm, model, actions=actions).files, tmp_path) as config:
        trained = learn_once(*parts(config))
    assert {name.split(".")[0] for name in trained if "target" not in name} == set(layers.split())


def old_and_new(migration, folder):
    """The old policy, and the generated module with its weights."""
    with loaded_config(migration.before, folder / "old") as config:
        policy = old_worker(config).get_policy()
    with loaded_config(migration.files, folder / "new") as config:
        learner = parts(config)[1]
    module = learner.module[DEFAULT_MODULE_ID]
    report = module.load_state_dict(policy.model.state_dict(), strict=False)
    assert set(report.unexpected_keys) <= {"log_alpha", "target_entropy"}
    assert all("target" in name for name in report.missing_keys)
    return policy, learner, module


@pytest.mark.parametrize(
    "settings", ["hiddens=[6, 3]", "hiddens=[], dueling=False", "hiddens=[4], num_atoms=3"]
)
def test_dqn_equals_the_old_one(settings, tmp_path):
    migration = migrated("DQN", observations="Discrete(5)", extra=f".training({settings})")
    policy, _, module = old_and_new(migration, tmp_path)
    flat, raw = observations(module.observation_space)
    expected = compute_q_values(policy, policy.model, {"obs": flat})[0]
    actual = module.compute_q_values({Columns.OBS: raw})["qf_preds"]
    assert_same(actual, expected)
    assert_same(gradients(module, actual), gradients(policy.model, expected))


@pytest.mark.parametrize("size", [3, 126, 128])  # Vectors of 128 get scaled, but only the env's.
def test_sac_equals_the_old_one(size, tmp_path):
    migration = migrated("SAC", observations=f"Box(-1, 1, ({size},))", actions=BOX)
    policy, _, module = old_and_new(migration, tmp_path)
    old, (flat, raw) = policy.model, observations(module.observation_space)
    actions = torch.linspace(-1, 1, 12).reshape(6, 2)
    critics = (critic(flat, actions)[0] for critic in (old.get_q_values, old.get_twin_q_values))
    expected = [old.get_action_model_outputs(flat)[0], torch.min(*critics)[:, 0]]
    batch = {Columns.OBS: raw, Columns.ACTIONS: actions}
    actual = [
        module.forward_inference(batch)[Columns.ACTION_DIST_INPUTS],
        module.compute_q_values(batch),
    ]
    assert_same(actual, expected)
    assert_same(gradients(module, *actual), gradients(old, *expected))


def test_an_extra_loss_has_its_old_value_and_gradients(tmp_path):
    migration = migrated("PPO", MODEL + EXTRA_LOSS)
    policy, learner, module = old_and_new(migration, tmp_path)
    episodes = SingleAgentEnvRunner(config=learner.config).sample(num_episodes=2)
    batches = train_batches(learner, episodes)
    batch = batches[DEFAULT_MODULE_ID]
    policy.model({"obs": batch[Columns.OBS][batch[Columns.LOSS_MASK]]})
    (expected,) = policy.model.custom_loss([0.0], {})
    outputs = learner.module.forward_train(batches)
    total = learner.compute_losses(fwd_out=outputs, batch=batches)[DEFAULT_MODULE_ID]
    own = learner.compute_loss_for_module(
        module_id=DEFAULT_MODULE_ID,
        config=learner.config,
        batch=batch,
        fwd_out=outputs[DEFAULT_MODULE_ID],
    )
    torch.testing.assert_close(total - own, expected)
    actual, wanted = gradients(module, total - own), gradients(policy.model, expected)
    for name, gradient in actual.items():
        torch.testing.assert_close(gradient, wanted.get(name, 0 * gradient), atol=1e-4, rtol=1e-4)
    assert wanted.keys() <= actual.keys()


def test_a_custom_distribution_sets_the_outputs_and_draws_the_actions(tmp_path):
    model = f"""
from ray.rllib.models import ModelCatalog
from ray.rllib.models.torch.torch_action_dist import TorchDiagGaussian


class Narrow(TorchDiagGaussian):
    def __init__(self, inputs, model):
        super().__init__(torch.cat([inputs, torch.full_like(inputs, -2.0)], dim=1), model)

    @staticmethod
    def required_model_output_shape(action_space, model_config):
        return action_space.shape[0]


ModelCatalog.register_custom_action_dist("narrow", Narrow)
{MODEL}"""
    migration = migrated("PPO", model, actions=BOX, options='"custom_action_dist": "narrow"')
    policy, learner, module = old_and_new(migration, tmp_path)
    obs, actions = observations(module.observation_space)[1], torch.zeros(6, 2)
    logits = module.forward_inference({Columns.OBS: obs})[Columns.ACTION_DIST_INPUTS]
    expected = policy.dist_class(policy.model({"obs": obs})[0], policy.model).logp(actions)
    assert_same(module.get_train_action_dist_cls().from_logits(logits).logp(actions), expected)
    assert learn_once(SingleAgentEnvRunner(config=learner.config), learner)
