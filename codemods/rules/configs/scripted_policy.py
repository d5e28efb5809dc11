import ast
from collections.abc import Iterator

from ...configs.rewrites import movable_runs
from ...configs.scripts import POLICY, exploration_setup, scripts_of
from ...engine.edits import Change, block, remove, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import all_nodes, last_name, parent


@rule(
    "RM363",
    Stage.TWO,
    before="class Rock(Policy):\n    def compute_actions(self, obs_batch, *args, **kwargs): ...",
    after="class Rock(Script):\n    def compute_actions(self, obs_batch, *args, **kwargs): ...",
)
def scripted_policy(project: Project) -> Iterator[Finding]:
    """A scripted opponent becomes a plain class, which a small module plays.

    The new stack ignores a policy class, and would train a default module in its place.
    """
    units: dict[ast.ClassDef, list[object]] = {}
    for run in movable_runs(project):
        for policy in run.policies.specs:
            for cls in () if run.on_new_stack else scripts_of(project, policy):
                units.setdefault(cls, []).append(run.anchor)
    for cls, unit in units.items():
        message = f"A module now plays `{cls.name}`."
        yield automatic(cls, message, _without_policy(project, cls), unit)


def _without_policy(project: Project, cls: ast.ClassDef) -> Iterator[Change]:
    yield from map(remove, exploration_setup(project, cls))
    for node in all_nodes(cls):
        if isinstance(node, ast.Name | ast.Attribute) and project.names.matches(node, *POLICY):
            if last_name(parent(node)) == "override":
                yield remove(parent(node))
            else:
                yield replace(node, block("scripted", "Script"))
