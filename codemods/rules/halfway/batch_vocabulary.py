from collections.abc import Iterator

from ...engine.edits import ref, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import parent
from ...models.class_edits import is_annotation

# Old name -> the dotted name that stands for it now, and an attribute of that.
CONSTANTS = {
    "ray.rllib.core.models.base.STATE_IN": ("ray.rllib.core.Columns", "STATE_IN"),
    "ray.rllib.core.models.base.STATE_OUT": ("ray.rllib.core.Columns", "STATE_OUT"),
}


@rule(
    "RM174",
    Stage.ONE,
    before="def _forward(self, batch: NestedDict):\n    return {STATE_OUT: batch[STATE_IN]}",
    after=(
        "def _forward(self, batch: dict):\n    return {Columns.STATE_OUT: batch[Columns.STATE_IN]}"
    ),
)
def batch_vocabulary(project: Project) -> Iterator[Finding]:
    """The names of the state columns come from `Columns`, and a batch is a plain dict.

    The strings themselves have not changed.
    """
    for old, (owner, name) in CONSTANTS.items():
        for node in project.references(old):
            message = f"`{name}` is now in `Columns`."
            yield automatic(node, message, [replace(node, f"{ref(owner)}.{name}")])
    for node in project.references("ray.rllib.utils.nested_dict.NestedDict"):
        if is_annotation(node):
            whole = parent(node) if getattr(parent(node), "value", None) is node else node
            yield automatic(node, "A batch is a plain dict.", [replace(whole, "dict")])
