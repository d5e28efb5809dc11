import ast
from collections.abc import Iterator

from ...configs.links import imported_by
from ...engine.edits import Change, drop_import, insert_after, move_import, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.imports import imported_name
from ...index.module import Module
from ...index.project import Project, fact
from ...index.syntax import ancestors, argument, call_of, dotted, is_read, module_of, parent
from ...index.walk import local_name
from .kinds import MAKE, has_env_base, registrations, trace
from .methods import UNIT
from .old_api import is_foreign_env, make_moves
from .reach import reach
from .tables import is_kept


def gym_aliases(module: Module) -> dict[str, list[ast.alias]]:
    """By the name that they bind; not where that name may also be gymnasium's."""
    found: dict[str, list[ast.alias]] = {}
    for alias in module.imports.get("gym", ()):
        found.setdefault(local_name(alias), []).append(alias)
    for alias in module.imports.get("gymnasium", ()):
        if alias.name != "*":
            found.pop(local_name(alias), None)
    return found


def uses_of_alias(project: Project, module: Module, local: str) -> dict[ast.Name, ast.expr]:
    """Each read of the name, with the longest dotted expression that starts there."""
    names = filter(is_read, module.names.get(local, ()))
    return {name: dotted(name) for name in names if project.names.matches(name, "gym", "gym.*")}


@fact
def modules_with_gym(project: Project) -> list[Module]:
    """The files beside RLlib that import gym."""
    paths = set(project.files.importing("gym"))
    if not paths:
        return []
    core = reach(project).modules
    if outside := paths - {module.path for module in core}:
        paths -= outside - imported_by(project, core)
    modules = project.files.modules(paths)
    return sorted(filter(gym_aliases, modules), key=lambda module: module.path)


def _can_move(project: Project, use: ast.expr) -> bool:
    """Whether gymnasium does for this expression what gym did."""
    call, classes = call_of(use), reach(project).classes
    if not is_kept(project.names.qualified(use) or "gym"):
        return False
    if call is None:
        # An alias of `make` must find what the project registers.
        named = registrations(project).values() if project.names.matches(use, *MAKE) else ()
        return all(set(own) & set(classes) for own in named)
    if project.names.matches(use, *MAKE):
        return make_moves(project, call)
    if project.names.matches(use, "gym*.register"):
        return any(cls in classes for cls in registrations(project).get(call, ()))
    if project.names.matches(use, "gym.wrappers.*") and (inner := argument(call, 0, "env")):
        traced = trace(project, inner)
        own = all(cls in classes for cls in traced.classes)
        return own and all(make_moves(project, make) for make in traced.makes)
    return True


def _belongs_to_rllib(project: Project, use: ast.expr, old_makes: list[ast.expr]) -> bool:
    found, call = reach(project), call_of(use)
    if not found.held.isdisjoint(ancestors(use)):
        return False
    if found.is_foreign(use) or (call and is_foreign_env(project, call)):
        return False
    if found.holds(use) or (call and project.names.matches(use, *MAKE, "gym*.register")):
        return True
    classes = [outer for outer in ancestors(use) if isinstance(outer, ast.ClassDef)]
    if any(has_env_base(project, cls) for cls in classes):
        return False
    # Code around an environment that stays gym's compares with gym's spaces.
    if module_of(use) not in found.modules:
        return not old_makes
    scopes = [outer for outer in ancestors(use) if isinstance(outer, ast.FunctionDef)]
    return not scopes or not any(scopes[-1] in ancestors(make) for make in old_makes)


@rule(
    "RM140",
    Stage.ONE,
    before="import gym\nfrom gym import spaces",
    after="import gymnasium as gym\nfrom gymnasium import spaces",
)
def gym_import(project: Project) -> Iterator[Finding]:
    """Environments that reach RLlib, and the spaces used beside it, come from gymnasium.

    RLlib hands gymnasium's spaces to a model, so a test for one of gym's would be false without a
    word. Environments that RLlib does not use stay as they are, even in the same file.
    """
    for module in modules_with_gym(project):
        aliases = gym_aliases(module)
        uses = {local: uses_of_alias(project, module, local) for local in aliases}
        wholes = [whole for group in uses.values() for whole in group.values()]
        stuck = [whole for whole in wholes if not _can_move(project, whole)]
        old_makes = [whole for whole in stuck if project.names.matches(whole, *MAKE)]
        moving = {w for w in wholes if w not in stuck and _belongs_to_rllib(project, w, old_makes)}
        if wholes and not moving:
            continue
        changes: list[Change] = []
        spelled_out: list[ast.Name] = []
        for local, group in aliases.items():
            names = [name for name, whole in uses[local].items() if whole in moving]
            if len(names) < len(uses[local]):
                spelled_out += names
            elif names or len(moving) + len(stuck) == len(wholes):
                changes += map(_moved, group)
        for name in spelled_out:
            new = "gymnasium" + (project.names.qualified(name) or "").removeprefix("gym")
            changes.append(replace(name, new))
        first = next(iter(aliases.values()))[0]
        if spelled_out and not _has_gymnasium(module):
            homes = {parent(aliases[name.id][0]) for name in spelled_out}
            changes += (insert_after(home, "import gymnasium") for home in _outermost(homes))
        if changes:
            yield automatic(first, "RLlib uses gymnasium in place of gym.", changes, UNIT)


def _has_gymnasium(module: Module) -> bool:
    return any(parent(parent(a)) is module.tree for a in module.declarations.get("gymnasium", ()))


def _outermost(statements: set[ast.stmt]) -> list[ast.stmt]:
    """One import at the top level serves the whole file."""
    ordered = sorted(statements, key=lambda statement: statement.lineno)
    return [s for s in ordered if isinstance(parent(s), ast.Module)][:1] or ordered


def _moved(alias: ast.alias) -> Change:
    name = imported_name(alias)
    if not is_kept(name.removesuffix(".*")):
        return drop_import(alias)
    if isinstance(parent(alias), ast.Import) and not alias.asname:
        return move_import(alias, "gymnasium", "gym")
    return move_import(alias, "gymnasium" + name.removeprefix("gym"))
