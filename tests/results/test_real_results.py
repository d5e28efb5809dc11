"""Checks the tables, and rewritten reads, against what both stacks really report."""

import math

import pytest
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.sac import SACConfig
from ray.tune.stopper import TrialPlateauStopper
from ray.tune.utils import flatten_dict
from rllib_migrate.codemods.engine.findings import Stage
from rllib_migrate.codemods.rules.results import paths
from support.blocks import load_blocks
from support.counting import LENGTH, Counter, Team, on_old_stack, team_mapping
from support.imported import imported
from support.migration import migrate
from support.stacks import project

BATCH = 2 * LENGTH


def ppo(env=Counter, batch=BATCH):
    config = PPOConfig().environment(env).env_runners(num_env_runners=0)
    if env is Team:
        config.multi_agent(policies={"solo", "pair"}, policy_mapping_fn=team_mapping)
    return config.training(train_batch_size=batch, minibatch_size=batch, num_epochs=2, grad_clip=9)


def results(config, iterations=1):
    algo = config.build_algo()
    try:
        return [algo.train() for _ in range(iterations)]
    finally:
        algo.stop()


@pytest.fixture(scope="module")
def new(ray_cluster):
    return results(ppo().evaluation(evaluation_interval=2, evaluation_duration=1), 4)


@pytest.fixture(scope="module")
def old(ray_cluster):
    config = ppo().evaluation(evaluation_interval=2, evaluation_duration=1)
    return results(on_old_stack(config), 4)


@pytest.fixture(scope="module")
def off_policy(ray_cluster):
    found = []
    for config in DQNConfig(), SACConfig():
        config.environment("CartPole-v1").reporting(min_time_s_per_iteration=0)
        config.training(num_steps_sampled_before_learning_starts=8, train_batch_size_per_learner=4)
        config.reporting(min_sample_timesteps_per_iteration=12)
        found += results(config.rl_module(model_config={"fcnet_hiddens": [4]}))
    return found


def holds(result, path):
    for key in path:
        if key not in result:
            return False
        result = result[key]
    return True


LOGGED_BY_BLOCKS = (paths.MODEL_METRICS, paths.BATCH_METRICS)  # Tested with those blocks.


@pytest.mark.parametrize("row", [row for row in paths.NEW_STACK if row not in LOGGED_BY_BLOCKS])
def test_each_new_path_is_reported(row, new, off_policy):
    path = tuple(row.replace("*", "default_policy").split("/"))
    target = paths.translate(path, Stage.TWO)
    if isinstance(target, paths.Gone):
        assert not holds(new[1], path)
    else:
        assert any(holds(result, target.path) for result in (new[1], *off_policy))


@pytest.mark.parametrize("key", [*paths.EPISODE_KEYS, "sampler_results", "info/num_steps_sampled"])
def test_stage_one_finds_each_key_on_the_old_stack(key, old):
    assert holds(old[1], paths.translate(tuple(key.split("/")), Stage.ONE).path)
    if "/" not in key:
        assert holds(old[1], paths.translate(("evaluation", key), Stage.ONE).path)


@pytest.mark.parametrize("name", [*paths.ON_BOTH_STACKS.values(), paths.STEPS])
def test_names_that_suit_both_stacks_do(name, old, new):
    assert flatten_dict(old[0])[name] == flatten_dict(new[0])[name]


@pytest.mark.parametrize("name, key", paths.CONSTANTS.items())
def test_constants_have_these_values(name, key):
    from ray.rllib.utils import metrics
    from ray.rllib.utils.metrics import learner_info
    from ray.tune import result

    values = {getattr(module, name, None) for module in (metrics, learner_info, result)} - {None}
    assert values == {key} or (not values and name == "EPISODE_REWARD_MEAN")


READER = """
from ray.rllib.algorithms.ppo import PPOConfig

config = PPOConfig().environment("CartPole-v1").evaluation(evaluation_interval=2)
config.api_stack(enable_rl_module_and_learner=False, enable_env_runner_and_connector_v2=False)


def rates(learners):
    return {name: one["learner_stats"]["cur_lr"] for name, one in learners.items()}


def read(algo):
    result = algo.train()
    info = result["info"]
    return {
        "steps": f"{result['timesteps_total']:d}",
        "trained": result["num_env_steps_trained"],
        "agent steps": result["agent_timesteps_total"],
        "counted": info["num_env_steps_sampled"],
        "episodes": result["env_runners"]["episodes_this_iter"],
        "best": result["env_runners"]["episode_reward_max"],
        "rates": rates(info["learner"]),
        "named": [result[key] for key in ("num_env_steps_sampled_this_iter", "training_iteration")],
        "evaluated": "evaluation" in result,
        "custom": result["env_runners"]["custom_metrics"].get("x_mean", 5),
    }
"""


class Replay:
    def __init__(self, results):
        self.train = iter(results).__next__


def test_rewritten_reads_give_the_old_values(old, new, tmp_path):
    moved = migrate(READER)
    assert not moved.manual
    with imported(moved.before, tmp_path / "old", "train") as script:
        expected = [script.read(algo) for algo in [Replay(old)] * 4]
    with imported(moved.files, tmp_path / "new", "train") as script:
        assert [script.read(algo) for algo in [Replay(new)] * 4] == expected


def test_before_the_first_episode_ends(ray_cluster, tmp_path):
    fill = load_blocks("fill_episode_results").fill_episode_results
    [bare] = results(ppo(Team, batch=LENGTH - 2))
    source = """
        def read(algo):
            result = algo.train()
            return result["episode_reward_mean"], result["episodes_total"], result["custom_metrics"]
        import ray.rllib
    """
    with imported(migrate(source).files, tmp_path, "train") as script:
        mean, episodes, _ = script.read(Replay([{**bare}]))
    assert math.isnan(mean) and episodes == 0
    assert "env_runners/episode_return_mean" not in flatten_dict(bare)
    [filled] = results(ppo(batch=LENGTH - 2).callbacks(on_train_result=fill))
    assert math.isnan(flatten_dict(filled)["env_runners/episode_return_mean"])


def test_a_converted_models_metrics_are_found(ray_cluster, tmp_path):
    files = project(
        """
        class Net(TorchModelV2, nn.Module):
            def __init__(self, obs_space, action_space, num_outputs, model_config, name):
                super().__init__(obs_space, action_space, num_outputs, model_config, name)
                nn.Module.__init__(self)
                self.heads = nn.Linear(3, num_outputs + 1)

            def forward(self, input_dict, state, seq_lens):
                self.out = self.heads(input_dict["obs"])
                return self.out[:, 1:], state

            def value_function(self):
                return self.out[:, 0]

            def metrics(self):
                return {"answer": 42.0}
        """,
        extra=".env_runners(num_env_runners=0).training(train_batch_size=8, minibatch_size=8)",
    )
    files["train.py"] += "def read(algo):\n"
    files["train.py"] += '    return algo.train()["info"]["learner"]["default_policy"]["model"]\n'
    with imported(migrate(files).files, tmp_path, "train") as script:
        assert script.read(Replay(results(script.config))) == {"answer": 42.0}


def test_a_plateau_stopper_sees_the_nested_metric(new):
    def stops(wrap):
        stopper = wrap(
            TrialPlateauStopper("env_runners/num_episodes", num_results=2, grace_period=1)
        )
        return any(stopper("trial", result) for result in new)

    assert stops(load_blocks("flat_stopper").FlatStopper)
    assert not stops(lambda stopper: stopper)


@pytest.mark.parametrize(
    "fill",
    [
        'stop["timesteps_total"] = stop["episode_len_mean"] = 1',
        "stop.update(timesteps_total=1, episode_len_mean=1)",
        'stop = {**stop, "episode_len_mean": 1}\n    stop.setdefault("timesteps_total", 1)',
    ],
)
def test_a_loop_over_criteria_that_were_added_later(fill, old, new, tmp_path):
    moved = migrate(
        READER.partition("def rates")[0]
        + f'def read(algo):\n    stop = {{"training_iteration": 1}}\n    {fill}\n'
        + "    result = algo.train()\n    return {key: result[key] for key in stop}\n"
    )
    with imported(moved.files, tmp_path, "train") as script:
        assert script.read(Replay(new)) == {
            "training_iteration": 1,
            "timesteps_total": old[0]["timesteps_total"],
            "episode_len_mean": new[0]["env_runners"]["episode_len_mean"],
        }


def test_hist_stats_come_in_the_old_order():
    names = ["policy_main_reward", "episode_lengths", "angles", "episode_reward"]
    found = load_blocks("hist_stats").hist_stats({"hist_stats": dict.fromkeys(names, 1)})
    assert list(found) == ["angles", "episode_reward", "episode_lengths", "policy_main_reward"]


def test_dropped_keys_are_missing_where_the_tables_say(old, new):
    assert paths.DROPPED.keys().isdisjoint([*old[-1], *new[-1]])
    assert paths.DROPPED_BY_NEW_STACK.keys() <= old[-1].keys() - new[-1].keys()
    assert "actor_manager_num_outstanding_async_reqs" in new[-1]["env_runner_group"]
