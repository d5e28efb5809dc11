"""Configs that reach RLlib through collections, processes, fixtures and other algorithms."""

import pytest
from support.configs import migrate_script, project
from support.migration import migrate

CONFIG = '{"env": Counter, "num_sgd_iter": 3, "model": {"custom_model": Net}}'
TRAIN = "import functools, multiprocessing, pytest, ray\ndef train(n, config): PPO(config=config)\n"
WAYS = [
    "functools.partial(train, 1, CONFIG)",
    "functools.partial(train, config=CONFIG)",
    "multiprocessing.Process(target=train, args=(1, CONFIG))",
    "multiprocessing.Process(target=train, kwargs={'config': CONFIG})",
    "train(1, CONFIG)\npool.submit(train, 1, CONFIG)",
    "@ray.remote\ndef far(given): train(1, given)\nfar.options(num_cpus=1).remote(CONFIG)",
    "@ray.remote\nclass Far:\n    def __init__(self, c): train(1, c)\nFar.remote(CONFIG)",
    "all = [CONFIG]\nall.append(CONFIG)\nfor one in all: train(1, one)",
    "all = [CONFIG for seed in range(3)]\ntrain(1, all[0])",
    "for n, one in enumerate([CONFIG] + [CONFIG]): train(n, one)",
    "for n, one in zip(range(2), [CONFIG]): train(n, one)",
    "all = {}\nall['a'] = CONFIG\nfor n, one in all.items(): train(n, one)",
    "all = []\nall.append(CONFIG)\nfor a in all: a['num_sgd_iter'] = 4\nfor b in all: train(1, b)",
    "@pytest.fixture\ndef small(): return CONFIG\ndef test_it(small): train(1, small)",
    "all = {'rl': CONFIG}\nall.update(n=1)\nall['rl']['num_sgd_iter'] = 4\ntrain(1, all['rl'])",
    "some = []\nsome.append(CONFIG)\nfor one in [*some, CONFIG]: train(1, one)",
    "first = PPO(config=CONFIG)\ntrain(1, first.get_config())",
]


@pytest.mark.parametrize("way", WAYS)
def test_the_config_is_found(way):
    done = migrate_script(TRAIN + way.replace("CONFIG", CONFIG))
    assert not done.manual
    assert "num_sgd_iter" not in done.text
    assert done.text.count("RLModuleSpec(") == way.count("CONFIG")


@pytest.mark.parametrize(
    "way",
    [
        "all = []\nall.extend(load())\nfor one in all: train(1, one)",
        "all = [CONFIG]\nall.append(load())\nfor one in all: train(1, one)",
        "all = [CONFIG]\nall.extend(load())\nfor one in all: train(1, one)",
        "train(1, CONFIG)\npool.submit(train, *load())",
        "functools.partial(train, CONFIG)",
    ],
)
def test_an_unseen_one_is_reported(way):
    assert "RM321" in migrate_script(TRAIN + way.replace("CONFIG", CONFIG)).codes("manual")


def test_a_neighbour_in_the_loop_is_left_alone():
    loop = f"for loader, one in zip([{{'num_workers': 2}}], [{CONFIG}]): train(loader, one)"
    assert "{'num_workers': 2}" in migrate_script(TRAIN + loop).text


MODULES = {
    "start.py": """
        import importlib, sys
        from ray import tune
        tune.run("PPO", config=importlib.import_module(sys.argv[1]).CFG["rl"])
    """,
    "base.py": """
        from worlds import Counter
        CFG = {"rl": {"env": Counter, "framework": "torch", "num_sgd_iter": 2, "model": {}}}
        CFG.update(stop=3)
    """,
}


@pytest.mark.parametrize(
    "lines",
    [
        'CFG["rl"]["model"]["custom_model"] = Net',
        'CFG["rl"]["model"] = grid_search([{"custom_model": Net} for _ in range(2)])',
        'wide = deepcopy({"custom_model": Net})\nCFG["rl"]["model"] = grid_search([wide, {}])',
        'some = []\nsome.append({"custom_model": Net})\nCFG["rl"]["model"] = grid_search([*some])',
    ],
)
def test_a_config_module_that_is_loaded_by_name(lines, load):
    head = "from copy import deepcopy\nfrom ray.tune import grid_search\nfrom base import CFG\n"
    done = migrate({**project(f'{head}{lines}\nconfig = CFG["rl"]'), **MODULES})
    assert [(report.code, report.path) for report in done.manual] == [("RM321", "start.py")]
    config = load(done.files)
    assert config.num_epochs == 2 and config.rl_module_spec.module_class
    assert "Net" in str(config._model_config) and not config.model["custom_model"]


@pytest.mark.parametrize(
    "policies",
    [
        'dict.fromkeys("ab", PolicySpec(config={"lr": 0.5}))',
        'dict(zip("ab", [PolicySpec(config={"lr": 0.5}) for _ in range(2)]))',
    ],
)
def test_policies_that_are_paired_with_their_ids(policies, moved):
    config = moved(f"""
        config = PPOConfig().environment(Pair).training(model={{"custom_model": Net}})
        config.multi_agent(policies={policies}, policy_mapping_fn=lambda agent, *a, **k: agent)
    """)
    assert [config.get_config_for_module(name).lr for name in "ab"] == [0.5, 0.5]


def test_an_exploration_may_be_named_by_its_class(moved):
    script = """
        from ray.rllib.utils.exploration import EpsilonGreedy
        config = DQNConfig().environment(Counter)
        config.exploration(exploration_config={"type": EpsilonGreedy, "final_epsilon": 0.3})
    """
    assert moved(script, "DQN").epsilon == [[0, 1.0], [10000, 0.3]]


def test_dicts_that_are_changed_and_handed_back(moved):
    script = """
        config = DQNConfig().environment(Counter).training(model={"custom_model": Net})
        replay = config.replay_buffer_config
        replay.update({"capacity": 600, "prioritized_replay_alpha": 0.5})
        config.training(replay_buffer_config=replay, gamma=0.5)
        explore = config.exploration_config
        explore["final_epsilon"] = 0.3
        config.exploration(exploration_config=explore)
    """
    config = moved(script, "DQN")
    assert [config.replay_buffer_config[key] for key in ("capacity", "alpha")] == [600, 0.5]
    assert (config.epsilon, config.gamma) == ([[0, 1.0], [10000, 0.3]], 0.5)


def test_tune_can_place_a_learner_that_asked_for_nothing(moved):
    config = moved("""
        config = PPOConfig().environment(Counter).training(model={"custom_model": Net})
        config.resources(num_learner_workers=1, num_cpus_per_learner_worker=0)
    """)
    assert all(config.algo_class.default_resource_request(config).bundles)
