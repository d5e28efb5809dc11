from collections.abc import Iterator

from ...engine.edits import drop_import
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.imports import imported_name
from ...index.project import Project
from .successors import successor
from .usage import is_guarded, is_unused, ray_imports


@rule(
    "RM103",
    Stage.ONE,
    before="import ray\nfrom ray.tune.logger import UnifiedLogger\n\nray.init()",
    after="import ray\n\nray.init()",
)
def unused_dead_import(project: Project) -> Iterator[Finding]:
    """An unused import of something that Ray no longer has is removed.

    All that it could do is raise an `ImportError`.
    """
    for alias in ray_imports(project):
        name = imported_name(alias)
        if successor(name) is None and is_unused(project, alias) and not is_guarded(alias):
            message = f"Removed the unused import of `{name}`, which Ray no longer has."
            yield automatic(alias, message, [drop_import(alias)])
