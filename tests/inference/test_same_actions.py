"""Runs evaluation code on a real old algorithm and, converted, on a new one with its weights."""

import contextlib
import os
import textwrap

import numpy as np
import pytest
import torch
import tree
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.algorithms.ppo import PPO, PPOConfig
from support.blocks import load_blocks
from support.counting import LENGTH, Counter, on_old_stack
from support.imported import imported
from support.migration import migrate

SCRIPT = """
import numpy as np
from gymnasium import spaces
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.policy.policy import Policy
from support.counting import Counter, Team

config = PPOConfig().env_runners(num_env_runners=0).training(train_batch_size=42, minibatch_size=14)
"""
OBS = "np.array([3.0, -40.0], np.float32)"


@contextlib.contextmanager
def built(files, folder, old=False):
    with imported(files, folder, "train") as script:
        algo = (on_old_stack(script.config) if old else script.config).build_algo()
        try:
            yield script, algo
        finally:
            algo.stop()


def both(source, tmp_path, prepare=lambda algo, old: None):
    """What `play(algo)` returns before and after, which must be the same."""
    moved = migrate(SCRIPT + textwrap.dedent(source))
    assert not moved.manual
    with built(moved.before, tmp_path / "old", old=True) as (script, algo):
        torch.manual_seed(0)
        for policy in algo.env_runner.policy_map.values():
            for weight in policy.model.parameters():  # Fresh heads would hide differences.
                weight.data.add_(0.3 * torch.randn_like(weight))
        weights = {name: tree.map_structure(np.copy, w) for name, w in algo.get_weights().items()}
        prepare(algo, True)
        expected = script.play(algo)
    with built(moved.files, tmp_path / "new") as (script, algo):
        load_blocks("set_weights").set_weights(algo, weights)
        prepare(algo, False)
        got = script.play(algo)
    tree.assert_same_structure(got, expected, check_types=False)
    for new, old in zip(tree.flatten(got), tree.flatten(expected), strict=True):
        assert np.shape(new) == np.shape(old)
        np.testing.assert_allclose(new, old, atol=1e-5)
    return got


def test_recurrent_actions_with_earlier_steps_and_rescaling(ray_cluster, tmp_path):
    both(
        """
        config.environment(Counter, env_config={"actions": spaces.Box(10.0, 20.0, (2,))})
        config.training(
            model={"use_lstm": True, "lstm_cell_size": 3, "fcnet_hiddens": [4], "max_seq_len": 7,
                   "lstm_use_prev_action": True, "lstm_use_prev_reward": True}
        )

        def play(algo):
            policy, seen = algo.get_policy(), []
            state, action = policy.get_initial_state(), np.zeros(2, np.float32)
            for t in range(3):
                obs = np.array([t, 1.0])
                action, state, extra = algo.compute_single_action(
                    obs,  # As the env gave it.
                    state, prev_action=action / 20, prev_reward=t, explore=False, info={}
                )
                seen.append([action, state, extra["vf_preds"], extra["action_dist_inputs"]])
            raw, after, _ = policy.compute_single_action(
                obs, [np.ones(3)] * 2, prev_action=action, prev_reward=1.0, explore=False
            )
            batch = policy.compute_actions(
                np.stack([obs, -obs]), [np.stack([s, s]) for s in state],
                [action, action], [0.0, 1.0], explore=False
            )
            return seen, raw, after, batch[:2], len(list(policy.model.parameters()))

        if __name__ == "__main__":
            play(config.build())
        """,
        tmp_path,
    )


def test_sampling_is_the_default_and_flat_observations_are_taken(ray_cluster, tmp_path):
    both(
        """
        SPACE = spaces.Dict({"a": spaces.Discrete(3), "b": spaces.Box(-1.0, 1.0, (2,))})
        ACTIONS = spaces.Tuple([spaces.Discrete(4), spaces.Box(0.0, 5.0, (1,))])
        config.environment(Counter, env_config={"observations": SPACE, "actions": ACTIONS})
        config.training(model={"fcnet_hiddens": [4]})

        def play(algo):
            obs, policy = {"a": 2, "b": np.array([0.5, -0.5], np.float32)}, algo.get_policy()
            sampled = {int(algo.compute_single_action(obs)[0]) for _ in range(60)}
            flat = np.array([0, 0, 1, 0.5, -0.5], np.float32)
            greedy, _, extra = policy.compute_single_action(flat, explore=False)
            whole = algo.compute_single_action(obs, explore=False)
            sizes = policy.observation_space.shape
            return len(sampled) > 1, greedy, extra["action_logp"], whole, sizes

        if __name__ == "__main__":
            play(config.build())
        """,
        tmp_path,
    )


def test_the_filter_applies_and_learns_nothing(ray_cluster, tmp_path):
    def prepare(algo, old):
        if old:
            [one] = algo.get_policy().agent_connectors["MeanStdObservationFilterAgentConnector"]
            statistics = one.filter
        else:
            connector = algo.env_runner._env_to_module.connectors[0]
            connector.reset_state()
            statistics = connector._filters[None]
        if old:
            statistics.running_stats = type(statistics.running_stats)((2,))
        for value in 1.0, 2.0, 4.0:
            statistics(np.array([value, value / 9], np.float32))

    both(
        f"""
        config.environment(Counter, env_config={{"actions": spaces.Box(-3.0, 3.0, (2,))}})
        config.env_runners(observation_filter="MeanStdFilter")
        config.training(model={{"fcnet_hiddens": [4], "fcnet_activation": "linear",
                               "no_final_linear": False, "post_fcnet_hiddens": [3]}})

        def play(algo):
            outputs = [algo.compute_single_action({OBS}, full_fetch=True) for _ in range(2)]
            return [extra["vf_preds"] / 1e3 for _, _, extra in outputs]

        if __name__ == "__main__":
            play(config.build())
        """,
        tmp_path,
        prepare,
    )


def test_agents_that_shared_the_default_policy(ray_cluster, tmp_path):
    both(
        f"""
        from ray.rllib.env.multi_agent_env import MultiAgentEnv

        class Squad(Team, MultiAgentEnv):
            pass

        config.environment(Squad)
        config.training(model={{"fcnet_hiddens": [4], "post_fcnet_hiddens": [3]}})

        def play(algo):
            actions, _, extra = algo.compute_actions(
                {{"a": {OBS}, "c": -{OBS}}}, explore=False, full_fetch=True
            )
            weights = algo.get_weights()["default_policy"]
            algo.set_weights({{"default_policy": {{k: 0 * v for k, v in weights.items()}}}})
            zero = algo.get_policy().compute_single_action({OBS})[2]["action_dist_inputs"]
            rounds = algo.env_runner_group.foreach_env(lambda env: len(env.possible_agents))
            stats = algo.train()["info"]["learner"]["default_policy"]["learner_stats"]
            return actions, extra["action_dist_inputs"], zero, rounds, stats["cur_lr"]

        if __name__ == "__main__":
            play(config.build())
        """,
        tmp_path,
    )


def test_dqn_explores_as_far_as_its_schedule_has_come(
    ray_cluster, tmp_path, monkeypatch, tmp_path_factory
):
    # Ray's lock folder in the shared one may belong to another user.
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path_factory.mktemp("temp")))
    blocks = load_blocks("compute_single_action", "load_policies", "restore_algorithm")
    config = DQNConfig().environment(Counter).rl_module(model_config={"fcnet_hiddens": [4]})
    config.training(epsilon=[[0, 1.0], [LENGTH, 0.0]], num_steps_sampled_before_learning_starts=99)
    algo = config.reporting(min_sample_timesteps_per_iteration=2 * LENGTH).build_algo()
    obs = np.ones(2, np.float32)
    try:
        assert {int(blocks.compute_single_action(algo, obs)) for _ in range(40)} == {0, 1}
        algo.train()
        action, _, extra = blocks.compute_single_action(algo, obs, full_fetch=True)
        assert {int(blocks.compute_single_action(algo, obs)) for _ in range(40)} == {action}
        assert extra["q_values"].argmax() == action
        result = algo.save(str(tmp_path))
    finally:
        algo.stop()
    algo = blocks.load_algorithm(Algorithm, result.checkpoint)
    try:
        assert {int(blocks.compute_single_action(algo, obs)) for _ in range(40)} == {action}
    finally:
        algo.stop()
    saved = blocks.load_policies(tmp_path / "policies" / "default_policy")
    assert {int(saved.compute_single_action(obs)[0]) for _ in range(40)} == {action}
    assert list(blocks.load_policies(tmp_path)) == ["default_policy"]


def test_restored_weights_and_filters_reach_a_remote_runner(ray_cluster, tmp_path, monkeypatch):
    from ray.rllib.connectors.env_to_module import MeanStdFilter

    monkeypatch.chdir(tmp_path)
    blocks = load_blocks("restore_algorithm", "compute_single_action")
    # Rescaled actions are clipped, and two sets of weights could then give the same one.
    config = PPOConfig().environment("Pendulum-v1", normalize_actions=False)
    config.rl_module(model_config={"fcnet_hiddens": [4]})
    config.env_runners(num_env_runners=1, env_to_module_connector=lambda *_: MeanStdFilter())
    algo = config.training(
        train_batch_size=20, minibatch_size=20, num_epochs=1, lr=0.1
    ).build_algo()

    def runners():
        def held(runner):
            statistics = runner._env_to_module.connectors[0].get_state()[None]["running_stats"]
            return runner.module.get_state()["pi.net.mlp.0.weight"].tolist(), statistics[0][
                "num_pushes"
            ]

        return algo.env_runner_group.foreach_env_runner(held)

    def action(algo):
        return blocks.compute_single_action(algo, np.ones(3, np.float32), explore=False)

    try:
        algo.train()
        checkpoint = algo.save(blocks.absolute_path("saved")).checkpoint
        saved, saved_action = runners()[0], action(algo)
        assert saved[1] >= 20
        algo.train()
        assert runners()[0] != saved and action(algo) != saved_action
        blocks.restore_algorithm(algo, "saved")
        assert runners() == [saved, saved] and action(algo) == saved_action
        blocks.set_weights(algo, tree.map_structure(np.zeros_like, algo.get_weights()))
        assert action(algo) != saved_action
        blocks.restore_algorithm(algo, checkpoint)
        assert runners() == [saved, saved]
        os.mkdir("old")
        with pytest.raises(ValueError, match="rllib-migrate checkpoint"):
            blocks.restore_algorithm(algo, "old")
        with pytest.raises(ValueError, match="rllib-migrate checkpoint"):
            blocks.load_algorithm(PPO, "old")
        with pytest.raises(KeyError, match="no weights named"):
            blocks.set_weights(algo, {"default_policy": {"_logits.weight": 0}})
    finally:
        algo.stop()
