import ast
from collections.abc import Iterator

from ...engine.edits import (
    add_item,
    ref,
)
from ...engine.findings import Finding, Kind, Stage, automatic, manual, rule
from ...index.project import Project
from .modules import (
    ACTOR_CRITICS,
    algorithms_of,
    is_from_scratch,
    modules,
    own_methods,
    runs_with,
)
from .values import OLD_NAMES, family_methods, renamed_hook, stand_in, value_pass

_API = "ray.rllib.core.rl_module.apis.ValueFunctionAPI"


@rule(
    "RM184",
    Stage.TWO,
    before="class Net(TorchRLModule):\n    def compute_values(self, batch, embeddings=None): ...",
    after=(
        "class Net(TorchRLModule, ValueFunctionAPI):\n"
        "    def compute_values(self, batch, embeddings=None): ..."
    ),
)
def missing_api(project: Project) -> Iterator[Finding]:
    """A module with a value function inherits `ValueFunctionAPI`.

    The method alone ends in `KeyError: 'advantages'`. APPO also needs `TargetNetworkAPI`, without
    which `train()` hangs; that, and a missing critic, are left to you.
    """
    classes = project.classes

    def has_values(cls: ast.ClassDef) -> bool:
        return any(
            own_methods(base, "compute_values")
            or value_pass(project, base)
            or (
                (old := stand_in(project, base))
                and renamed_hook(project, base, old).kind is Kind.AUTOMATIC
            )
            for base in classes.own_mro(cls)
        )

    def needs_api(cls: ast.ClassDef) -> bool:
        below = classes.descendants(cls)
        lacks = not any(classes.inherits(kind, "ray.rllib.*ValueFunctionAPI") for kind in below)
        return cls in modules(project) and lacks and has_values(cls)

    for cls in modules(project):
        if not is_from_scratch(project, cls):
            continue
        if needs_api(cls) and not any(map(needs_api, classes.own_mro(cls)[1:])):
            message = f"`{cls.name}` now inherits `ValueFunctionAPI`."
            yield automatic(cls, message, [add_item(cls, ref(_API))])
        if classes.children(cls):
            continue
        runs = runs_with(project, cls)
        algorithms = algorithms_of(project, cls)
        if not algorithms or algorithms - ACTOR_CRITICS or any(run.multi_agent for run in runs):
            continue
        if not family_methods(project, cls, "compute_values", *OLD_NAMES) and not has_values(cls):
            yield manual(
                cls,
                f"{min(algorithms)} needs a critic. Inherit `ValueFunctionAPI` and write "
                "`compute_values`.",
            )
        elif algorithms == {"APPO"} and not classes.inherits(cls, "ray.rllib.*TargetNetworkAPI"):
            yield manual(cls, "APPO hangs without target networks. Implement `TargetNetworkAPI`.")
