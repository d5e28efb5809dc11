import pytest
from rllib_migrate.cli.known_errors import KNOWN_ERRORS, matching
from rllib_migrate.codemods.engine.findings import all_rules
from support.commands import run

ERRORS = {
    "RuntimeError: Tensor.__contains__ only supports Tensor or scalar, but you passed in a "
    "<class 'str'>.": "returned a tensor",
    "File \"net.py\", line 9, in compute_values\nAttributeError: 'Net' object has no attribute "
    "'_features'": "earlier forward pass",
    "KeyError: 'advantages'": "no value function",
    "Agent b got truncated, but did NOT receive a last (truncation) observation": "truncated agent",
    "in make\n    assert env.spec is not None\nAssertionError": "overrides `unwrapped`",
    "WARNING rl_module.py:459 -- Didn't create a Catalog object for your RLModule!": "the catalog",
    "Could not create a Catalog object for your RLModule!": "the catalog",
    "DeprecationWarning: `RLModule(config=[RLModuleConfig object])` is deprecated.": "warning",
    "ValueError: `RLModule(config=[RLModuleConfig])` has been deprecated.": "hidden by Ray",
    "AttributeError: 'NoneType' object has no attribute 'actor_critic_encoder_config'": "flattened",
    "ValueError: No default encoder config for obs space=Dict(), lstm=False found.": "flattened",
    "KeyError: 'counters'": "keys have moved",
    "KeyError: 'info'": "keys have moved",
    "KeyError: 'episode_reward_mean'": "keys have moved",
    "Tune never stops": "keys have moved",
    'Missing key(s) in state_dict: "pi.weight"': "different networks",
    "TypeError: LSTMWrapper.__init__() got an unexpected keyword argument 'width'": "use_lstm",
    "in nn/modules/linear.py\nTypeError: empty(): argument 'size' failed to unpack the object at "
    'pos 1 with error "type must be tuple of ints,but got NoneType"': "use_lstm",
    "ValueError: Cannot use `custom_model` option with the new API stack": "old-stack model",
    "ValueError: `AlgorithmConfig.rl_module(_enable_rl_module_api=..)` is deprecated": "2.6 to 2.9",
    "AlgorithmConfig.training() got an unexpected keyword argument '_enable_learner_api'": "2.6",
    'File "collectors/agent_collector.py"\nIndexError: list index out of range': "agent collector",
    "KeyError: 'infos'": "one of the two",
    "AttributeError: 'SingleAgentEnvRunner' object has no attribute 'get_policy'": "a policy",
    "a module gives two numbers for a one-dimensional action": "a policy",
    "Returns fall after a restore": "after a restore",
    "state = pickle.load(f)\nModuleNotFoundError: No module named 'ray.rllib.agents'": "unpickle",
    "ModuleNotFoundError: No module named 'ray.rllib.agents'": "has moved",
}


@pytest.mark.parametrize("text", ERRORS)
def test_each_error_has_exactly_its_own_answer(text):
    [known] = matching(text)
    assert ERRORS[text] in known.title
    result = run("explain", text)
    assert result.exit_code == 0 and known.title in result.stdout and "Fix:" in result.stdout


def test_every_answer_is_tested():
    assert {matching(text)[0] for text in ERRORS} == set(KNOWN_ERRORS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_log_on_standard_input(encoding):
    log = "noise\n" * 100_000 + "\x1b[31mKeyError\x1b[0m:\r\n  'advantages'\n"
    assert "ValueFunctionAPI" in run("explain", input=log.encode(encoding)).stdout


@pytest.mark.parametrize(
    "text",
    [
        "KeyError: 'information'",
        "ZeroDivisionError: division by zero",
        "IndexError: list index out of range",
        "TypeError: plot() got an unexpected keyword argument 'colour'",
    ],
)
def test_an_unknown_error_is_admitted(text):
    result = run("explain", text)
    assert result.exit_code == 1 and "does not know" in result.stdout


def test_every_rule_is_explained():
    for code, rule in all_rules().items():
        text = run("explain", code.lower()).stdout
        assert rule.summary in text and rule.before.splitlines()[0] in text and "After:" in text
    assert run("explain", "--all").stdout.count("\n") == len(all_rules())
    assert "RM201" in run("explain", "NotImplementedError: TODO(rllib-migrate): RM201 Port").stdout
    assert "did you mean RM200?" in run("explain", "RM2000").stderr
