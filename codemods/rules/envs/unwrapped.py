import ast
from collections.abc import Iterator

from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import is_name, parent, returns, self_parameter
from .attributes import members
from .kinds import is_wrapper
from .reach import reach, runs_using


@rule(
    "RM163",
    Stage.TWO,
    before="@property\ndef unwrapped(self):\n    return self.game",
    after="@property\ndef inner_game(self):\n    return self.game",
)
def own_unwrapped(project: Project) -> Iterator[Finding]:
    """An environment that is no `gymnasium.Wrapper` leaves `unwrapped` alone.

    The new stack builds each environment with `gymnasium.make`, which stores the spec on
    `unwrapped` and fails with a bare `AssertionError` if that is another object.
    """
    defined = (
        p for p in project.files.holding("unwrapped") if "def unwrapped" in project.files.text(p)
    )
    for cls in reach(project).given if any(defined) else ():
        method = project.classes.method(cls, "unwrapped")
        if not method or is_wrapper(project, cls) or "spec" in members(project, cls):
            continue
        own = getattr(self_parameter(method), "arg", None)
        if all(is_name(statement.value, own) for statement in returns(method)):
            continue
        owner: ast.ClassDef = parent(method)
        message = (
            f"The new stack needs `{owner.name}.unwrapped` to be the environment itself. Rename "
            "this property, along with the code that reads it."
        )
        anchors = [run.anchor for run in runs_using(project, cls) if not run.on_new_stack]
        yield from (manual(method, message, [anchor]) for anchor in anchors)
