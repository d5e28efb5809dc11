import ast
from collections.abc import Iterator

from ...configs.model_plan import Mode, model_plans
from ...configs.rewrites import movable_runs
from ...engine.edits import add_item
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import argument, parent


@rule(
    "RM350",
    Stage.TWO,
    before="json.dump(config, file)",
    after="json.dump(config, file, default=repr)",
)
def saved_config(project: Project) -> Iterator[Finding]:
    """A config that is written to a file now holds a module spec, which is no plain data.

    `json` and `yaml.safe_dump` would raise. The file records the run, but cannot rebuild it.
    """
    movable = set(movable_runs(project))
    for plan in model_plans(project):
        if plan.run not in movable or plan.mode is Mode.RAYS:
            continue
        for node in plan.run.settings.nodes:
            call = parent(node)
            if not isinstance(call, ast.Call) or call.args[:1] != [node]:
                continue
            if project.names.matches(call.func, "json.dump", "json.dumps"):
                if not (argument(call, None, "default") or argument(call, None, "cls")):
                    message = "The config now holds a module spec, which is saved as text."
                    yield automatic(
                        call, message, [add_item(call, "default=repr")], [plan.run.anchor]
                    )
            elif project.names.matches(call.func, "yaml.safe_dump"):
                message = "The config will hold a module spec. Leave `rl_module_spec` out here."
                yield manual(call, message, [plan.run.anchor])
