import ast
from collections.abc import Hashable, Iterator

from ...configs.model_uses import model_uses
from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import last_name, parent
from ...models.family import families, family_by_class
from ...models.vocabulary import OLD_BASES


@rule(
    "RM214",
    Stage.TWO,
    before='Net = type("Net", (Masking, Base), {})',
    after="class Net(Masking, Base): ...",
)
def unfollowed_class(project: Project) -> Iterator[Finding]:
    """A model class gets its base only when the code runs.

    It would not be converted with that base, and its `forward` would never be called again. A
    factory converts if it is always given the same class of the project.
    """
    known = family_by_class(project)
    bases: list[tuple[ast.AST, list[Hashable]]] = [
        *((cls, [*family.models[:1]]) for family in families(project) for cls in family.models),
        *((node, []) for node in project.references(*(base.pattern for base in OLD_BASES))),
    ]
    message = (
        "The bases of this model class are chosen at run time. Write a `class` that names them."
    )
    for base, unit in bases:
        for derived in filter(None, map(_derived_from, project.flow.uses(base))):
            if derived not in known:
                naming = (
                    use.anchor
                    for use in model_uses(project)
                    if derived in use.classes or _may_hold(project, use.where, derived)
                )
                yield manual(derived, message, [derived, *unit, *naming], gap=derived)


def _derived_from(base: ast.AST) -> ast.AST | None:
    """The class statement, or the call of `type`, that has this among its bases."""
    outer = parent(base)
    if isinstance(outer, ast.ClassDef):
        return outer if base in outer.bases else None
    call = parent(outer) if isinstance(outer, ast.Tuple) else None
    is_maker = isinstance(call, ast.Call) and last_name(call) in ("type", "new_class")
    return call if is_maker else None


def _may_hold(project: Project, where: object, made: ast.AST) -> bool:
    return isinstance(where, ast.AST) and made in project.flow.origins(where)
