"""Every row of the key tables, against the installed Ray."""

import inspect
import re
from pathlib import Path

import gymnasium
import pytest
import ray.rllib
from ray.rllib.algorithms.registry import ALGORITHMS
from ray.rllib.utils import replay_buffers
from ray.tune.registry import get_trainable_cls
from rllib_migrate.codemods.configs import algorithms, keys, replay
from rllib_migrate.codemods.configs.key_tables import GONE, OLD_STACK_ONLY, PER_MODULE
from rllib_migrate.codemods.configs.known_keys import may_be_rllibs
from support.configs import migrate_script

CONFIGS = {
    name: type(get_trainable_cls(name).get_default_config())
    for name in ("PPO", "DQN", "SAC", "IMPALA", "APPO")
}
RLLIB = Path(ray.rllib.__file__).parent
VALUES = {
    "custom_resources_per_env_runner": {"disk": 1},
    "q_model_config": {"fcnet_hiddens": [3]},
    "policy_model_config": {"fcnet_hiddens": [3]},
    "model_config": {"fcnet_hiddens": [3]},
    "policies": {"main": (None, None, None, {})},
}


def builder_accepts(cls, method, keyword):
    signatures = (vars(base).get(method) for base in cls.__mro__)
    return any(keyword in inspect.signature(s).parameters for s in signatures if s)


@pytest.mark.parametrize("name", CONFIGS)
def test_no_key_of_rays_is_taken_for_the_users(name):
    assert [key for key in vars(CONFIGS[name]()) if not may_be_rllibs(key)] == []


def algorithm_with(key):
    return next(name for name, cls in CONFIGS.items() if hasattr(cls(), key))


@pytest.mark.parametrize("key", keys.BUILDER_OF)
def test_a_builder_takes_each_key(key):
    keyword, method = keys.spelled(key, builder=True), keys.BUILDER_OF[key]
    assert any(builder_accepts(cls, method, keyword) for cls in CONFIGS.values())


@pytest.mark.parametrize("form", ["dict", "builder", "item", "attribute"])
def test_each_renamed_key_takes_effect(form, load):
    lines, wanted = ["config = PPOConfig()", "made = {}"], {}
    for old, new in keys.RENAMED.items():
        value, name = VALUES.get(new, 7), algorithm_with(new)
        if new == "model_config" and form != "builder":
            continue
        cls, method = f"{name}Config", keys.BUILDER_OF[new]
        lines += {
            "dict": [f"one = {cls}().update_from_dict({{{old!r}: {value}}})"],
            "builder": [f"one = {cls}().{method}({old}={value})"],
            "item": [f"one = {cls}()", f"one[{old!r}] = {value}"],
            "attribute": [f"one = {cls}()", f"one.{old} = {value}"],
        }[form]
        lines.append(f"made[{old!r}] = one")
        wanted[old] = (new, value)
    lines.append("config.callbacks(lambda: made)")
    result = migrate_script("\n".join(lines) + "\n", keep_old_stack=True)
    made = load(result.files).callbacks_class()
    for old, (new, value) in wanted.items():
        got = getattr(made[old], new)
        assert value.items() <= got.items() if isinstance(value, dict) else got == value, old


@pytest.mark.parametrize(("key", "attribute"), keys.ATTRIBUTE_OF.items())
def test_dict_keys_stand_for_attributes(key, attribute):
    assert CONFIGS["PPO"]._translate_special_keys(key) == attribute


@pytest.mark.parametrize("key", keys.PRIVATE)
def test_private_keys_exist(key):
    assert keys.spelled(key) in CONFIGS["PPO"]().to_dict()


@pytest.mark.parametrize("key", GONE)
def test_a_gone_key_has_no_live_default(key):
    for name, cls in CONFIGS.items():
        if name in (GONE[key].algorithms or CONFIGS):
            assert vars(cls()).get(key) in (None, -1)


@pytest.mark.parametrize("key", OLD_STACK_ONLY)
def test_an_old_stack_key_is_harmless_by_default(key):
    row, attribute = OLD_STACK_ONLY[key], keys.spelled(key, attribute=True)
    owners = [CONFIGS[name]() for name in row.algorithms or CONFIGS]
    defaults = [getattr(config, attribute) for config in owners if hasattr(config, attribute)]
    assert defaults
    if row.harmless and key != "sample_collector":  # Its default is RLlib's own class.
        assert all(default in row.harmless for default in defaults)


def test_learners_read_the_per_module_keys():
    files = ["core/learner/learner.py", "core/learner/torch/torch_learner.py"]
    files += ["algorithms/ppo/ppo_learner.py", "algorithms/ppo/torch/ppo_torch_learner.py"]
    source = "".join((RLLIB / name).read_text() for name in files)
    for key in PER_MODULE:
        assert re.search(rf"(?<!self\.)config\.{key}\b|\(\s*module_id\s*\)\.{key}\b", source), key


def test_algorithm_names():
    assert set(algorithms.KEPT) == set(ALGORITHMS)
    assert {name.lower() for name in ALGORITHMS}.isdisjoint(map(str.lower, algorithms.REMOVED))


@pytest.mark.parametrize(("name", "prioritized"), replay.IS_PRIORITIZED.items())
def test_replay_buffer_names(name, prioritized):
    for kind in name, *(replay.new_buffer(prioritized, many) for many in (False, True)):
        assert hasattr(getattr(replay_buffers, kind), "update_priorities") is prioritized


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "MountainCar-v0", "Acrobot-v1"])
def test_well_known_environments_keep_rays_module(name):
    assert len(gymnasium.make(name).observation_space.shape) == 1
    result = migrate_script(f"config = PPOConfig().environment({name!r}).resources(num_gpus=0)\n")
    assert "DefaultModule" not in result.text
