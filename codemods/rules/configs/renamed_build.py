import ast
from collections.abc import Iterator

from ...configs.rewrites import movable_runs
from ...engine.edits import rename
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import last_name


@rule("RM304", Stage.ONE, before="algo = config.build()", after="algo = config.build_algo()")
def renamed_build(project: Project) -> Iterator[Finding]:
    """`build` is now `build_algo`.

    The old name is deprecated.
    """
    for launch in (launch for run in movable_runs(project) for launch in run.launches):
        call = launch.call
        if isinstance(call, ast.Call) and launch.config is None and last_name(call) == "build":
            changes = [rename(call.func, "build_algo")]
            yield automatic(call.func, "`build` is now `build_algo`.", changes)
