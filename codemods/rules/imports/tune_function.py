import ast
from collections.abc import Iterator

from ...engine.edits import code, operand, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import call_of, parent


@rule(
    "RM126",
    Stage.ONE,
    before='config = {"policy_mapping_fn": tune.function(choose)}',
    after='config = {"policy_mapping_fn": choose}',
)
def tune_function(project: Project) -> Iterator[Finding]:
    """`tune.function(f)` is just `f`.

    Tune has long stopped taking functions in a config for things to sample from.
    """
    for call in project.calls_to("ray.tune.function", "ray.tune.sample.function"):
        if len(call.args) == 1:
            listed = isinstance(parent(call), ast.Dict | ast.Call | ast.keyword) and not call_of(
                call
            )
            whole = (
                isinstance(parent(call), ast.stmt)
                and call.args[0].lineno == call.args[0].end_lineno
            )
            text = code(call.args[0]) if listed or whole else operand(call.args[0])
            yield automatic(call, "Removed `tune.function`.", [replace(call, text)])
