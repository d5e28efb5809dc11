"""Migrated configs sample and train as the old ones did."""

import numpy as np
import pytest
import torch
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from ray.rllib.utils.metrics.metrics_logger import MetricsLogger
from ray.rllib.utils.schedules.scheduler import Scheduler
from support.configs import migrate_script


def runner_of(config):
    return SingleAgentEnvRunner(config=config.env_runners(num_env_runners=0))


def learner_of(config, runner):
    return config.learners(num_learners=0).build_learner(spaces=runner.get_spaces())


@pytest.mark.parametrize(
    ("env", "model"),
    [("Counter", "{}"), ("Parts", "{}"), ("Parts", '{"custom_model": Net}')],
)
def test_filter_gives_its_old_output_on_outliers(env, model, old_worker, moved):
    script = f"""
        config = PPOConfig().environment({env}).training(model={model})
        config.env_runners(observation_filter="MeanStdFilter")
    """
    old = old_worker(script).sample().as_multi_agent()["default_policy"]["obs"]
    (episode,) = runner_of(moved(script)).sample(num_episodes=1)
    new = episode.get_observations()
    new = np.concatenate([new["day"], new["level"]], 1) if env == "Parts" else new
    assert old.max() > 10
    np.testing.assert_allclose(new[: len(old)], old, atol=1e-4)


@pytest.mark.parametrize("limit", ["True", "2.0"])
def test_rewards_are_clipped_for_training_only(limit, old_worker, moved):
    script = f"config = PPOConfig().environment(Counter, clip_rewards={limit})\n"
    old = old_worker(script).sample().as_multi_agent()["default_policy"]["rewards"]
    runner = runner_of(config := moved(script))
    episodes, learner = runner.sample(num_episodes=1), learner_of(config, runner)
    raw = episodes[0].get_return()
    batch = learner._learner_connector(
        rl_module=learner.module,
        batch={},
        episodes=episodes,
        shared_data={},
        metrics=MetricsLogger(),
    )["default_policy"]
    np.testing.assert_array_equal(batch["rewards"][batch["loss_mask"]], old)
    assert episodes[0].get_return() == raw > old.sum()


@pytest.mark.parametrize(
    "model",
    [
        {},
        {"fcnet_hiddens": [5], "post_fcnet_hiddens": [3], "vf_share_layers": True},
        {"fcnet_hiddens": [5], "use_lstm": True, "lstm_cell_size": 3},
    ],
)
def test_default_network_on_encoded_observations_is_the_old_one(model, old_worker, moved):
    script = f"config = PPOConfig().environment(Parts).training(model={model})\n"
    worker = old_worker(script)
    weights = worker.get_policy().model.state_dict()
    old = worker.sample().as_multi_agent()["default_policy"]["action_dist_inputs"]
    runner = runner_of(moved(script))
    assert not runner.module.load_state_dict(weights).unexpected_keys
    (episode,) = runner.sample(num_episodes=1)
    new = episode.get_extra_model_outputs("action_dist_inputs")
    np.testing.assert_allclose(new, old, atol=1e-6)


def test_rays_own_module_gets_the_old_layers(old_worker, moved):
    script = """
        model = {"fcnet_hiddens": [5], "fcnet_activation": "relu"}
        config = PPOConfig().environment(Counter).training(model=model)
    """
    old = sorted(p.shape for p in old_worker(script).get_policy().model.parameters())
    config = moved(script)
    module = config.get_rl_module_spec(env=config.env()).build()
    assert type(module).__module__.startswith("ray.rllib")
    assert sorted(p.shape for p in module.parameters()) == old
    assert not any(isinstance(layer, torch.nn.Tanh) for layer in module.modules())


@pytest.mark.parametrize("env", ["Counter", '"registered"', '"CartPole-v1"'])
def test_horizon_terminates_episodes(env, moved):
    config = moved(f"""
        config = PPOConfig().environment({env}).rollouts(horizon=5)
        tune.register_env("registered", lambda settings: Counter(settings))
    """)
    from ray.tune.registry import ENV_CREATOR, _global_registry

    limited = _global_registry.get(ENV_CREATOR, config.env)({})
    for _ in range(2):
        limited.reset(seed=0)
        ends = [limited.step(step % 2)[2] for step in range(5)]
        assert ends == [False] * 4 + [True]


def test_schedules_replace_the_plain_values(moved):
    config = moved("""
        def make(decay):
            return PPOConfig().training(lr=0.3, lr_schedule=decay)

        steady, config = make(None), make([[0, 0.1], [10, 0.0]])
        config.training(entropy_coeff_schedule=[[0, 0.2], [10, 0.0]], entropy_coeff=0.5)
        assert vars(steady)["lr"] == 0.3
    """)
    assert Scheduler(config.lr).update(5) == pytest.approx(0.05)
    assert Scheduler(config.entropy_coeff).update(5) == pytest.approx(0.1)


def test_several_gpus_share_the_same_batches(moved):
    config = moved("""
        config = PPOConfig().resources(num_gpus=4)
        config.training(train_batch_size=4000, sgd_minibatch_size=200)
    """)
    assert (config.num_learners, config.num_gpus_per_learner) == (4, 1)
    assert (config.total_train_batch_size, config.minibatch_size) == (4000, 50)


def test_dqn_of_ray_one(moved):
    config = moved(
        """
        from ray.rllib.agents import dqn

        config = dqn.DEFAULT_CONFIG.copy()
        config["env"] = Counter
        config["buffer_size"] = 500
        config["prioritized_replay_alpha"] = 0.3
        config["learning_starts"] = 10
        config["hiddens"] = [32]
        config["exploration_config"]["epsilon_timesteps"] = 200
        """,
        "DQN",
    )
    assert config.replay_buffer_config == {
        "type": "PrioritizedEpisodeReplayBuffer",
        "capacity": 500,
        "alpha": 0.3,
        "beta": 0.4,
    }
    assert config.epsilon == [[0, 1.0], [200, 0.02]]
    assert (config.num_steps_sampled_before_learning_starts, config.rollout_fragment_length) == (
        10,
        4,
    )
    module = config.get_rl_module_spec(env=config.env()).build()
    assert (32, 256) in [tuple(p.shape) for p in module.af.parameters()]


def test_old_defaults_are_stated(moved):
    old = ".environment(Counter).rollouts(num_rollout_workers=0)\n"
    dqn = moved(f"config = DQNConfig(){old}")
    assert (dqn.epsilon[-1][1], dqn.model_config["head_fcnet_hiddens"]) == (0.02, [256])
    assert moved(f"config = APPOConfig(){old}").model_config["vf_share_layers"] is True
    assert moved(f"config = SACConfig(){old}").actor_lr == 3e-4


def test_sac(moved):
    config = moved(
        """
        config = {
            "env": "Pendulum-v1",
            "Q_model": {"fcnet_hiddens": [6]},
            "policy_model": {"custom_model": Net, "custom_model_config": {"width": 7}},
            "optimization": {"actor_learning_rate": 1e-3, "entropy_learning_rate": 2e-3},
            "train_batch_size": 32,
            "lr": 0.1,
        }

        def main():
            tune.run("SAC", config=config)
        """,
        "SAC",
    )
    assert (config.actor_lr, config.critic_lr, config.alpha_lr) == (1e-3, 3e-4, 2e-3)
    assert config.total_train_batch_size == 32
    module = learner_of(config, runner_of(config)).module["default_policy"]
    assert module.action_model.body.out_features == 7
    kinds = {type(layer) for layer in module.q_net.modules()}
    assert torch.nn.ReLU in kinds and (6, 4) in [p.shape for p in module.q_net.parameters()]


def test_a_fragment_that_ray_one_adjusted(moved):
    script = """
        config = PPOConfig().rollouts(num_rollout_workers=3, rollout_fragment_length={})
        config.training(train_batch_size=900)
    """
    assert moved(script.format(200)).rollout_fragment_length == "auto"
    assert moved(script.format(100)).rollout_fragment_length == 100


@pytest.mark.parametrize(
    "script",
    [
        """
        base = PPOConfig().training(lr=0.1)
        other = base.copy().training(lr_schedule=[[0, 1], [1, 2]], model={"custom_model": Net})
        config = base.copy().environment(Counter)
        """,
        """
        base = {"env": Counter, "lr": 0.1}
        other, config = {**base}, {**base}
        other["lr_schedule"] = [[0, 1], [1, 2]]
        other["model"] = {"custom_model": Net}

        def main():
            PPO(config=other), PPO(config=config)
        """,
    ],
)
def test_what_one_copy_sets_does_not_reach_another(script, moved):
    config = moved(script)
    assert config.lr == 0.1
    assert type(config.get_rl_module_spec(env=config.env()).build()).__name__ == "DefaultModule"


def test_a_config_class_of_the_project(moved):
    config = moved("""
        class Tuned(DQNConfig):
            def __init__(self):
                super().__init__()
                self.rollouts(num_rollout_workers=1)
                self.exploration(exploration_config={"final_epsilon": 0.3})
                self.training(model={"custom_model": Net})

        config = Tuned().environment(Counter)
    """)
    assert (config.num_env_runners, config.epsilon[-1][1]) == (1, 0.3)
    assert type(config.get_rl_module_spec(env=config.env()).build()).__name__ == "Net"


def test_a_dict_keeps_the_model_of_the_projects_own_algorithm(load):
    result = migrate_script("""
        class Mine(PPO):
            @classmethod
            def get_default_config(cls):
                return PPOConfig().training(model={"custom_model": Net})

        settings = {"env": Parts, "num_sgd_iter": 2}
        config = Mine.get_default_config().update_from_dict(settings)

        def main():
            Mine(config={"env": Parts, "num_sgd_iter": 2})
    """)
    assert result.text.count("rl_module_spec") == 1
    assert load(result.files).rl_module_spec.module_class.__name__ == "Net"


def test_sub_dicts_that_are_updated_in_place(moved):
    config = moved("""
        config = DQNConfig().rollouts(num_rollout_workers=0)
        config.exploration_config.update({"final_epsilon": 0.3}, epsilon_timesteps=7)
        config.replay_buffer_config["capacity"] = 9
        config.replay_buffer_config["type"] = "MultiAgentReplayBuffer"
    """)
    assert config.epsilon == [[0, 1.0], [7, 0.3]]
    assert config.replay_buffer_config == {"type": "EpisodeReplayBuffer", "capacity": 9}


def test_half_way_model_options(moved):
    config = moved("""
        options = {"use_lstm": True, "post_fcnet_hiddens": [3]}
        config = PPOConfig().rl_module(model_config_dict=options)
    """)
    assert (config.model_config["max_seq_len"], config.model_config["head_fcnet_hiddens"]) == (
        20,
        [3],
    )


@pytest.mark.parametrize(
    ("env", "given", "wanted"),
    [("Counter", "", 0.98 * np.log(2)), ("Counter", "target_entropy=0.25", 0.25)]
    + [("str('Pendulum-v1')", "target_entropy=None", -1)],
)
def test_sac_keeps_its_target_entropy(env, given, wanted, moved):
    config = moved(f"config = SACConfig().environment({env}).rollouts().training({given})\n")
    learner = learner_of(config, runner_of(config))
    assert learner.target_entropy["default_policy"].item() == pytest.approx(wanted)


def test_no_gpu_is_left_idle_in_silence(moved):
    script = "config = APPOConfig().resources(num_gpus={})\n"
    assert moved(script.format("int('1')")).num_gpus_per_learner == 1
    with pytest.raises(ValueError, match="num_learners=2"):
        moved(script.format("int('2')"))
    for several in "2", "tune.grid_search([1, 4])":
        assert migrate_script(script.format(several)).codes("manual") == ["RM341"]


@pytest.mark.parametrize("env", ["Counter", "Parts"])
def test_filters_of_several_runners_merge_exactly(env, moved):
    config = moved(f"""
        config = PPOConfig().environment({env}).rollouts(observation_filter="MeanStdFilter")
    """)
    local, alone, *remote = (runner_of(config) for _ in range(4))
    for _ in range(3):
        for runner in *remote, alone, alone:
            runner.sample(num_episodes=1)
        merged = local._env_to_module.merge_states([r._env_to_module.get_state() for r in remote])
        for runner in local, *remote:
            runner._env_to_module.set_state(merged)
    pooled, exact = (
        r._env_to_module.connectors[0]._filters[None].running_stats for r in (remote[0], alone)
    )
    assert pooled.n == exact.n
    np.testing.assert_allclose([pooled.mean, pooled.std], [exact.mean, exact.std], rtol=1e-5)
