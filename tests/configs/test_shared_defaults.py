"""Shallow copies of `DEFAULT_CONFIG` had their inner dicts in common."""

import copy
import textwrap

import pytest
from support.migration import migrate

HEAD = "import copy\nfrom ray.rllib.agents.ppo import DEFAULT_CONFIG, PPOTrainer\n"
TWO = "a, b = DEFAULT_CONFIG.copy(), DEFAULT_CONFIG.copy()\n"
SMALL = 'a["model"]["fcnet_hiddens"] = [4]\n'
BUILD = "PPOTrainer(a)\nPPOTrainer(b)\n"
ONE = "a = DEFAULT_CONFIG.copy()\n"


def indented(header, body):
    return f"{header}:\n{textwrap.indent(body, '    ')}"


SIZED = ONE + SMALL.replace("[4]", "size")
SCRIPTS = [
    TWO + SMALL + BUILD,
    TWO + SMALL + "PPOTrainer(b)\n",
    TWO + 'a["model"].update({"fcnet_hiddens": [4]})\n' + BUILD,
    TWO + 'model = a["model"]\nmodel["fcnet_hiddens"] = [4]\n' + BUILD,
    TWO + 'a["model"]["custom_model_config"]["k"] = 1\n' + BUILD,
    TWO + 'a["multiagent"]["policies_to_train"] = []\n' + BUILD,
    TWO + 'a["env_config"]["size"] = 3\n' + BUILD,
    TWO + SMALL + 'b["model"]["fcnet_hiddens"] = [8]\n' + BUILD,
    "a = dict(DEFAULT_CONFIG)\n" + SMALL + "b = copy.deepcopy(DEFAULT_CONFIG)\n" + BUILD,
    "a = {**DEFAULT_CONFIG, 'lr': 1}\n" + SMALL + "b = {'gamma': 0.5}\n" + BUILD,
    indented("for small in True, False", f"{ONE}if small:\n    {SMALL}PPOTrainer(a)\n"),
    indented("def make(size)", SIZED + "return a\n") + "a, b = make([4]), make([8])\n" + BUILD,
    # The others change no other config.
    ONE + SMALL + "PPOTrainer(a)\n",
    TWO + 'a["lr"] = 1\n' + BUILD,
    TWO + 'a["model"] = {}\n' + SMALL + BUILD,
    TWO + SMALL + SMALL.replace("a[", "b[") + BUILD,
    TWO + "PPOTrainer(b)\n" + SMALL + "PPOTrainer(a)\n",
    TWO.replace("DEFAULT_CONFIG.copy()", "copy.deepcopy(DEFAULT_CONFIG)", 1) + SMALL + BUILD,
    indented("if copy", ONE + SMALL) + indented("else", ONE) + "PPOTrainer(a)\n",
    indented("for size in [4], [8]", SIZED + "PPOTrainer(a)\n"),
    indented("def train()", ONE + SMALL + "PPOTrainer(a)\n")
    + indented("def play()", ONE + SMALL.replace("4", "8") + "PPOTrainer(a)\n")
    + "train()\nplay()\n",
]


def built_with(script, is_shared):
    """Each trainer's settings, from a default whose inner dicts are shared or not."""

    def fresh():
        model = {"fcnet_hiddens": [256], "custom_model_config": {}}
        return {"model": model, "multiagent": {}, "env_config": {}}

    default, built = fresh(), []
    names = {"copy": copy, "default": (lambda: default) if is_shared else fresh}
    names["PPOTrainer"] = lambda config: built.append(copy.deepcopy(names["default"]() | config))
    exec(script.replace("DEFAULT_CONFIG", "default()"), names)
    return built


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_write_is_reported_if_the_sharing_mattered(script):
    mattered = built_with(script, is_shared=True) != built_with(script, is_shared=False)
    assert mattered is (SCRIPTS.index(script) < 12)
    done = migrate(HEAD + script)
    assert ("RM327" in done.codes("manual")) is mattered
    assert ("DEFAULT_CONFIG" in done.text) is mattered


def test_scripts_that_never_meet_share_nothing():
    build = "PPOTrainer(a)\n"
    files = {"train.py": HEAD + ONE + SMALL + build, "play.py": HEAD + ONE + build}
    assert not migrate(files).manual
    files["play.py"] = "import train\n" + files["play.py"]
    assert "RM327" in migrate(files).codes("manual")


def test_the_advice_clears_the_finding():
    held = migrate(HEAD + TWO + SMALL + BUILD).text
    assert not migrate(
        held.replace("DEFAULT_CONFIG.copy()", "copy.deepcopy(DEFAULT_CONFIG)")
    ).manual
