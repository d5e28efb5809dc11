import ast
from collections.abc import Iterator

from ...engine.edits import drop_import, remove
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import parent
from ...models.distributions import registrations


@rule(
    "RM291",
    Stage.TWO,
    before='ModelCatalog.register_custom_action_dist("cautious", Cautious)',
    after="RLModuleSpec(module_class=with_distribution(Net, Cautious))",
)
def registered_distribution(project: Project) -> Iterator[Finding]:
    """A distribution is no longer registered: the config names its class.

    The new stack ignores the registry, and `custom_action_dist` with it.
    """
    for registration in registrations(project):
        call, statement = registration.call, parent(registration.call)
        if registration.name and registration.target and isinstance(statement, ast.Expr):
            names = (node for node in ast.walk(call) if isinstance(node, ast.Name))
            binders = (binder for name in names for binder in project.names.targets(name))
            imports = [drop_import(alias) for alias in binders if isinstance(alias, ast.alias)]
            message = "Removed the registration of an action distribution."
            yield automatic(call, message, [remove(statement), *imports], registration.anchors)
        else:
            yield manual(
                call,
                "The code does not show which name and top-level class this registers. Register "
                "each distribution in a statement of its own, under a literal name.",
                registration.anchors,
            )
