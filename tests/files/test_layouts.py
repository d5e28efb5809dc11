"""However a file is laid out, it ends up with the values that the same Python dict does."""

import ast
import json
import random
import re

import pytest
import yaml
from rllib_migrate.codemods.engine.plan import Plan
from rllib_migrate.codemods.index.project import Options
from support.migration import migrate

LOADER = """
import json, yaml
from ray.rllib.algorithms.{package} import {algorithm}
{algorithm}(config={config})
"""
SETTINGS = {
    "PPO": [
        {"num_workers": 2},
        {"sgd_minibatch_size": 8, "num_sgd_iter": 3},
        {"lr": 0.001, "lr_schedule": [[0, 0.001], [100, 0.00001]]},
        {"observation_filter": "NoFilter"},
        {"num_gpus": 2},
        {"eager_tracing": False, "framework": "torch"},
        {"model": {"fcnet_hiddens": [8, 8], "vf_share_layers": True}},
        {"evaluation_config": {"num_envs_per_worker": 2, "explore": False}},
        {"env_config": {"num_workers": 1, "note": "a # b: é, 'c' 🙂", "long": "word " * 30}},
    ],
    "DQN": [
        {"buffer_size": 500, "prioritized_replay": False},
        {"learning_starts": 10},
        {"exploration_config": {"type": "EpsilonGreedy", "final_epsilon": 0.00001}},
        {"hiddens": [8]},
        {"num_workers": 0},
    ],
}


def script(config, algorithm="PPO"):
    return LOADER.format(package=algorithm.lower(), algorithm=algorithm, config=config)


def migrated(text, name="a.yaml", algorithm="PPO"):
    load = "json.load" if name.endswith(".json") else "yaml.safe_load"
    return migrate({"train.py": script(f"{load}(open('{name}'))", algorithm), name: text})


def laid_out(config, rng):
    if rng.random() < 0.25:
        text = json.dumps(
            config, indent=rng.choice([None, 2, "\t"]), ensure_ascii=rng.random() < 0.5
        )
        return "a.json", text
    text = yaml.safe_dump(
        config,
        default_flow_style=rng.choice([False, False, None, True]),
        indent=rng.choice([2, 4]),
        width=rng.choice([40, 1000]),
        explicit_start=rng.random() < 0.3,
        allow_unicode=True,
        sort_keys=False,
    )
    lines = text.splitlines()
    for number in rng.sample(range(len(lines)), len(lines) // 2):
        commented = lines.copy()
        commented[number] = rng.choice(
            [f"{lines[number]}  # c{number}.", f"# c{number}.\n{lines[number]}"]
        )
        try:
            lines = commented if yaml.safe_load("\n".join(commented)) == config else lines
        except yaml.YAMLError:
            continue
    return "a.yaml", "\n".join(lines) + rng.choice(["", "\n"])


@pytest.mark.parametrize("seed", range(120))
def test_a_file_becomes_what_the_dict_becomes(seed):
    rng = random.Random(seed)
    algorithm = rng.choice(["PPO", "PPO", "DQN"])
    parts = [{"env": "CartPole-v1"}, *rng.sample(SETTINGS[algorithm], rng.randint(2, 5))]
    rng.shuffle(parts)
    config = {key: value for part in parts for key, value in part.items()}
    name, text = laid_out(config, rng)
    newline = rng.choice(["\n", "\r\n"])
    load = "json.load" if name == "a.json" else "yaml.safe_load"
    texts = {
        "train.py": script(f"{load}(open('{name}'))", algorithm),
        name: text.replace("\n", newline),
    }

    plan = Plan(texts, Options())
    result = plan.render().get(name, texts[name])

    as_dict = migrate(script(repr(config), algorithm))
    wanted = eval(ast.unparse(ast.parse(as_dict.text).body[-1].value.keywords[0].value))
    loaded = json.loads(result) if name == "a.json" else yaml.safe_load(result)
    assert loaded == json.loads(json.dumps(wanted))
    assert sorted(re.findall(r"# c\d+\.", result)) == sorted(re.findall(r"# c\d+\.", text))
    if "\n" in text:
        assert set(re.findall(r"\r?\n", result)) == {newline}
    assert Plan({**texts, name: result}, Options()).render() == {}


def test_only_the_changed_words_change():
    text = """\
    %YAML 1.1
    ---
    "env"  :   'CartPole-v1'   # caf\udce9
    'num_workers':    0x2

    lr: 1e-4
    use_critic: yes
    env_config:
      story: |+
        num_workers: 3  # stays

      when: 2020-01-01
      other: !include other.yaml
    ...
    """
    migration = migrated(text)
    assert migration.files["a.yaml"] == migration.before["a.yaml"].replace(
        "'num_workers'", "'num_env_runners'"
    )


def test_an_entry_that_opens_a_list_item_can_go():
    train = script("yaml.safe_load(open('a.yaml'))[index]")
    text = "- eager_tracing: false  # gone\n  env: CartPole-v1\n  num_sgd_iter: 2\n"
    result = migrate({"train.py": train, "a.yaml": text}).files["a.yaml"]
    assert yaml.safe_load(result) == [{"env": "CartPole-v1", "num_epochs": 2}]
    assert "# gone" in result


EXPERIMENTS = (
    "import yaml\nfrom ray import tune\ntune.run_experiments(yaml.safe_load(open('a.yaml')))"
)
SHARING = """
first:
  run: PPO
  env: CartPole-v1
  config: &shared
    num_sgd_iter: 2
    {shared}
second:
  run: PPO
  env: CartPole-v1
  config:
    {own}
    <<: *shared
"""


def configs_after(shared, own):
    migration = migrate({"train.py": EXPERIMENTS, "a.yaml": SHARING.format(shared=shared, own=own)})
    assert "<<: *shared" in migration.files["a.yaml"]
    loaded = yaml.safe_load(migration.files["a.yaml"])
    return migration, [experiment["config"] for experiment in loaded.values()]


def test_an_override_still_overrides():
    migration, configs = configs_after("num_workers: 1", "num_workers: 4")
    assert not migration.manual
    assert configs == [{"num_epochs": 2, "num_env_runners": n} for n in (1, 4)]


def test_an_override_that_turns_a_setting_off():
    _, configs = configs_after("observation_filter: MeanStdFilter", "observation_filter: NoFilter")
    assert [bool(config["_env_to_module_connector"]) for config in configs] == [True, False]


def test_a_change_does_not_leak_through_a_merge_key():
    migration, configs = configs_after("lr: 0.1", "lr_schedule: [[0, 0.5], [9, 0.0]]")
    assert migration.codes("manual") == ["RM382"]
    assert configs[0]["lr"] == 0.1 and "lr_schedule" in configs[1]
    assert [config["enable_rl_module_and_learner"] for config in configs] == [False, False]


def test_an_anchor_that_would_be_lost_is_reported():
    migration = migrated("env: CartPole-v1\nlr: &rate 0.1\nlr_schedule: [[0, *rate], [9, 0.0]]\n")
    loaded = yaml.safe_load(migration.files["a.yaml"])
    assert migration.codes("manual") == ["RM381"]
    assert loaded["lr_schedule"] == [[0, 0.1], [9, 0.0]]
    assert loaded["enable_rl_module_and_learner"] is False


def test_no_tag_is_constructed(tmp_path):
    tag = f"!!python/object/apply:os.mkdir ['{tmp_path / 'made'}']"
    migration = migrated(f"env: CartPole-v1\nnum_sgd_iter: 2\nseed: {tag}\n")
    assert f"num_epochs: 2\nseed: {tag}" in migration.files["a.yaml"]
    assert not (tmp_path / "made").exists()


LAUGHS = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("a0: &a0 x\n" + LAUGHS, "limit of 100,000 values"),
        ("a: " + "[" * 60 + "]" * 60, "limit of 50"),
        ("a: &a [*a]", "alias"),
        ("a: " + "x" * 2_000_000, "limit of 2,000,000 characters"),
        ("a: [1\nb: 2", "expected ',' or ']'"),
    ],
    ids=["aliases", "depth", "cycle", "length", "syntax"],
)
def test_a_file_past_a_limit_is_refused_and_left(rest, cause):
    plan = Plan({"a.yaml": "run: PPO\nconfig: {num_sgd_iter: 2}\n" + rest}, Options())
    (problem,) = plan.problems
    assert problem.path == "a.yaml" and cause in problem.message
    assert plan.render() == {}


def test_an_override_does_not_uncover_what_it_hid():
    migration, configs = configs_after("num_gpus: 2", "num_gpus: 0")
    assert not configs[1].get("num_learners") and not configs[1].get("num_gpus_per_learner")
    assert migration.manual or configs[0]["num_learners"] == 2
