import ast
from collections.abc import Iterator

from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import module_of, returns
from .kinds import has_other_base
from .old_api import old_classes, own_method
from .reach import reach


@rule(
    "RM150",
    Stage.ONE,
    before='register_env("maze", lambda config: load(config["name"]))',
    after='register_env("maze", lambda config: Maze(config))',
)
def environment_left(project: Project) -> Iterator[Finding]:
    """An environment may need gymnasium's API, but cannot be converted safely.

    It is chosen at run time, is used by another training library too, or takes its methods from
    another package. It fails on both stacks alike, so it holds no unit back.
    """
    found = reach(project)
    for cls in found.shared:
        if _is_old(project, cls):
            yield manual(
                cls,
                f"Another training library uses `{cls.name}` too, so it is left as it is. RLlib "
                "needs gymnasium's `reset`, `step` and spaces: port it for both, or wrap it.",
            )
    for cls in dict.fromkeys(found.games):
        if _is_old(project, cls) and cls not in found.shared:
            yield manual(
                cls,
                f"`{cls.name}` wraps a PettingZoo game, so it is left as it is. Make it one of "
                "PettingZoo's wrappers, and pass `truncations` on.",
            )
    others = [
        c for c in found.classes if c not in old_classes(project) and has_other_base(project, c)
    ]
    for cls in [*others, *project.classes.descendants(*petting_zoo_games(project))]:
        if _returns_four(cls):
            yield manual(
                cls,
                f"`{cls.name}` has the old `reset` and `step` of another package's base class. "
                "Upgrade that package, and return what its new version asks for.",
            )
    candidates = project.mentioning("gym") if found.untraced else []
    classes = (cls for module in candidates for cls in module.nodes(ast.ClassDef))
    left = [c for c in classes if c not in found.code and project.classes.inherits(c, "gym.*Env")]
    for creator in found.untraced if left else ():
        yield manual(
            creator,
            "The code does not show which environment this builds, so gym environments such as "
            f"`{left[0].name}` are left as they are. Name their classes here, and run again.",
        )


def petting_zoo_games(project: Project) -> list[ast.ClassDef]:
    code = reach(project).code if _may_define_a_game(project) else ()
    classes = (node for node in code if isinstance(node, ast.ClassDef))
    found = (cls for cls in classes if project.classes.inherits(cls, "pettingzoo.*"))
    return sorted(found, key=lambda cls: (cls.name, cls.lineno))


def _may_define_a_game(project: Project) -> bool:
    """A filter. Most projects only import games, and need not work out `reach` in stage two."""
    files = project.files
    paths = sorted(files.importing("pettingzoo"))
    for module in (module for path in paths for module in files.modules([path])):
        classes, aliases = module.nodes(ast.ClassDef), module.imports.get("pettingzoo", ())
        readers = (node for alias in aliases for node in project.names.references(alias))
        if any(project.classes.inherits(cls, "pettingzoo.*") for cls in classes) or any(
            module_of(node) is not module for node in readers
        ):
            return True
    return files.skips_nothing


def _is_old(project: Project, cls: ast.ClassDef) -> bool:
    return _returns_four(cls) or any(project.names.matches(base, "gym.*") for base in cls.bases)


def _returns_four(cls: ast.ClassDef) -> bool:
    step = own_method(cls, "step")
    return any(len(getattr(r.value, "elts", ())) == 4 for r in (returns(step) if step else ()))
