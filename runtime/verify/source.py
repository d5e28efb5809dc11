"""Gets a side's config from `--config`, a launcher's command line, or `--model`."""

from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.tune.registry import get_trainable_cls

from ..launcher import launched_config
from ..loading import load_config, split_spec
from .job import CannotVerify, Job
from .lone_model import config_for_model
from .steady import seed_everything

ALGORITHMS = ("PPO", "APPO", "IMPALA", "DQN", "SAC", "MARWIL", "BC")


def load(job: Job) -> AlgorithmConfig:
    request = job.request
    seed_everything(0)  # Scripts draw seeds, ports and layouts at random.
    if request.model:
        config = config_for_model(_in_tree(request.model, job), request, job.old_stack)
    elif request.config:
        spec = _in_tree(request.config, job)
        config = load_config(spec, request.algorithm, old_stack=job.old_stack)
    else:
        command = [job.in_tree(word) for word in request.launcher]
        config = launched_config(command, old_stack=job.old_stack)
    if isinstance(config.algo_class, str):
        config.algo_class = get_trainable_cls(config.algo_class)
    if config.framework_str != "torch":
        raise CannotVerify("the config is for TensorFlow, and only torch models can be compared")
    if job.old_stack and (config._rl_module_spec is not None or config._model_config):
        raise CannotVerify(
            "the config already uses RLModules, so there is no old-stack run to compare with. "
            "If the migration came earlier, name a commit before it with --before."
        )
    if not job.old_stack and (
        not config.enable_rl_module_and_learner or config.model.get("custom_model")
    ):
        raise CannotVerify(
            "the config is still on the old stack. `rllib-migrate check` lists what is left."
        )
    return config


def builtin_algorithm(config: AlgorithmConfig) -> type[Algorithm]:
    """RLlib's own class, which the config's may extend."""
    for cls in getattr(config.algo_class, "__mro__", ()):
        if cls.__module__.startswith("ray.rllib.algorithms."):
            if cls.__name__ in ALGORITHMS:
                return cls
            break
    raise CannotVerify(f"verify compares {', '.join(ALGORITHMS)} and their subclasses only")


def _in_tree(spec: str, job: Job) -> str:
    source, name = split_spec(spec)
    return job.in_tree(source) + (f":{name}" if name else "")
