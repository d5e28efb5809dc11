"""Dicts by policy id, where the default policy gets another id."""

import ast
from collections.abc import Iterator

from ...configs.run import DEFAULT_POLICY, SHARED_POLICY
from ...configs.runs import runs
from ...engine.edits import quoted, replace
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...index.syntax import ancestors, last_name
from ..results.owners import is_generated
from ..results.values import step_with
from .roles import Role, roles


@rule(
    "RM617",
    Stage.TWO,
    before='weights = algo.get_weights()["default_policy"]',
    after='weights = algo.get_weights()["shared_policy"]',
)
def renamed_default_policy(project: Project) -> Iterator[Finding]:
    """Weights and policies of a multi-agent run's default policy are under `shared_policy`.

    On the new stack, `default_policy` means a single agent.
    """
    if all(run.module_id == DEFAULT_POLICY for run in runs(project)):
        return
    names = [*project.strings(DEFAULT_POLICY), *project.references("ray.*.DEFAULT_POLICY_ID")]
    for name in (node for node in names if not is_generated(node)):
        holder = _by_policy(project, name)
        owners = roles(project).owners(holder) if holder else None
        if owners and owners.default_id == SHARED_POLICY:
            changes = [replace(name, quoted(SHARED_POLICY, name))]
            yield owners.automatic(name, f"This policy is now `{SHARED_POLICY}`.", changes)
        elif owners and owners.default_id is None:
            yield owners.manual(name, f"With several agents, this policy is now `{SHARED_POLICY}`.")


def _by_policy(project: Project, name: ast.expr) -> ast.AST | None:
    """The algorithm, or dict of policies, in which the name is looked up."""
    step = step_with(name)
    if step and Role.POLICY in roles(project).of(step.container):
        return step.container
    calls = project.flow.origins(step.container) if step else []
    calls += (node for node in ancestors(name) if isinstance(node, ast.Call))
    for call in calls:
        if isinstance(call, ast.Call) and last_name(call) == "get_weights":
            return getattr(call.func, "value", None)
        if isinstance(call, ast.DictComp) and "policy_map" in ast.unparse(call.generators[0].iter):
            return call
    return None
