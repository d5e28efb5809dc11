import ast
from collections.abc import Iterator

from ...engine.edits import rename
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.scopes import fresh_name
from ...index.syntax import is_name, last_name, parent, returns, self_parameter, within
from ..results.owners import is_generated
from .attributes import members
from .kinds import is_wrapper, trace
from .reach import handed_over, reach, runs_using

_NAME = "unwrapped"


@rule(
    "RM163",
    Stage.TWO,
    before="@property\ndef unwrapped(self):\n    return self.game",
    after="@property\ndef inner_env(self):\n    return self.game",
)
def own_unwrapped(project: Project) -> Iterator[Finding]:
    """An environment that is no `gymnasium.Wrapper` gives its own `unwrapped` another name.

    The new stack builds each environment with `gymnasium.make`, which stores the spec on
    `unwrapped` and fails with a bare `AssertionError` if that is another object. Where the code
    does not show all that read the property, the runs wait for you.
    """
    defined = (p for p in project.files.holding(_NAME) if f"def {_NAME}" in project.files.text(p))
    users: dict[ast.FunctionDef, list[ast.ClassDef]] = {}
    for cls in handed_over(project) if any(defined) else ():
        method = project.classes.method(cls, _NAME)
        if method and not is_wrapper(project, cls) and "spec" not in members(project, cls):
            own = getattr(self_parameter(method), "arg", None)
            is_other = not all(is_name(statement.value, own) for statement in returns(method))
            if is_other and cls in reach(project).given:
                users.setdefault(method, []).append(cls)
    for method, classes in users.items():
        runs = (run for cls in classes for run in runs_using(project, cls))
        unit = [run.anchor for run in runs if not run.on_new_stack and not run.is_obsolete]
        owner: ast.ClassDef = parent(method)
        message = f"The new stack needs `{owner.name}.{_NAME}` to be the environment itself."
        readers = _readers(project, method) if unit else None
        if readers is None:
            message += " Rename this property, along with the code that reads it."
            yield from (manual(method, message, [anchor]) for anchor in unit)
            continue
        family = project.classes.descendants(owner)
        name = fresh_name("inner_env", {name for cls in family for name in members(project, cls)})
        for node in method, *readers:
            yield automatic(node, f"{message} This is now `{name}`.", [rename(node, name)], unit)


def _readers(project: Project, method: ast.FunctionDef) -> list[ast.Attribute] | None:
    """None if there may be others: wrappers, overrides, or code whose env cannot be traced."""
    family = set(project.classes.descendants(parent(method)))
    if (
        [last_name(node) for node in method.decorator_list] != ["property"]
        or any(project.classes.member(cls, _NAME) != [method] for cls in family)
        or any(family.intersection(stack.classes) for stack in reach(project).stacks)
        or any(project.strings(_NAME))
    ):
        return None
    found = []
    for access in project.attributes(_NAME):
        is_held = within(access, parent(method)) and isinstance(access.value, ast.Attribute)
        if is_held or is_generated(access):
            continue
        traced = trace(project, access.value)
        classes = [*traced.classes, *map(project.flow.class_of, traced.unknown)]
        if classes and family.issuperset(classes) and not traced.wrapped:
            found.append(access)
        elif None in classes or family.intersection(classes):
            return None
    return found
