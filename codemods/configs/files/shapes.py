"""Tells an RLlib experiment from other data, where the code does not name the file."""

import posixpath
import re
from collections.abc import Iterator

from ..algorithms import algorithm_named
from ..keys import BUILDER_OF, RENAMED, SWITCHES, TELLING
from .document import Node, Shape
from .shadow import is_object

_ALSO_ELSEWHERE = {"env", "framework", "num_workers", "learning_starts", "policy_model"}
_ALSO_ELSEWHERE |= {"target_update_frequency", "env_config", "evaluation_config"}
_ONLY_RLLIB = {*TELLING, *RENAMED, *RENAMED.values()} - _ALSO_ELSEWHERE - {"num_epochs"}
_ONLY_RLLIB -= {"model_config", "minibatch_size", "policies"}
_ONLY_RLLIB |= {"train_batch_size", "vf_loss_coeff", "entropy_coeff", "clip_param", "lr_schedule"}
_ONLY_RLLIB |= {*SWITCHES}
_CONFIG_KEYS = {
    *_ONLY_RLLIB,
    *_ALSO_ELSEWHERE,
    *BUILDER_OF,
    *("gamma", "lambda", "seed", "log_level", "horizon", "soft_horizon", "no_done_at_end", "tau"),
    *("grad_clip", "kl_target", "use_gae", "use_critic", "vf_share_layers", "input", "output"),
    *("entropy_coeff_schedule", "clip_actions", "normalize_actions", "render_env", "n_step"),
    *("evaluation_interval", "evaluation_duration_unit", "compress_observations", "hiddens"),
    *("double_q", "dueling", "noisy", "num_atoms", "buffer_size", "prioritized_replay", "vtrace"),
    *("optimization", "twin_q", "target_entropy", "use_pytorch", "eager", "eager_tracing"),
    *("disable_env_checking", "simple_optimizer", "preprocessor_pref", "adam_epsilon", "monitor"),
}
_MODEL_WORDS = (
    *("custom_model", "fcnet_hiddens", "fcnet_activation", "conv_filters", "use_lstm"),
    *("vf_share_layers", "post_fcnet_hiddens", "free_log_std", "use_attention"),
)
_TUNE_WORDS = ("stop", "metric", "local_dir", "storage_path", "num_samples", "checkpoint_freq")
_COMMONEST_WORDS = ("custom_model", "python-object:", "num_workers", "train_batch_size")
_WORDS = {
    *(_CONFIG_KEYS - {"seed", "input", "output", "model", "monitor", "policies"}),
    *_MODEL_WORDS,
    *("_model_config", "episode_reward_mean", "episode_return_mean", "timesteps_total"),
    *("episode_reward_max", "episode_len_mean", "agent_timesteps_total", "num_env_steps_sampled"),
}
_WORD = re.compile(r"[a-z_]+")
_DATA_SET_SIZE = 100_000
"""Past this many characters a file is most likely data, and not worth a search for every word."""
_PART_KEY = re.compile(
    r"episode_(reward|return|len)|timesteps_total|steps_sampled|"
    r"^(training_iteration|time_total_s|type|capacity|policies|policies_to_train|explore)$"
)
_RUN = re.compile(r"""run(?<!\wrun)["']?\s*:\s*["']?([A-Z][\w/]*|contrib/\w+)""")
_OUTPUT_NAME = re.compile(
    r"(params|result|trial_metadata|rllib_checkpoint|wandb-\w+|"
    r"(experiment_state|basic-variant-state|search_gen_state)-.*)\.json"
)
_OUTPUT_FOLDER = re.compile(
    r"(^|/)(ray_results|wandb|mlruns|checkpoint_\d+|[^/]*_\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d[^/]*)/"
)


def is_run_output(path: str, text: str | None = None) -> bool:
    """A record of a past run says what ran then, so it is never rewritten."""
    if _OUTPUT_NAME.fullmatch(posixpath.basename(path)) or in_output_folder(path):
        return True
    return text is not None and ("<class '" in text or "<function " in text)


def in_output_folder(path: str) -> bool:
    return bool(_OUTPUT_FOLDER.search(path))


def may_hold_settings(text: str) -> bool:
    """The test that a file passes before it is parsed."""
    if any(word in text for word in _COMMONEST_WORDS) or may_hold_experiment(text):
        return True
    return len(text) <= _DATA_SET_SIZE and not _WORDS.isdisjoint(_WORD.findall(text))


def may_hold_experiment(text: str) -> bool:
    return "run" in text and any(algorithm_named(match[1]) for match in _RUN.finditer(text))


def is_config(node: Node, *, at_top: bool) -> bool:
    """Any settings file has a top level, so more is asked there than under an expected key."""
    keys = {str(key).lstrip("_") for key in node.entries}
    model = node.entries.get("model") or node.entries.get("_model_config")
    if (model and is_model(model)) or any(map(is_object, node.entries.values())):
        return True
    known = len(keys & _CONFIG_KEYS)
    telling = len(keys & _ONLY_RLLIB) + ({"env", "framework"} <= keys)
    return telling > 2 or (2 * known > len(keys) and (telling > 0 or not at_top))


def has_only_config_keys(node: Node) -> bool:
    return bool(node.entries) and node.entries.keys() <= _CONFIG_KEYS


def is_model(node: Node) -> bool:
    return not node.entries.keys().isdisjoint(_MODEL_WORDS)


def is_part(node: Node) -> bool:
    """A metric's name, stop criteria, or one of the dicts inside a config."""
    keys = map(str, node.entries)
    return (
        isinstance(node.value, str)
        or any(map(_PART_KEY.search, keys))
        or is_config(node, at_top=False)
    )


def is_tune_arguments(node: Node) -> bool:
    return not node.entries.keys().isdisjoint(_TUNE_WORDS)


def algorithm_in_name(path: str) -> str | None:
    """`SAC` of `experiments/sac/small.yaml`; the file's own name counts first."""
    for part in reversed(path.split("/")):
        words = (word for word in re.split(r"[\W_]+", part) if len(word) > 2)
        if names := set(filter(None, map(algorithm_named, words))):
            return names.pop() if len(names) == 1 else None
    return None


def algorithm_of(experiment: Node) -> str | None:
    """Of a mapping with `run` beside `config` or `env`, as Tune and `rllib train` take it."""
    run, config = experiment.entries.get("run"), experiment.entries.get("config")
    if run is None or not isinstance(run.value, str) or run.value.islower():
        return None
    fits = config.shape is Shape.MAPPING if config else "env" in experiment.entries
    return algorithm_named(run.value) if fits else None


def experiments_in(root: Node) -> Iterator[Node]:
    """A file holds one experiment, or several by name."""
    return filter(algorithm_of, dict.fromkeys([root, *root.entries.values()]))
