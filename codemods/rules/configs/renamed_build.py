import ast
from collections.abc import Iterator

from ...configs.rewrites import movable_runs
from ...engine.edits import remove, rename
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import argument, last_name


@rule("RM304", Stage.ONE, before="algo = config.build()", after="algo = config.build_algo()")
def renamed_build(project: Project) -> Iterator[Finding]:
    """`build` is now `build_algo`.

    The old name is deprecated, and `logger_creator` is gone.
    """
    for launch in (launch for run in movable_runs(project) for launch in run.launches):
        call = launch.call
        if not isinstance(call, ast.Call):
            continue
        is_build = launch.config is None and last_name(call) == "build"
        if is_build:
            yield automatic(
                call.func, "`build` is now `build_algo`.", [rename(call.func, "build_algo")]
            )
        logger = argument(call, None, "logger_creator")
        if isinstance(logger, ast.Constant):
            yield automatic(logger, "`logger_creator` is gone.", [remove(logger)])
        elif logger is not None:
            message = "`logger_creator` is gone. Delete it, and log each result of `train()`."
            yield manual(logger, message)
