"""Gets a side's config from `--config`, a launcher's command line, or `--model`."""

import re
import runpy
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.tune.registry import get_trainable_cls

from ..launch import TrainingStarts, training_intercepted
from ..loading import as_config, load_config, split_spec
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
        start = _launch([job.in_tree(word) for word in request.launcher])
        config = as_config(start.config, start.algorithm, old_stack=job.old_stack)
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


def _launch(command: list[str]) -> TrainingStarts:
    """Runs a Python command line in this process, until it would train."""
    if re.fullmatch(r"(python[\d.]*|py)(\.exe)?", Path(command[0]).name):
        command = command[1:]
        while command and re.fullmatch(r"-[uBOqs]+|-[WX].*", command[0]):
            command = command[2 if command[0] in ("-W", "-X") else 1 :]
    as_module = command[:1] == ["-m"] and len(command) > 1
    if not as_module and not (command and command[0].endswith(".py")):
        raise CannotVerify("after --, give `python SCRIPT.py ...` or `python -m MODULE ...`")
    sys.argv = command[as_module:]
    try:
        with training_intercepted():
            if as_module:
                sys.path.insert(0, str(Path.cwd()))
                runpy.run_module(command[1], run_name="__main__", alter_sys=True)
            else:
                _run_script(Path(command[0]))
    except TrainingStarts as start:
        return start
    except SystemExit as stop:
        if stop.code == 2:  # argparse has printed why.
            raise CannotVerify("the launcher refused its arguments; --verbose shows why") from None
        if stop.code:
            raise
    raise CannotVerify("the launcher ended without building an algorithm or starting Tune")


def _run_script(path: Path) -> None:
    if not path.is_file():
        raise CannotVerify(f"{path} does not exist")
    path = path.resolve()
    sys.path.insert(0, str(path.parent))
    # Not runpy: the script must stay `__main__` afterwards, for its classes to be found.
    script: Any = ModuleType("__main__")
    script.__file__, script.replaced_main = str(path), sys.modules["__main__"]
    sys.modules["__main__"] = script
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(script))
