import ast
from collections.abc import Iterator

from ...configs.rewrites import blocker, is_searched, movable_runs
from ...configs.tracing import tracer
from ...engine.edits import code, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import within

_MESSAGE = "`kl_coeff` must now be a float."


@rule("RM351", Stage.TWO, before='{"kl_coeff": 0}', after='{"kl_coeff": 0.0}')
def whole_coefficient(project: Project) -> Iterator[Finding]:
    """`kl_coeff` is written as a float.

    The learner keeps it in a tensor of the value's own type, and scaling an integer one raises.
    """
    for run in movable_runs(project):
        if run.on_new_stack or run.algorithm not in ("PPO", "APPO"):
            continue
        for entry in (*run.settings.find("kl_coeff"), *run.policies.config.find("kl_coeff")):
            origins = tracer(project).values(entry.value)
            whole = [o for o in origins if isinstance(o, ast.Constant) and type(o.value) is int]
            if all(within(number, entry.value) for number in whole):
                for number in whole:
                    changes = [replace(number, f"{number.value!r}.0")]
                    yield automatic(number, _MESSAGE, changes, [run.anchor])
            elif is_searched(project, entry.value):
                yield blocker(run, entry.name, f"{_MESSAGE} Write each choice with a point.")
            else:
                changes = [replace(entry.value, f"float({code(entry.value)})")]
                yield automatic(entry.value, _MESSAGE, changes, [run.anchor])
