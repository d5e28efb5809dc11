"""Errors that people meet on the way to the new stack, with their causes."""

import re
from typing import NamedTuple


class KnownError(NamedTuple):
    title: str
    signs: tuple[str, ...]
    """Patterns, of which one must match. ` ... ` joins parts that may come in any order."""
    cause: str
    fix: str


_MIGRATE = "`rllib-migrate migrate` does this where it can, and reports the rest."
_KEY_ERROR = r"KeyError\W+(?:on\W+)?"

KNOWN_ERRORS = [
    KnownError(
        "`_forward` returned a tensor",
        (r"__contains__ only supports Tensor or scalar",),
        "RLlib looks for column names in what `_forward` returns, and got a tensor.",
        "Return a dict: `return {Columns.ACTION_DIST_INPUTS: logits}`.",
    ),
    KnownError(
        "`compute_values` depends on an earlier forward pass",
        (
            r"compute_values ... NoneType|has no attribute|must call forward|AssertionError",
            r"compute_values ... stale|fails|first update|size of tensor|shape",
            r"must call forward\(\) first",
        ),
        "It probably reads what `_forward` left on `self`. The learner calls it on a batch of its "
        "own, with no forward pass before, so that value is missing or belongs to another batch.",
        "Compute the value from `batch`, or from the `embeddings` argument when it is given.",
    ),
    KnownError(
        "The module has no value function",
        (_KEY_ERROR + "advantages",),
        "Advantages are only computed for a module that inherits `ValueFunctionAPI`. Having a "
        "`compute_values` method is not enough.",
        "Write `class Net(TorchRLModule, ValueFunctionAPI)`, and implement `compute_values`.",
    ),
    KnownError(
        "A truncated agent has no last observation",
        (r"did NOT receive a last \(truncation\) observation",),
        "The old stack made up a last observation if the environment gave none. The new one needs "
        "it, to estimate the value of what would have followed.",
        "In the step that truncates the episode, return an observation for each agent that acted.",
    ),
    KnownError(
        "The environment overrides `unwrapped`",
        (r"assert env\.spec is not None",),
        "RLlib builds it with `gymnasium.make`, which stores the spec on `env.unwrapped` and then "
        "looks for it on `env`.",
        "Rename your `unwrapped` property.",
    ),
    KnownError(
        "A warning about the catalog",
        (r"(?:Could not|Didn't) create a Catalog object",),
        "This is harmless for a module that builds its own layers: it has no use for a catalog.",
        "Do nothing, unless your `setup` reads `self.catalog`.",
    ),
    KnownError(
        "An `AttributeError` in `setup`, hidden by Ray",
        (r"ValueError.{0,80}RLModule\(config=",),
        "When building a module raises `AttributeError`, Ray tries again in a deprecated way, and "
        "this error comes from that second try.",
        "Fix the `AttributeError` further up in the traceback. Often `setup` reads an attribute "
        "that only ModelV2 had, such as `self.obs_space` or `self.num_outputs`.",
    ),
    KnownError(
        "A warning that `RLModule(config=...)` is deprecated",
        (r"\A(?!.*ValueError.{0,80}RLModule\(config=).*RLModule\(config=",),
        "As a warning this is harmless: Ray's own constructor logs it for every module.",
        "Do nothing, unless your code passes `config=` to a module.",
    ),
    KnownError(
        "Observations are no longer flattened",
        (r"actor_critic_encoder_config", r"no default encoder"),
        "The old stack flattened Dict, Tuple and 2-D observations and made one-hots of Discrete "
        "ones. The new stack passes them on as they are, and its default module cannot take them.",
        "Add `FlattenObservations` with `config.env_runners(env_to_module_connector=...)`, or "
        "flatten them in a module of your own.",
    ),
    KnownError(
        "Result keys have moved",
        (
            _KEY_ERROR + r"(?:counters|info|timesteps_total|sampler_results|custom_metrics)\b",
            r"episode_reward_(?:mean|min|max)",
            r"never stops ... Tune",
            r"Stopping criterion ... not found",
        ),
        "`episode_reward_mean` is now `env_runners/episode_return_mean`, `timesteps_total` and the "
        "step `counters` are `num_env_steps_sampled_lifetime`, and `info/learner` is `learners`. "
        "Tune never meets a stop criterion whose key is missing.",
        f"Use the new keys in your code, in `stop` and in `metric`. {_MIGRATE}",
    ),
    KnownError(
        "The learner and the env runners built different networks",
        (
            r"(?:Missing|Unexpected) keys?\b|size mismatch for",
            r"no learning|not learn|n't learn",
        ),
        "One known cause: `model_config` is set both on the `RLModuleSpec` and through "
        "`config.rl_module(model_config=...)`, and the two sides resolve that differently.",
        "Keep all model settings in one place. If you are loading weights of an old-stack run, "
        "use `rllib-migrate checkpoint`.",
    ),
    KnownError(
        "`use_lstm` is on beside a model that has its own LSTM",
        (
            r"(?:__init__|LSTMWrapper|custom_model_config) ... unexpected keyword argument",
            r"\A\W*(?:TypeError\W+)?(?:got an )?unexpected keyword argument",
            r"empty\(\) ... NoneType ... linear",
            r"empty\(\)(?: received an invalid combination|: argument 'size') ... NoneType",
            r"nn\.Linear ... None",
        ),
        "If the keyword is one of your `custom_model_config`: with `use_lstm=True` the old stack "
        "wraps your model in its own LSTM. The wrapper takes no such keywords, and it passes "
        "`num_outputs=None`, which then reaches `nn.Linear`.",
        "Remove `use_lstm` from the config of a model that is recurrent by itself.",
    ),
    KnownError(
        "An old-stack model on the new stack",
        (r"Cannot use\W+custom_(?:model|preprocessor)", r"custom.model is refused"),
        "The new stack is now the default, and it cannot run a ModelV2.",
        "Run `rllib-migrate migrate` to make an RLModule of it. To stay on the old stack for now, "
        "add `--keep-old-stack`.",
    ),
    KnownError(
        "The switches of Ray 2.6 to 2.9",
        (r"_enable_(?:rl_module_api|learner_api|new_api_stack)",),
        "These flags are gone. `config.api_stack(enable_rl_module_and_learner=..., "
        "enable_env_runner_and_connector_v2=...)` takes their place, and both default to true.",
        f"Remove the flags. {_MIGRATE}",
    ),
    KnownError(
        "An `IndexError` in the old stack's agent collector",
        (r"IndexError ... agent.?collector",),
        "This was reported for a recurrent multi-agent model on the old stack. Its cause was "
        "never established.",
        "Move the model to the new stack, which has no such collector: `rllib-migrate migrate`.",
    ),
    KnownError(
        "Only one of the two new-stack switches is on",
        (_KEY_ERROR + r"infos\b", r"enable_env_runner_and_connector_v2 ... hybrid|not supported"),
        "`KeyError: 'infos'` in minibatching was reported on Ray 2.23, with an LSTM and a "
        "tokenizer and only one switch on. Today's Ray rejects that mix.",
        "Upgrade Ray, and give both switches of `config.api_stack` the same value.",
    ),
    KnownError(
        "Inference no longer goes through a policy",
        (
            r"no attribute\W+(?:get_policy|compute_(?:single_)?actions?)",
            r"two (?:numbers|outputs|values) ... action",
        ),
        "The new stack has no Policy. A module returns the inputs of a distribution, which for a "
        "one-dimensional Box are two numbers: the mean and the log of the standard deviation.",
        "Call `forward_inference` on `algo.get_module()`, build the distribution with "
        "`get_inference_action_dist_cls().from_logits(...)`, sample from it, and rescale the "
        f"action if `normalize_actions` is on. {_MIGRATE}",
    ),
    KnownError(
        "Returns fall after a restore",
        (r"returns?\b|rewards?\b|performance ... fall|fell|drop|worse|lower ... restor",),
        "One known cause: the state of the observation filter did not reach the env runners, so "
        "the network sees inputs on another scale.",
        "Restore the connectors' state with the weights. For a run of the old stack, use "
        "`rllib-migrate checkpoint`.",
    ),
    KnownError(
        "An old checkpoint does not unpickle",
        (
            r"pickle ... No module named|Can't get attribute",
            r"unpickl|Can't get attribute ... checkpoint|ray\.",
        ),
        "The pickle names classes that Ray has since moved or removed.",
        "Carry the weights over with `rllib-migrate checkpoint OLD -o NEW`.",
    ),
    KnownError(
        "A module of Ray has moved",
        (r"\A(?!.*pickle).*No module named\W+ray\.(?:rllib|tune)", r"cannot import name.+ray\."),
        "The import names a place that today's Ray no longer has, such as `ray.rllib.agents`.",
        f"Import it from its new place. {_MIGRATE}",
    ),
]


def matching(text: str) -> list[KnownError]:
    text = " ".join(text.split())  # Terminals and mail wrap long lines.

    def holds(sign: str) -> bool:
        return all(re.search(part, text, re.IGNORECASE) for part in sign.split(" ... "))

    return [known for known in KNOWN_ERRORS if any(map(holds, known.signs))]
