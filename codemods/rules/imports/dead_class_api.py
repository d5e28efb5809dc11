import ast
from collections.abc import Iterator

from ...configs.launches import algorithm_classes
from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import parent
from .tables import GONE_FROM_ALGORITHMS


@rule(
    "RM105",
    Stage.TWO,
    before='Custom = PPO.with_updates(name="Custom")',
    after="class Custom(PPO): ...",
)
def dead_class_api(project: Project) -> Iterator[Finding]:
    """The code uses a part of an algorithm class, or of its lookup, that Ray no longer has.

    The import itself has moved, so only running this line would show it.
    """
    for node in algorithm_classes(project):
        access = parent(node)
        if isinstance(access, ast.Attribute) and project.names.qualified(node):
            if advice := GONE_FROM_ALGORITHMS.get(access.attr):
                message = f"An algorithm class has no `{access.attr}`. {advice}"
                yield manual(access, message, on_old_stack=True)
    for call in project.calls_to("ray.tune*.get_trainable_cls"):
        if len(call.args) > 1 or any(k.arg in ("alg", "return_config") for k in call.keywords):
            message = "This takes only a name. Get the config from `get_default_config()`."
            yield manual(call, message, on_old_stack=True)
