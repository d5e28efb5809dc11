import ast
from collections.abc import Iterator

from ...configs.launches import trainables_of
from ...configs.runs import runs_of
from ...engine.edits import Change, add_item, code, quoted, remove
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import parent, text_of
from .arguments import EXPERIMENT, INIT, RUN, RUN_EXPERIMENTS, SYNC_CONFIG, Argument, arguments

RENAMED = {
    INIT: {
        "driver_object_store_memory": "_driver_object_store_memory",
        "enable_object_reconstruction": "_enable_object_reconstruction",
        "include_webui": "include_dashboard",
        "memory": "_memory",
        "node_ip_address": "_node_ip_address",
        "plasma_directory": "_plasma_directory",
        "redis_address": "address",
        "redis_password": "_redis_password",
        "temp_dir": "_temp_dir",
        "webui_host": "dashboard_host",
    },
}
# Options that never changed what is trained.
_OF_THE_TUNE_LOOP = ("queue_trials", "with_server", "server_port")
DROPPED = {
    INIT: (
        *("local_mode", "lru_evict", "_lru_evict", "redis_max_memory", "_redis_max_memory"),
        *("redis_port", "num_redis_shards", "redis_max_clients", "use_pickle", "huge_pages"),
        *("redirect_output", "redirect_worker_output", "include_java", "load_code_from_local"),
    ),
    RUN: (*_OF_THE_TUNE_LOOP, "global_checkpoint_period", "ray_auto_init", "sync_on_checkpoint"),
    RUN_EXPERIMENTS: _OF_THE_TUNE_LOOP,
    EXPERIMENT: ("sync_on_checkpoint",),
}
_SYNCING = dict.fromkeys(
    ("upload_dir", "sync_to_cloud", "sync_to_driver"),
    "Give a shared folder or a URI as `storage_path`.",
)
_LOGGERS = {"loggers": "Pass `LoggerCallback`s as `callbacks`; Tune adds its default ones itself."}
GONE = {
    INIT: {"storage": "Give it to Tune as `storage_path`."},
    RUN: {
        **_SYNCING,
        **_LOGGERS,
        "return_trials": "Read `.trials` of the result.",
        "trial_executor": "Remove it.",
    },
    RUN_EXPERIMENTS: {"search_alg": "Use `tune.Tuner`.", "trial_executor": "Remove it."},
    EXPERIMENT: {**_SYNCING, **_LOGGERS},
    SYNC_CONFIG: _SYNCING,
}
CHECKPOINT_OPTIONS = {
    "checkpoint_freq": "checkpoint_frequency",
    "checkpoint_at_end": "checkpoint_at_end",
    "keep_checkpoints_num": "num_to_keep",
    "checkpoint_score_attr": "checkpoint_score_attribute",
}


def _all(project: Project, launcher: str) -> list[Argument]:
    return list(dict.fromkeys(given for group in arguments(project, launcher) for given in group))


@rule(
    "RM121",
    Stage.ONE,
    before="ray.init(local_mode=args.debug, temp_dir=scratch)",
    after="ray.init(_temp_dir=scratch)",
)
def launcher_option(project: Project) -> Iterator[Finding]:
    """An option of `ray.init` or Tune gets its new name, or goes if it did not affect training.

    Without `local_mode`, set `num_env_runners=0` to step through an environment in a debugger.
    """
    for launcher, names in RENAMED.items():
        for given in _all(project, launcher):
            if new := names.get(given.key):
                yield automatic(given.name, f"`{given.key}` is now `{new}`.", [given.renamed(new)])
    for launcher in dict.fromkeys([*DROPPED, *GONE]):
        for given in _all(project, launcher):
            is_off = project.flow.constant(given.value) in (None, False)
            if given.key == "local_mode" and is_off:
                continue  # Ray still accepts that.
            if given.key in DROPPED.get(launcher, ()) or (
                given.key in GONE.get(launcher, ()) and is_off
            ):
                message = f"Removed `{given.key}`, which Ray no longer has."
                yield automatic(given.name, message, [given.removed()])


@rule(
    "RM122",
    Stage.ONE,
    before="tune.run(PPO, loggers=[WandbLogger])",
    after="tune.run(PPO, callbacks=[WandbLoggerCallback()])",
)
def removed_launcher_option(project: Project) -> Iterator[Finding]:
    """An option of Tune is gone, and what replaces it works in another way.

    It fails on both stacks alike, so it holds no unit back.
    """
    for launcher, advice in GONE.items():
        for given in _all(project, launcher):
            if given.key in advice and project.flow.constant(given.value) not in (None, False):
                yield manual(given.name, f"Ray no longer takes `{given.key}`. {advice[given.key]}")


@rule(
    "RM123",
    Stage.ONE,
    before='tune.Experiment("a", PPO, checkpoint_freq=5)',
    after='tune.Experiment("a", PPO, checkpoint_config={"checkpoint_frequency": 5})',
)
def experiment_checkpoints(project: Project) -> Iterator[Finding]:
    """An experiment's checkpoint options move into `checkpoint_config`.

    This concerns `Experiment` and the dicts of `run_experiments`; `tune.run` still takes them.
    """
    everything = _all(project, EXPERIMENT)
    by_holder: dict[ast.expr, list[Argument]] = {}
    for given in everything:
        if given.key in CHECKPOINT_OPTIONS:
            by_holder.setdefault(given.holder, []).append(given)
    taken = {given.holder for given in everything if given.key == "checkpoint_config"}
    for holder, options in by_holder.items():
        names = ", ".join(f"`{given.key}`" for given in options)
        scores = (text_of(g.value) for g in options if g.key == "checkpoint_score_attr")
        ordered = any(score is None or score.startswith("min-") for score in scores)
        if ordered or holder in taken or isinstance(holder, ast.Subscript):
            yield manual(options[0].name, f"Move {names} into `checkpoint_config`.")
            continue
        items = (f"{quoted(CHECKPOINT_OPTIONS[g.key], holder)}: {code(g.value)}" for g in options)
        key = "checkpoint_config"
        lead = f"{quoted(key, holder)}: " if isinstance(holder, ast.Dict) else f"{key}="
        changes: list[Change] = [add_item(holder, f"{lead}{{{', '.join(items)}}}")]
        changes += (given.removed() for given in options)
        yield automatic(options[0].name, f"Moved {names} into `checkpoint_config`.", changes)


@rule(
    "RM129",
    Stage.ONE,
    before="algo = PPO(config=config, logger_creator=make_logger)",
    after="algo = PPO(config=config)\nwriter.log(algo.train())",
)
def logger_creator(project: Project) -> Iterator[Finding]:
    """An algorithm no longer takes a `logger_creator`, and writes no logs of its own.

    Dropping it would lose the logs without a word, so that is left to you.
    """
    for keyword in project.keywords("logger_creator"):
        call = parent(keyword)
        if isinstance(call, ast.Call) and (
            trainables_of(project, call.func) or runs_of(project, call)
        ):
            if project.flow.constant(keyword.value) is None:
                yield automatic(keyword, "Removed `logger_creator`.", [remove(keyword.value)])
            else:
                yield manual(
                    keyword,
                    "An algorithm no longer takes `logger_creator`. Remove it, and either log what "
                    "`train()` returns or run through Tune with a `storage_path`.",
                )
