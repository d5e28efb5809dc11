from collections.abc import Iterator

from ...engine.edits import add_item
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from .modules import (
    modules,
    own_methods,
)


@rule(
    "RM182",
    Stage.TWO,
    before="def _forward(self, batch): ...\ndef compute_values(self, batch): ...",
    after=(
        "def _forward(self, batch, **kwargs): ...\n"
        "def compute_values(self, batch, embeddings=None): ..."
    ),
)
def missing_parameter(project: Project) -> Iterator[Finding]:
    """A module's method accepts what RLlib passes to it.

    Exploration passes the time step as `t`, and the losses pass `embeddings` to `compute_values`.
    """
    for cls in modules(project):
        explores = "_forward_exploration"
        explores = explores if project.classes.method(cls, explores) else "_forward"
        for method in own_methods(cls, explores, "compute_values"):
            names = [parameter.arg for parameter in (*method.args.args, *method.args.kwonlyargs)]
            passed = "t" if method.name == explores else "embeddings"
            if len(names) > 1 and passed not in names and not method.args.kwarg:
                text = "**kwargs" if method.name == explores else "embeddings=None"
                message = f"RLlib passes `{passed}` to `{method.name}`."
                yield automatic(method, message, [add_item(method, text)])
