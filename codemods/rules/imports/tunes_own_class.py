import ast
from collections.abc import Iterator

from ...engine.edits import Change, move_import, ref, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.scopes import reads
from ...index.syntax import call_of, last_name, module_of, parent
from .arguments import RUN, TUNER

TUNES_OWN = ("RunConfig", "CheckpointConfig", "FailureConfig", "report", "get_checkpoint")


@rule(
    "RM124",
    Stage.ONE,
    before="tune.Tuner(PPO, run_config=air.RunConfig(stop=stop))",
    after="tune.Tuner(PPO, run_config=tune.RunConfig(stop=stop))",
)
def tunes_own_class(project: Project) -> Iterator[Finding]:
    """Tune is given its own `RunConfig`, `CheckpointConfig` and `report`, not AIR's or Train's.

    Those of Ray Train now reject what Tune needs. What may reach a Ray Train trainer is left alone.
    """
    if not project.calls_to(RUN, TUNER):
        return
    patterns = (f"ray.{package}*.{name}" for package in ("air", "train") for name in TUNES_OWN)
    nodes = project.references(*patterns)
    names = (name for name in project.ray_references if name.endswith("Trainer"))
    if project.references(*(f"ray.train*.{name}" for name in names)):
        nodes = [node for node in nodes if _reaches_tune(project, node)]
    for node in nodes:
        name = (project.names.qualified(node) or "").rpartition(".")[2]
        change: Change = replace(node, f"{ref('ray.tune')}.{name}")
        match project.names.targets(node) if isinstance(node, ast.Name) else []:
            case [ast.alias() as alias] if module_of(alias) is module_of(node):
                if set(reads(alias)) <= set(nodes) and project.imports.source_of(alias) is None:
                    node, change = alias, move_import(alias, f"ray.tune.{name}")
        yield automatic(node, f"Tune has its own `{name}`.", [change])


def _reaches_tune(project: Project, node: ast.expr) -> bool:
    call = call_of(node)
    for use in project.flow.uses(call) if call else ():
        taker = parent(parent(use)) if isinstance(parent(use), ast.keyword) else None
        if isinstance(taker, ast.Call):
            if project.names.matches(taker.func, RUN, TUNER):
                return True
            if last_name(taker) == "RunConfig" and taker is not call:
                return _reaches_tune(project, taker.func)
    return False
