import ast
from collections.abc import Iterator

from ...engine.edits import Change, Edit, code_between, rename
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import call_of, enclosing, is_read, parent
from .methods import UNIT
from .reach import reach
from .tables import RANDOM_METHODS


@rule(
    "RM147",
    Stage.ONE,
    before="self.np_random.randint(4)",
    after="self.np_random.integers(4)",
)
def random_generator(project: Project) -> Iterator[Finding]:
    """An environment's `np_random` is a NumPy `Generator`, whose methods have other names.

    The distributions are the same, but a given seed draws other numbers.
    """
    found = reach(project)
    for module in found.modules if project.files.importing("gym") else ():
        for old, (new, takes_sizes) in RANDOM_METHODS.items():
            for access in module.attributes.get(old, ()):
                call = call_of(access)
                if call and _is_gyms_generator(project, access.value):
                    changes: list[Change] = [rename(access, new)]
                    if takes_sizes and (len(call.args) > 1 or "*" in module.source(call)):
                        start, end = module.start(call.args[0]), module.end(call.args[-1])
                        comma = "," if len(call.args) == 1 else ""
                        changes.append(Edit(start, end, f"({code_between(start, end)}{comma})"))
                    yield automatic(access, f"A `Generator` calls this `{new}`.", changes, UNIT)


def _is_gyms_generator(project: Project, node: ast.expr) -> bool:
    def is_one(origin: ast.AST) -> bool:
        found = reach(project)
        if isinstance(origin, ast.Attribute) and is_read(origin):
            cls = enclosing(origin, ast.ClassDef)
            is_gyms = cls in found.classes and cls and project.classes.inherits(cls, "gym.*")
            return origin.attr == "np_random" and bool(is_gyms)
        statement = parent(parent(origin))
        call = getattr(statement, "value", None) if isinstance(statement, ast.Assign) else None
        return (
            isinstance(call, ast.Call)
            and project.names.matches(call.func, "gym.utils.seeding.np_random")
            and found.holds(call)
        )

    origins = [o for o in project.flow.origins(node) if not isinstance(o, ast.Constant)]
    return bool(origins) and all(map(is_one, origins))
