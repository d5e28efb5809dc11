"""Multi-agent configs."""

import numpy as np
import pytest
import ray
from ray.rllib.algorithms.ppo import PPO
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.utils.postprocessing.value_predictions import compute_value_targets

SHARED = """
    ModelCatalog.register_custom_model("net", Net)
    config = (
        PPOConfig()
        .environment(Pair)
        .training(
            lr=0.5,
            train_batch_size=16,
            sgd_minibatch_size=8,
            num_sgd_iter=1,
            model={"custom_model": "net", "custom_model_config": {"width": 3}},
        )
        .multi_agent(policies=%s, policy_mapping_fn=lambda agent: agent)
    )
"""
OWN = '{"lr": 0.25, "model": {"custom_model": Other, "custom_model_config": {"width": 5}}}'
POLICIES = {
    "written out": f'{{"a": PolicySpec(), "b": (None, None, None, {OWN})}}',
    "computed": f'{{n: PolicySpec(config={OWN} if n == "b" else None) for n in "ab"}}',
}
RANDOM = """
    from ray.rllib.examples.policy.random_policy import RandomPolicy

    def seat(agent_id, episode, worker, **kwargs):
        return "main" if (agent_id == "a") == episode.episode_id % 2 else "random"

    policies = {"main": PolicySpec(), "random": PolicySpec(policy_class=RandomPolicy)}
    ModelCatalog.register_custom_model("net", Net)
    config = {
        "env": Pair,
        "horizon": 4,
        "num_workers": 1,
        "train_batch_size": 16,
        "sgd_minibatch_size": 8,
        "num_sgd_iter": 1,
        "observation_filter": "MeanStdFilter",
        "clip_rewards": True,
        "model": {"custom_model": "net"},
        "multiagent": {"policies": policies, "policy_mapping_fn": seat},
    }

    def main():
        tune.run("PPO", config=config)
"""


def sampled(config):
    runner = MultiAgentEnvRunner(config=config.env_runners(num_env_runners=0))
    return runner, runner.sample(num_episodes=1)


@pytest.mark.parametrize("form", POLICIES)
def test_each_policy_keeps_its_model_and_rate(form, moved):
    config = moved(SHARED % POLICIES[form])
    runner, _ = sampled(config)
    learner = config.build_learner(spaces=runner.get_spaces())
    built = {
        name: (type(module).__name__, module.body.out_features, learner.get_optimizer(name))
        for name, module in learner.module.items()
    }
    assert {n: (kind, width, o.param_groups[0]["lr"]) for n, (kind, width, o) in built.items()} == {
        "a": ("Net", 3, 0.5),
        "b": ("Other", 5, 0.25),
    }


def test_agents_without_policies_share_one(moved):
    runner, (episode,) = sampled(moved("config = PPOConfig().environment(Pair)\n"))
    assert list(runner.module.keys()) == ["shared_policy"]
    assert episode.agent_steps() == 16


def test_dqn_gets_a_multi_agent_buffer(moved):
    config = moved("""
        config = DQNConfig().environment(Pair).training(hiddens=[4])
        config.multi_agent(policies={"a", "b"}, policy_mapping_fn=lambda agent: agent)
    """)
    assert config.replay_buffer_config["type"] == "MultiAgentPrioritizedEpisodeReplayBuffer"
    assert len(sampled(config)[1][0]) == 8


def test_a_random_opponent_and_a_registered_name_on_a_remote_runner(moved, ray_cluster, tmp_path):
    config = moved(RANDOM)
    environment = {"env_vars": {"PYTHONPATH": str(tmp_path / "0")}}

    @ray.remote(num_cpus=0, runtime_env=environment)  # Its env runner inherits the path.
    def train(config):
        algo = PPO(config)
        result = algo.train()
        algo.stop()
        return result["learners"], result["env_runners"]

    learners, sampling = ray.get(train.remote(config))
    assert "policy_loss" in learners["main"]
    assert "policy_loss" not in learners.get("random", {})
    assert (sampling["episode_len_mean"], sampling["episode_return_mean"]) == (4, 8)


def test_a_discount_that_all_policies_share_moves_up(moved):
    config = moved(SHARED % '{name: (None, None, None, {"gamma": 0.5}) for name in "ab"}')
    assert config.gamma == 0.5


@pytest.mark.parametrize(
    "policies",
    [
        '{"a": PolicySpec(), "b": (None, None, None, {"gamma": 0.5, "lambda": 0.7})}',
        '{n: PolicySpec(config={"gamma": 0.5, "lambda": 0.7} if n == "b" else {}) for n in "ab"}',
    ],
)
def test_each_policy_keeps_its_own_discounts(policies, moved, old_worker):
    script = SHARED.replace("sgd_mini", "mini").replace("lambda agent:", "lambda agent, *a, **k:")
    worker = old_worker(script % policies)
    old = worker.sample()
    config = moved(SHARED % policies)
    runner, episodes = sampled(config)
    learner = config.build_learner(spaces=runner.get_spaces())
    learner.module.set_state(worker.get_weights())
    new = learner._learner_connector(rl_module=learner.module, batch={}, episodes=episodes)
    targets = {name: new[name]["value_targets"][:8].tolist() for name in "ab"}
    assert targets["a"][0] > 2 * targets["b"][0]
    # Ray 2.49 zeroes the value of the last state, which only a `lambda` of 1 does not use.
    flags = np.array([0.0, 1.0])
    zeroed = compute_value_targets(flags, flags * 0, flags, flags * 0, 1.0, 0.0)[0] == 0
    for name in "a" if zeroed else "ab":
        assert targets[name] == pytest.approx(old[name]["value_targets"].tolist(), abs=1e-4)
    assert "policy_loss" in learner.update(episodes=sampled(config)[1])["b"]


def test_vtrace_reads_a_discount_from_the_overrides(moved):
    script = SHARED % '{"a": PolicySpec(), "b": PolicySpec(config={"gamma": 0.5})}'
    script = script.replace("PPOConfig", "APPOConfig").replace("sgd_minibatch_size=8,", "")
    config = moved(script, "APPO")
    assert [config.get_config_for_module(name).gamma for name in "ab"] == [0.99, 0.5]
