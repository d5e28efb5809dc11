import ast
from collections.abc import Iterator

from ...configs.overlays import is_closed
from ...configs.rewrites import beside, blocker, movable_runs
from ...configs.run import DEFAULT_POLICY, SHARED_POLICY
from ...engine.edits import quoted, rename
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import text_of


@rule(
    "RM361",
    Stage.TWO,
    before="config.environment(Swarm)",
    after="""
    config.environment(Swarm).multi_agent(
        policies={"shared_policy"}, policy_mapping_fn=lambda *args, **kwargs: "shared_policy"
    )
    """,
)
def shared_policy(project: Project) -> Iterator[Finding]:
    """Agents that all used the default policy get one called `shared_policy`.

    With `default_policy` alone, the new stack runs a `MultiAgentEnv` as a single-agent one.
    """
    message = f"With several agents, `{DEFAULT_POLICY}` is now `{SHARED_POLICY}`."
    for run in movable_runs(project):
        if run.module_id == DEFAULT_POLICY or not is_closed(run):
            continue
        name = quoted(SHARED_POLICY, run.where)
        site = next(iter(run.policies.given or run.settings.find("env")), None)
        if not run.policies.given:
            yield from beside(run, site, "policies", f"{{{name}}}", message)
        if not run.find("policy_mapping_fn"):
            text = f"lambda *args, **kwargs: {name}"
            yield from beside(run, site, "policy_mapping_fn", text, message)
        for entry in run.find("policies", "policy_mapping_fn", "policies_to_train"):
            nodes = (n for o in project.flow.origins(entry.value) for n in ast.walk(o))
            named = [node for node in nodes if text_of(node) == DEFAULT_POLICY]
            for node in named:
                yield automatic(node, message, [rename(node, SHARED_POLICY)], [run.anchor])
            if not named and project.flow.constant(entry.value) is not None:
                yield blocker(run, entry.name, f"{message} Rename it here.")
