from collections.abc import Iterator

from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from .arguments import (
    EXPERIMENT,
    INIT,
    RUN,
    RUN_EXPERIMENTS,
    SYNC_CONFIG,
    all_arguments,
)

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
    SYNC_CONFIG: ("sync_on_checkpoint",),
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
    SYNC_CONFIG: {**_SYNCING, "syncer": "Give Tune a `storage_filesystem`."},
}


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
        for given in all_arguments(project, launcher):
            if new := names.get(given.key):
                yield automatic(given.name, f"`{given.key}` is now `{new}`.", [given.renamed(new)])
    for launcher in dict.fromkeys([*DROPPED, *GONE]):
        for given in all_arguments(project, launcher):
            if given.key not in (*DROPPED.get(launcher, ()), *GONE.get(launcher, ())):
                continue
            is_off = project.flow.constant(given.value) in (None, False)
            if given.key == "local_mode" and is_off:
                continue  # Ray still accepts that.
            if given.key in DROPPED.get(launcher, ()) or (
                given.key in GONE.get(launcher, ()) and is_off
            ):
                message = f"Removed `{given.key}`, which Ray no longer has."
                yield automatic(given.name, message, [given.removed()])
