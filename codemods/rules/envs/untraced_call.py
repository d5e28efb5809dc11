import ast
from collections.abc import Iterator

from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import (
    call_of,
    is_read,
    parent,
)
from .old_api import receiver_of, unpacked_into
from .reach import reach


@rule(
    "RM144",
    Stage.ONE,
    before="obs, reward, done, info = worker.env.step(action)",
    after="obs, reward, terminated, truncated, info = worker.env.step(action)",
)
def untraced_call(project: Project) -> Iterator[Finding]:
    """Code takes four values from an environment that the tool cannot identify.

    If it is one that RLlib uses, it now returns five, and its `reset` two.
    """
    found = reach(project)
    for module in found.modules:
        for access in module.attributes.get("step", ()):
            call = call_of(access)
            if not call or len(unpacked_into(call) or ()) != 4 or found.is_foreign(call):
                continue
            traced = receiver_of(project, access)
            if traced.classes or traced.inside or traced.makes:
                continue
            if not all(_is_of_a_library(project, origin) for origin in traced.unknown):
                yield manual(
                    call,
                    "If this environment is one that RLlib uses, take five values from `step`, "
                    "and two from its `reset`. If not, silence this finding.",
                )
        for node in module.strings.get("TimeLimit.truncated", ()):
            if is_read(parent(node)) or isinstance(parent(node), ast.Call | ast.Compare):
                if found.holds(node):
                    yield manual(node, "gymnasium does not set this key. Use `truncated` instead.")


def _is_of_a_library(project: Project, origin: ast.AST) -> bool:
    """Such an environment keeps the API that it has."""
    if not isinstance(origin, ast.Call):
        return False
    name = project.names.qualified(origin.func)
    return bool(project.flow.class_of(origin) or (name and not name.startswith("ray.")))
