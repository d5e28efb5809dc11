"""A checkpoint that does not fit is refused by name, and no file is harmed."""

import errno
import pickle
import shutil

import numpy as np
import pytest
import torch
from ray.rllib.algorithms.bc import BCConfig
from ray.rllib.connectors.env_to_module import EnvToModulePipeline, MeanStdFilter
from ray.rllib.core.rl_module.rl_module import RLModule
from ray.rllib.utils.numpy import convert_to_numpy
from rllib_migrate.runtime.checkpoint.reader import read_checkpoint
from support.checkpoints import (
    assert_same_outputs,
    expected,
    learner_state,
    old_checkpoint,
    open_module,
    ported,
    run_command,
)


@pytest.fixture
def convert(tmp_path, hand_ports, monkeypatch):
    """Converts a fixture with a config of the test's own."""

    def convert(old, config, *options):
        monkeypatch.setattr(hand_ports, "config", config, raising=False)
        old = old_checkpoint(old) if isinstance(old, str) else old
        result = run_command(old, tmp_path / "out" / "new", ported("config"), *options)
        written = [path.name for path in tmp_path.glob("out/*")]
        assert (result.exit_code, written) in ((0, ["new"]), (2, [])), result.output
        result.new = tmp_path / "out" / "new"
        return result

    return convert


def with_options(config, **options):
    return config.rl_module(model_config={**config._model_config, **options})


def with_class(config, module_class):
    config._rl_module_spec.module_class = module_class
    return config


def renamed_head(ports):
    class Renamed(ports.Scaled):
        def setup(self):
            super().setup()
            self.value = self.critic
            del self.critic

    return with_class(ports.custom(), Renamed)


def filter_of(**options):
    return lambda env, spaces, device: MeanStdFilter(**options)


MISFITS = {
    "misshapen": (
        "custom",
        lambda ports: with_options(ports.custom(), width=7),
        ["misshapen: trunk.0.weight is [6, 4], but the new module needs [7, 4]"],
    ),
    "renamed": ("custom", renamed_head, ["extra: critic.weight", "missing: value.weight"]),
    "fewer layers": (
        "mlp",
        lambda ports: with_options(ports.mlp(), fcnet_hiddens=[6]),
        ["extra: _hidden_layers.1._model.0.weight"],
    ),
    "more layers": (
        "mlp",
        lambda ports: with_options(ports.mlp(), fcnet_hiddens=[6, 6, 6]),
        ["missing: encoder.actor_encoder.net.mlp.4.weight"],
    ),
    "shared critic": (
        "mlp",
        lambda ports: with_options(ports.mlp(), vf_share_layers=True),
        ["extra: _value_branch_separate.0._model.0.weight"],
    ),
    "activation": (
        "mlp",
        lambda ports: with_options(ports.mlp(), fcnet_activation="tanh"),
        ["activation: ReLU followed _hidden_layers.0._model.0, but Tanh follows"],
    ),
    "padding": (
        "conv",
        lambda ports: with_options(ports.conv(), conv_filters=[[3, 3, 2], [5, 4, 4]]),
        [],  # A kernel as large as its stride and its input needs no padding: the same network.
    ),
    "padded": (
        "conv",
        lambda ports: with_options(ports.conv(), conv_filters=[[3, 3, 2], [5, 4, 1]]),
        ["misshapen: _logits._model.1.weight", '"valid"'],
    ),
    "two LSTMs": (
        "lstm",
        lambda ports: with_options(ports.lstm(), vf_share_layers=False),
        ["missing: encoder.critic_encoder.lstm.weight_ih_l0", "vf_share_layers=True"],
    ),
    "stock SAC": (
        "sac",
        lambda ports: ports.off_policy(ports.SACConfig(), ports.Steer, fcnet_hiddens=[6]),
        ["default SAC critic"],
    ),
    "SAC activation": (
        "sac",
        lambda ports: with_options(
            ports.sac(), q_model_config={"fcnet_hiddens": [6], "fcnet_activation": "tanh"}
        ),
        ["activation: ReLU followed twin_q_net._hidden_layers.0._model.0, but Tanh follows"],
    ),
    "lost filter": (
        "custom",
        lambda ports: ports.custom().env_runners(env_to_module_connector=lambda *_: []),
        ["has no MeanStdFilter"],
    ),
    "added filter": ("mlp", lambda ports: ports.filtered(ports.mlp()), ["old policy did not"]),
    "clipping filter": (
        "custom",
        lambda ports: ports.custom().env_runners(env_to_module_connector=filter_of()),
        ["clips at 10", 'clip_by_value=float("inf")'],
    ),
    "old stack": (
        "mlp",
        lambda ports: ports.mlp().api_stack(
            enable_rl_module_and_learner=False, enable_env_runner_and_connector_v2=False
        ),
        ["on the old stack"],
    ),
}


@pytest.mark.parametrize("name", MISFITS)
def test_misfits_are_named(name, convert, hand_ports):
    case, make, said = MISFITS[name]
    result = convert(case, make(hand_ports))
    assert result.exit_code == (2 if said else 0), result.output
    assert all(words in result.stderr for words in said), result.output
    if not said:
        assert_same_outputs(result.new, case, "2.9")


def test_rename_follows_a_layer(convert, hand_ports):
    config = renamed_head(hand_ports)
    assert (
        "no old weight or layer is called crit"
        in convert("custom", config, "--rename=crit=x").stderr
    )
    result = convert("custom", config, "--rename", "critic=value")
    old = read_checkpoint(old_checkpoint("custom")).policies["default_policy"].weights()
    assert "optimizer moments of 6 weights" in result.stdout
    np.testing.assert_array_equal(
        open_module(result.new).value.weight.detach(), old["critic.weight"]
    )


@pytest.mark.parametrize("left_out, moments", [("critic", 4), ("scale", 6)])
def test_rename_leaves_a_weight_out(left_out, moments, convert, hand_ports):
    class Smaller(hand_ports.Scaled):
        def setup(self):
            super().setup()
            delattr(self, left_out)

    result = convert("custom", with_class(hand_ports.custom(), Smaller), "--rename", f"{left_out}=")
    assert f"optimizer moments of {moments} weights" in result.stdout
    assert left_out in result.stdout.partition("Not carried")[2]


def test_policies_by_other_names(convert, hand_ports):
    config = hand_ports.agents()
    specs = config._rl_module_spec.rl_module_specs
    specs["pack"] = specs.pop("hounds")
    config.multi_agent(
        policies={"pack", "hare"},
        policy_mapping_fn=lambda agent, episode, **_: "hare" if agent == "hare" else "pack",
    )
    refused = convert("agents", config).stderr
    assert "config has no policy hounds" in refused and "checkpoint has no policy pack" in refused
    assert "has no policy 'dogs'" in convert("agents", config, "--policy", "dogs=pack").stderr
    result = convert("agents", config, "--policy", "hounds=pack")
    assert_same_outputs(result.new, "agents", "2.9", {"hounds": "pack"})


def test_policies_left_out_or_started_afresh(convert, hand_ports):
    result = convert("agents", hand_ports.agents(), "--policy", "hare=", "--policy", "=hare")
    assert "hare: it starts with random weights" in result.stdout
    pipeline = EnvToModulePipeline.from_checkpoint(result.new / "env_to_module_connector")
    counts = {
        agent: entry["running_stats"][0]["num_pushes"]
        for agent, entry in pipeline.get_state()["MeanStdFilter"].items()
    }
    assert counts["hare"] == 0 < counts["hound_1"]


def test_an_agent_that_plays_two_policies(convert, hand_ports):
    config = hand_ports.agents().multi_agent(
        policy_mapping_fn=lambda agent, episode, **_: (
            "hare" if agent == "hare" and int(episode.id_, 16) % 4 else "hounds"
        )
    )
    said = convert("agents", config).stdout.partition("Not carried")[2]
    assert "agent hare: the filter statistics of hounds" in said


def test_another_optimizer_gets_no_moments(convert, hand_ports):
    class RMSpropLearner(hand_ports.ppo(None).get_default_learner_class()):
        def configure_optimizers_for_module(self, module_id, config=None):
            weights = self.get_parameters(self.module[module_id])
            optimizer = torch.optim.RMSprop(weights)
            self.register_optimizer(module_id=module_id, optimizer=optimizer, params=weights)

    result = convert("mlp", hand_ports.mlp().learners(learner_class=RMSpropLearner))
    assert "was Adam and the new one is RMSprop" in result.stdout
    (optimizer,) = learner_state(result.new)["optimizer"].values()
    assert optimizer["state"]["state"] == {}


def test_schedules_and_hardware_come_from_the_config(convert, hand_ports):
    config = hand_ports.mlp().training(lr=[[0, 0.5], [128, 0.0]])
    result = convert("mlp", config.learners(num_learners=2, num_gpus_per_learner=1))
    (optimizer,) = learner_state(result.new)["optimizer"].values()
    assert optimizer["state"]["param_groups"][0]["lr"] == pytest.approx(0.25)
    stored = pickle.loads((result.new / "class_and_ctor_args.pkl").read_bytes())
    assert stored["ctor_args_and_kwargs"][0][0]["num_gpus_per_learner"] == 1


def test_a_copy_without_hidden_files(convert, hand_ports, tmp_path):
    hidden = shutil.ignore_patterns(".*")
    old = shutil.copytree(old_checkpoint("mlp", "2.2"), tmp_path / "öld 100%", ignore=hidden)
    result = convert(old, hand_ports.mlp())
    assert "count of iterations: the checkpoint holds none" in result.stdout
    assert_same_outputs(result.new, "mlp", "2.2")


def test_a_fault_in_the_users_module_names_its_line(convert, hand_ports):
    class Typo(hand_ports.Scaled):
        def setup(self):
            return self.obs_space

    result = convert("custom", with_class(hand_ports.custom(), Typo))
    assert "no attribute 'obs_space'" in result.stderr and __file__ in result.stderr
    assert "Traceback" not in result.stderr


def test_a_full_disk_leaves_nothing(convert, hand_ports, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    assert "No space left" in convert("mlp", hand_ports.mlp()).stderr


def test_old_is_unchanged_and_nothing_is_replaced(tmp_path, hand_ports, monkeypatch):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    shutil.copytree(old_checkpoint("mlp"), tmp_path / "old")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    (tmp_path / "link").symlink_to("nowhere")
    before = contents()
    assert run_command("old", "new 100%", ported("mlp")).exit_code == 0
    assert before.items() < contents().items()
    assert_same_outputs(tmp_path / "new 100%", "mlp", "2.9")

    before = contents()
    for new in ("new 100%", "empty", "link", "old", "old/inside"):
        assert run_command("old", new, ported("mlp")).exit_code == 2
    assert contents() == before


def test_batch_norm_and_tied_layers(convert, hand_ports, tmp_path):
    def add_layers(module):
        module.first = torch.nn.Linear(4, 4)
        module.norm = torch.nn.BatchNorm1d(4)
        module.again = module.first
        module.last = torch.nn.Linear(4, 4)
        return module

    class Normalised(hand_ports.Scaled):
        def setup(self):
            add_layers(self)

    old = add_layers(torch.nn.Module())
    adam = torch.optim.Adam(old.parameters())
    old.last(old.again(old.norm(old.first(torch.rand(5, 4))))).square().sum().backward()
    adam.step()
    state = {
        "weights": {name: tensor.numpy() for name, tensor in old.state_dict().items()},
        "_optimizer_variables": [convert_to_numpy(adam.state_dict())],
    }
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "policy_state.pkl").write_bytes(pickle.dumps(state))
    config = hand_ports.ppo(hand_ports.Walk)
    config.rl_module(rl_module_spec=hand_ports.RLModuleSpec(module_class=Normalised))

    new = convert(tmp_path / "old", config).new
    torch.testing.assert_close(open_module(new).state_dict(), old.state_dict())
    (optimizer,) = learner_state(new)["optimizer"].values()
    carried = optimizer["state"]["state"][4]["exp_avg"]
    np.testing.assert_array_equal(carried, adam.state[old.last.weight]["exp_avg"])


def test_a_scripted_opponent(convert, hand_ports, tmp_path):
    class Scripted(RLModule):
        pass

    config = hand_ports.agents().multi_agent(policies_to_train=["hounds"])
    config._rl_module_spec.rl_module_specs["hare"].module_class = Scripted
    assert "hare: extra: _logits._model.0.weight" in convert("agents", config).stderr

    old = shutil.copytree(old_checkpoint("agents"), tmp_path / "old")
    (old / "policies" / "hare" / "policy_state.pkl").write_bytes(pickle.dumps({"weights": {}}))
    assert "hounds: 8 weights" in convert(old, config).stdout


def test_an_offline_config_without_an_environment(convert, hand_ports):
    config = BCConfig().offline_data(input_=["episodes"], dataset_num_iters_per_learner=1)
    config.environment(
        observation_space=hand_ports.Steer.observation_space,
        action_space=hand_ports.Steer.action_space,
    )
    module = open_module(
        convert("mlp", config.rl_module(model_config=hand_ports.mlp()._model_config)).new
    )
    old = expected("mlp")
    output = module.forward_inference({"obs": torch.tensor(old["default_policy/observations"])})
    np.testing.assert_allclose(
        output["action_dist_inputs"], old["default_policy/logits"], atol=1e-5
    )
