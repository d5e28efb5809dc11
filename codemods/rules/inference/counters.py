"""The old stack's private step counters."""

import ast
from collections.abc import Iterator

from ...engine.edits import block, code, replace
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...index.syntax import is_read
from ..results.values import step_from, values
from .roles import algorithm_attributes, roles

_SAMPLED = ("num_env_steps_sampled", "num_steps_sampled")


@rule(
    "RM618",
    Stage.TWO,
    before='steps = algorithm._counters["num_env_steps_sampled"]',
    after="steps = steps_sampled(algorithm)",
)
def step_counter(project: Project) -> Iterator[Finding]:
    """The number of sampled steps comes from the algorithm's metrics.

    `_counters` and `_timesteps_total` still exist, but the new stack leaves them at zero or None.
    """
    for node in algorithm_attributes(project):
        if node.attr not in ("_counters", "_timesteps_total", "_episodes_total"):
            continue
        owners, step = roles(project).owners(node.value), step_from(node)
        key = values(project).key(step.key) if step else ""
        whole: ast.expr = step.node if step else node
        is_steps = node.attr == "_timesteps_total" or key in _SAMPLED
        if is_steps and (isinstance(whole, ast.Call) or is_read(whole)):
            text = f"{block('steps_sampled', 'steps_sampled')}({code(node.value)})"
            yield owners.automatic(node, "The step count is now a metric.", [replace(whole, text)])
        elif owners.have_old_configs and (not step or key.startswith("num_")):
            message = f"The new stack does not keep `{node.attr}` up. Use `algorithm.metrics.peek`."
            yield owners.manual(node, message)
