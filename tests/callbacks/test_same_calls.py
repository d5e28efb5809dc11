"""Runs each callback under the old sampler and, converted, under the new one."""

import textwrap

import numpy as np
import pytest
from ray.rllib.algorithms.ppo import PPOConfig, PPOTorchPolicy
from ray.rllib.connectors.learner import AddOneTsToEpisodesAndTruncate
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from ray.rllib.evaluation.metrics import summarize_episodes
from ray.rllib.evaluation.rollout_worker import RolloutWorker
from ray.rllib.utils.metrics.metrics_logger import MetricsLogger
from support.blocks import load_blocks
from support.counting import LENGTH, Counter, Team, on_old_stack, team_mapping
from support.imported import imported
from support.migration import migrate

HEADER = """
import gymnasium as gym
import numpy as np
from ray.rllib.algorithms.callbacks import DefaultCallbacks
from ray.rllib.env import BaseEnv
from ray.rllib.evaluation.episode_v2 import EpisodeV2

SEEN = []
"""
TRAIN = """
from hooks import Hooks
from ray.rllib.algorithms.ppo import PPOConfig

config = PPOConfig().environment("CartPole-v1").callbacks(Hooks)
"""
TEAM = '.multi_agent(policies={"solo", "pair"}, policy_mapping_fn=lambda a, e, **kw: "solo")\n'
FRAGMENT, EPISODES = 3, 3  # Every episode is cut.


def config_for(env, callbacks):
    config = PPOConfig().environment(env, disable_env_checking=True).callbacks(callbacks)
    config.env_runners(num_env_runners=0, rollout_fragment_length=FRAGMENT)
    if env is Team:
        config.multi_agent(policies={"solo", "pair"}, policy_mapping_fn=team_mapping)
    return config


def sample_old(env, callbacks):
    config = on_old_stack(config_for(env, callbacks))
    config.training(model={"fcnet_hiddens": [4]})
    worker = RolloutWorker(env_creator=env, config=config, default_policy_class=PPOTorchPolicy)
    for _ in range(EPISODES * LENGTH // FRAGMENT):
        worker.sample()
    return summarize_episodes(worker.get_metrics())


def sample_new(env, callbacks, **functions):
    config = config_for(env, callbacks).callbacks(**functions)
    runner = (MultiAgentEnvRunner if env is Team else SingleAgentEnvRunner)(
        config=config, worker_index=0
    )
    for _ in range(EPISODES * LENGTH // FRAGMENT):
        chunks = runner.sample(num_timesteps=FRAGMENT)
        # As PPO's learner does to chunks that are still going on, if it is in the same process.
        if chunks := [chunk for chunk in chunks if not chunk.is_done]:
            AddOneTsToEpisodesAndTruncate()(
                rl_module=None, batch={}, episodes=chunks, shared_data={}
            )
    root = MetricsLogger(root=True)
    root.aggregate([runner.get_metrics()], key="env_runners")
    return root.compile()["env_runners"]


def both(source, tmp_path, env=Counter):
    train = TRAIN.rstrip() + TEAM if env is Team else TRAIN
    moved = migrate({"hooks.py": HEADER + textwrap.dedent(source), "train.py": train})
    assert not moved.manual
    assert "evaluation" not in moved.files["hooks.py"]
    with imported(moved.before, tmp_path / "old", "hooks") as hooks:
        old, old_seen = sample_old(env, hooks.Hooks), hooks.SEEN
    with imported(moved.files, tmp_path / "new", "hooks") as hooks:
        new, new_seen = sample_new(env, hooks.Hooks), hooks.SEEN
    assert old_seen or old["custom_metrics"]
    # The old sampler has already started the next episode.
    assert new_seen == old_seen[: len(new_seen)]
    assert len(old_seen) - len(new_seen) <= 1
    assert new.get("custom_metrics", {}) == pytest.approx(
        {name: float(value) for name, value in old["custom_metrics"].items()}
    )
    return moved, old, new


def test_accessors_cover_the_whole_episode(tmp_path):
    both(
        """
        class Hooks(DefaultCallbacks):
            def on_episode_start(self, *, worker, base_env, policies, episode, **kwargs):
                assert episode.length == -1
                SEEN.append((episode.last_info_for(), episode.total_reward, episode.env_id))

            def on_episode_step(self, worker, base_env: BaseEnv, episode: EpisodeV2, **kwargs):
                env = base_env.get_sub_environments()[0]
                SEEN.append((episode.length, episode.total_reward, episode.last_info_for(), env.t))

            def on_episode_end(self, *, worker, episode, env_index, **kwargs):
                assert type(episode.episode_id) is int
                SEEN.append((dict(episode.agent_rewards), episode.get_agents()))
                SEEN.append(episode.policy_for())
                SEEN.append((worker.env.round, worker.worker_index, dict(episode._last_infos)))
        """,
        tmp_path,
    )


def test_agents_that_ended_in_an_earlier_chunk_are_still_seen(tmp_path):
    both(
        """
        class Hooks(DefaultCallbacks):
            def on_episode_step(self, *, episode, **kwargs):
                SEEN.append((episode.length, episode.total_reward, self.scores(episode)))

            def scores(self, episode):
                return sorted((a, episode.last_info_for(a)["score"]) for a in episode.get_agents())

            def on_episode_end(self, worker, base_env, policies, episode, **kwargs):
                SEEN.append((dict(episode.agent_rewards), episode.policy_for("b")))
                SEEN.append({a: list(r) for a, r in episode._agent_reward_history.items()})
                SEEN.append(episode.last_info_for("nobody"))
                episode.custom_metrics["b"] = episode._last_infos["b"]["score"]
                episode.custom_metrics["round"] = base_env.envs[0].round
        """,
        tmp_path,
        Team,
    )


def test_metrics_that_are_set_once_are_logged_on_the_spot(tmp_path):
    moved, _, _ = both(
        """
        class Hooks(DefaultCallbacks):
            def on_episode_start(self, *, episode, **kwargs):
                episode.user_data = {"speeds": []}

            def on_episode_step(self, *, episode, **kwargs):
                episode.user_data["speeds"].append(episode.last_info_for()["speed"])

            def on_episode_end(self, *, episode, **kwargs):
                episode.custom_metrics["total"] = sum(episode.user_data["speeds"])
                episode.custom_metrics["won"] = episode.total_reward > 30
                if episode.total_reward > 30:
                    episode.custom_metrics["late"] = episode.total_reward
                else:
                    episode.custom_metrics["late"] = float("nan")
        """,
        tmp_path,
    )
    assert 'log_metric(metrics_logger, "won"' in moved.files["hooks.py"]


def test_the_last_value_of_an_overwritten_metric_counts(tmp_path):
    _, old, new = both(
        """
        class Base(DefaultCallbacks):
            def on_episode_step(self, *, worker, base_env, episode, **kwargs):
                episode.custom_metrics["speed"] = episode.last_info_for()["speed"]
                episode.user_data["steps"] = episode.user_data.get("steps", 0) + 1
                episode.hist_data.setdefault("speeds", []).append(episode.total_reward)
                if not hasattr(episode, "calls"):
                    episode.calls = 0
                episode.calls += 1

            def on_episode_end(self, *, worker, base_env, episode, **kwargs):
                episode.custom_metrics["twice"] = 1
                for name, value in episode.user_data.items():
                    episode.custom_metrics[name] = value


        class Hooks(Base):
            def on_episode_end(self, *, worker, base_env, episode, **kwargs):
                super().on_episode_end(worker=worker, base_env=base_env, episode=episode, **kwargs)
                episode.custom_metrics["twice"] += episode.calls
                if episode.total_reward < 30:
                    return
                episode.custom_metrics.update(late=episode.total_reward)
        """,
        tmp_path,
    )
    assert new["hist_stats"]["speeds"] == old["hist_stats"]["speeds"]


def test_a_class_without_an_end_hook_still_reports(tmp_path):
    both(
        """
        class Hooks(DefaultCallbacks):
            def on_episode_step(self, **kwargs):
                env = kwargs["base_env"].get_sub_environments()[0]
                kwargs["episode"].custom_metrics["t"] = env.t

            def on_postprocess_trajectory(self, *, postprocessed_batch, **kwargs):
                pass
        """,
        tmp_path,
    )


def test_getters_that_todays_old_stack_has_lost(tmp_path):
    source = """
        class Hooks(DefaultCallbacks):
            def on_episode_step(self, worker, base_env, episode, **kwargs):
                SEEN.append([*episode.last_observation_for(), episode.last_reward_for()])
                SEEN[-1] += episode.prev_reward_for(), episode.last_done_for()
                assert episode.last_action_for() in (0, 1)
    """
    files = {"hooks.py": HEADER + textwrap.dedent(source), "train.py": TRAIN}
    with imported(migrate(files).files, tmp_path, "hooks") as hooks:
        sample_new(Counter, hooks.Hooks)
    assert hooks.SEEN[:LENGTH] == [[t, 1, t, t - 1, t == LENGTH] for t in range(1, LENGTH + 1)]
    assert migrate(files, keep_old_stack=True).codes("manual") == ["RM512"] * 5


def test_a_dict_of_functions_runs_on_either_stack(tmp_path):
    source = """
        from ray import tune

        def on_episode_end(info):
            episode = info["episode"]
            episode.custom_metrics["round"] = info["env"].get_sub_environments()[0].round

        config = {"env": "CartPole-v1", "callbacks": {"on_episode_end": on_episode_end}}
        if __name__ == "__main__":
            tune.run("PPO", config=config)
    """
    with imported(migrate(source, keep_old_stack=True).files, tmp_path / "old", "train") as train:
        old = sample_old(Counter, train.config["callbacks"])
    with imported(migrate(source).files, tmp_path / "new", "train") as train:
        new = sample_new(Counter, train.config["callbacks"])
    expected = {"round_mean": 2, "round_min": 1, "round_max": 3}
    assert old["custom_metrics"] == new["custom_metrics"] == expected


def test_returns_by_policy_are_averaged_over_agents_as_before():
    blocks = load_blocks("log_returns", "hist_stats")
    old, new = sample_old(Team, None), sample_new(Team, None, on_episode_end=blocks.log_returns)
    for name in "policy_reward_mean", "policy_reward_min", "policy_reward_max":
        assert new[name] == pytest.approx(old[name])
    assert new["module_episode_returns_mean"]["pair"] == 2 * old["policy_reward_mean"]["pair"]
    lists = blocks.hist_stats(new)
    assert {k: sorted(v) for k, v in lists.items()} == {
        k: sorted(v) for k, v in old["hist_stats"].items()
    }
    assert blocks.hist_stats({"hist_stats": {"x": np.float64(3)}})["x"] == [3]


def test_the_users_own_wrapper_stays_on():
    import gymnasium as gym

    config = PPOConfig().environment(lambda _: gym.wrappers.ClipReward(Counter(), 0, 1))
    runner = SingleAgentEnvRunner(config=config.env_runners(num_envs_per_env_runner=2))
    kinds = load_blocks("foreach_env").foreach_env(runner, type)
    assert kinds == [gym.wrappers.ClipReward] * 2


TRAJECTORIES = """
    class Hooks(DefaultCallbacks):
        def on_postprocess_trajectory(
            self, *, worker, episode: EpisodeV2, agent_id, policy_id, policies,
            postprocessed_batch, original_batches, **kwargs
        ):
            if agent_id == "b":  # Once finished, it was shown again with each later piece.
                return
            metrics, name = episode.custom_metrics, f"{policy_id}_{agent_id}"
            metrics[name] = metrics.get(name, 0) + postprocessed_batch["rewards"].sum()
            metrics["was_cut"] = int(len(postprocessed_batch) < metrics.get("steps", 0))
            metrics["last"] = postprocessed_batch["rewards"][-1]
            metrics["steps"] = metrics.get("steps", 0) + postprocessed_batch["actions"].size
"""


@pytest.mark.parametrize("env", [Counter, Team])
@pytest.mark.parametrize(
    "more",
    [
        "",
        """
            super().on_postprocess_trajectory(
                worker=worker, episode=episode, agent_id=agent_id, policy_id=policy_id,
                policies=policies, postprocessed_batch=postprocessed_batch,
                original_batches=original_batches, **kwargs
            )

        def on_episode_end(self, *, worker, episode, **kwargs):
            episode.custom_metrics["twice"] = 2 * episode.custom_metrics["steps"]
        """,
    ],
    ids=["alone", "with an end"],
)
def test_statistics_of_trajectories(env, more, tmp_path):
    _, old, _ = both(TRAJECTORIES + more, tmp_path, env)
    assert old["custom_metrics"]["was_cut_min"] == 1


@pytest.mark.parametrize(
    "more",
    [
        '            postprocessed_batch["rewards"] *= 2',
        '            postprocessed_batch["rewards"][0] = 2',
        '            postprocessed_batch["rewards"] = 2',
        '            print(postprocessed_batch["advantages"])',
        "            print(original_batches)",
        "            print(episode.length)",
        "            self.calls += 1",
        "            SEEN.append(agent_id)",
        "        def on_episode_step(self, *, episode, **kwargs): print(episode.custom_metrics)",
    ],
)
def test_a_trajectory_hook_that_cannot_wait_is_reported(more):
    moved = migrate({"hooks.py": HEADER + textwrap.dedent(TRAJECTORIES + more), "train.py": TRAIN})
    assert "RM511" in moved.codes("manual")
