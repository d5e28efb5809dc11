"""Which environments reach RLlib, and which files depend on them."""

import ast
from dataclasses import dataclass, field

from ...configs.runs import Run, runs, runs_near
from ...engine.units import Units
from ...index.imports import imported_name
from ...index.module import Module
from ...index.project import Project, fact
from ...index.syntax import (
    ancestors,
    argument,
    call_of,
    module_of,
    parent,
)
from ..results.owners import is_generated
from .code import calls_in, code_of
from .kinds import (
    MAKE,
    MULTI_AGENT,
    Traced,
    has_env_base,
    is_env,
    is_gyms_own,
    is_wrapper,
    registered_as,
    registrations,
    trace,
)
from .tables import OTHER_TRAINERS


@dataclass
class Reach:
    classes: list[ast.ClassDef] = field(default_factory=list)
    """Environments and wrappers that must speak gymnasium's API, with their families."""
    given: list[ast.ClassDef] = field(default_factory=list)
    """Those that RLlib can be handed directly."""
    shared: list[ast.ClassDef] = field(default_factory=list)
    """Those that another training library uses too. They are in neither list above."""
    games: list[ast.ClassDef] = field(default_factory=list)
    """gym wrappers that pass on a PettingZoo game, whose API is another."""
    held: set[ast.ClassDef] = field(default_factory=set)
    """Those, and the wrappers around them or around an environment of another package."""
    families: list[list[ast.ClassDef]] = field(default_factory=list)
    stacks: list[Traced] = field(default_factory=list)
    """Each wrapped environment, with its wrappers."""
    code: set[ast.AST] = field(default_factory=set)
    """The definitions and expressions that building and stepping these environments runs."""
    foreign: set[ast.AST] = field(default_factory=set)
    """The same for other training libraries."""
    untraced: list[ast.expr] = field(default_factory=list)
    """What RLlib is given as an environment, where the code does not show what that builds."""
    modules: list[Module] = field(default_factory=list)
    """The files that use RLlib, or hold or use one of the environments."""

    def holds(self, node: ast.AST) -> bool:
        return node in self.code or not self.code.isdisjoint(ancestors(node))

    def is_foreign(self, node: ast.AST) -> bool:
        return node in self.foreign or not self.foreign.isdisjoint(ancestors(node))


@fact
def creators(project: Project) -> list[ast.expr]:
    calls = project.calls_to("ray.tune*.register_env")
    registered = (argument(call, 1, "env_creator") for call in calls if not is_generated(call))
    configured = (value for run in runs(project) for value in run.setting("env"))
    return list(dict.fromkeys(filter(None, (*registered, *configured))))


@fact
def _traces(project: Project) -> dict[ast.expr, Traced]:
    return {creator: trace(project, creator, creator=True) for creator in creators(project)}


@fact
def _lookups(project: Project) -> dict[ast.expr, list[ast.ClassDef]]:
    """A creator that cannot be followed can give any environment that its code names."""
    found = {}
    for creator, traced in _traces(project).items():
        if not traced.classes and _is_lookup(project, creator, traced):
            named = (n for n in code_of(project, [creator]) if isinstance(n, ast.ClassDef))
            found[creator] = [cls for cls in named if has_env_base(project, cls)]
    return found


@fact
def handed_over(project: Project) -> list[ast.ClassDef]:
    """The classes that RLlib may be given. Far cheaper than `reach`, which narrows them down."""
    found = [cls for cls in project.subclasses_of(MULTI_AGENT) if is_env(project, cls)]
    for creator, traced in _traces(project).items():
        found += traced.classes or _lookups(project).get(creator, ())
    return list(dict.fromkeys(found))


@fact
def reach(project: Project) -> Reach:
    found = Reach(untraced=[creator for creator, named in _lookups(project).items() if not named])
    roots = list(handed_over(project))
    code = code_of(project, [*creators(project), *roots])
    calls = dict.fromkeys(call for part in code for call in calls_in(project, part))
    around = _wrapping_calls(project, project.classes.descendants(*roots))
    for call in {**calls, **around}:
        if _may_wrap(project, call) and (traced := trace(project, call)).wrapped:
            roots += traced.classes
            found.stacks.append(traced)
            if _is_game(project, call, traced):
                found.games += traced.classes
    found.stacks += (traced for traced in _traces(project).values() if traced.wrapped)
    found.foreign = _foreign_code(project)
    families = _families(project, roots)
    found.shared = [cls for f in families if not found.foreign.isdisjoint(f) for cls in f]
    held = _held_with(project, found, families)
    found.families = [family for family in families if held.isdisjoint(family)]
    found.classes = [cls for family in found.families for cls in family]
    found.given = [cls for cls in handed_over(project) if cls in found.classes]
    found.code = {*code, *code_of(project, found.classes)}.difference(held)
    found.held = held
    found.modules = _dependent_modules(project, found)
    return found


def _is_game(project: Project, call: ast.Call, traced: Traced) -> bool:
    for origin in traced.unknown:
        cls = project.flow.class_of(origin)
        if cls and project.classes.inherits(cls, "pettingzoo.*"):
            return True
        if project.names.matches(getattr(origin, "func", origin), "pettingzoo.*", "supersuit.*"):
            return True
    takers = (getattr(parent(use), "func", use) for use in project.flow.uses(call))
    return any(project.names.matches(taker, "ray.rllib.*PettingZooEnv") for taker in takers)


def _held_with(
    project: Project, found: Reach, families: list[list[ast.ClassDef]]
) -> set[ast.ClassDef]:
    """A wrapper keeps the API of what it wraps, and so does all else that it wraps."""
    together = Units()
    for family in families:
        together.join(family)
    held = [*found.shared, *found.games]
    for stack in found.stacks:
        together.join(stack.classes)
        if any(is_gyms_own(project, make) for make in stack.makes):
            held += stack.classes
    roots = set(map(together.find, held))
    return {cls for family in families for cls in family if together.find(cls) in roots}


def _is_lookup(project: Project, creator: ast.expr, traced: Traced) -> bool:
    """Whether a function builds something that is neither the project's own nor a library's."""
    if not project.names.matches(getattr(parent(creator), "func", creator), "*.register_env"):
        return False
    for origin in traced.unknown:
        callees = project.flow.origins(origin.func if isinstance(origin, ast.Call) else origin)
        if not all(isinstance(c, ast.ClassDef) or project.names.qualified(c) for c in callees):
            return True
    return False


def _may_wrap(project: Project, call: ast.Call) -> bool:
    if project.names.matches(call.func, *MAKE, "gym*.wrappers.*"):
        return True
    targets = project.names.resolve(call.func)
    return any(isinstance(cls, ast.ClassDef) and is_wrapper(project, cls) for cls in targets)


def _families(project: Project, roots: list[ast.ClassDef]) -> list[list[ast.ClassDef]]:
    """A class changes together with every class with which it shares an inherited method."""
    found: list[list[ast.ClassDef]] = []
    seen: set[ast.ClassDef] = set()
    for root in roots:
        if root in seen:
            continue
        found.append(family := [root])
        seen.add(root)
        for cls in family:
            above = [c for c in project.classes.own_mro(cls) if _shapes_the_api(project, c)]
            for relative in (*above, *project.classes.children(cls)):
                if relative not in seen and not project.classes.inherits(relative, "pettingzoo.*"):
                    seen.add(relative)
                    family.append(relative)
    return found


def _shapes_the_api(project: Project, cls: ast.ClassDef) -> bool:
    methods = (project.classes.method(cls, name) for name in ("reset", "step"))
    return has_env_base(project, cls) or any(methods)


@fact
def _foreign_code(project: Project) -> set[ast.AST]:
    is_imported = project.files.importing(*OTHER_TRAINERS)
    return set(code_of(project, _foreign_arguments(project) if is_imported else ()))


def shares_a_class(project: Project) -> bool:
    """Whether another training library is given one of the project's environments."""
    return ast.ClassDef in map(type, _foreign_code(project))


def _foreign_arguments(project: Project) -> list[ast.AST]:
    """What is passed to Stable-Baselines and its like, and the classes that it can hold."""
    found: list[ast.AST] = []
    patterns = [f"{package}.*" for package in OTHER_TRAINERS]
    for module in project.mentioning(*OTHER_TRAINERS):
        for call in module.nodes(ast.Call):
            if project.names.matches(call.func, *patterns):
                for given in (*call.args, *(keyword.value for keyword in call.keywords)):
                    found += (given, *trace(project, given, creator=True).classes)
    return found


def _dependent_modules(project: Project, found: Reach) -> list[Module]:
    modules = [
        module
        for module in project.ray_modules
        if any(
            imported_name(alias).startswith("ray.rllib") for alias in module.imports.get("ray", ())
        )
    ]
    modules += map(module_of, [*creators(project), *found.code])
    modules += (module for run in runs(project) for module in run.modules)
    modules += map(module_of, _registered(project, found.classes))
    held = (use for node in _built(project, found.classes) for use in project.flow.uses(node))
    modules += map(module_of, held)
    return sorted(set(modules), key=lambda module: module.path)


def _registered(project: Project, classes: list[ast.ClassDef]) -> list[ast.Call]:
    return [call for call, named in registrations(project).items() if set(named) & set(classes)]


def _built(project: Project, classes: list[ast.ClassDef]) -> list[ast.AST]:
    """Every mention of these classes, and every call that builds one."""
    built: list[ast.AST] = []
    for use in (use for cls in classes for use in project.flow.uses(cls)):
        built += filter(None, [use, call_of(use)])
    for module in project.mentioning("make") if _registered(project, classes) else ():
        spelled = (*module.attributes.get("make", ()), *module.names.get("make", ()))
        for call in filter(None, map(call_of, spelled)):
            if project.names.matches(call.func, *MAKE):
                if set(registered_as(project, argument(call, 0, "id"))) & set(classes):
                    built.append(call)
    return built


def _wrapping_calls(project: Project, classes: list[ast.ClassDef]) -> dict[ast.Call, None]:
    """Where any code, such as an evaluation script, puts wrappers around these environments."""
    found: dict[ast.Call, None] = {}
    queue = [node for node in _built(project, classes) if isinstance(node, ast.Call)]
    seen: set[ast.AST] = set()
    for call in queue:
        for use in project.flow.uses(call):
            if use not in seen:
                seen.add(use)
                taker = parent(parent(use)) if isinstance(parent(use), ast.keyword) else parent(use)
                if isinstance(taker, ast.Call) and taker not in found and _may_wrap(project, taker):
                    found[taker] = None
                    queue.append(taker)
    return found


@fact
def _runs_by_env(project: Project) -> dict[ast.ClassDef, dict[Run, None]]:
    found: dict[ast.ClassDef, dict[Run, None]] = {}
    for run in runs(project):
        for value in run.setting("env"):
            for cls in _traces(project)[value].classes:
                found.setdefault(cls, {})[run] = None
    return found


def runs_using(project: Project, cls: ast.ClassDef) -> list[Run]:
    """The runs that name the class as their env, or else stand beside its registration."""
    found, traces = dict(_runs_by_env(project).get(cls, {})), _traces(project)
    for creator, traced in traces.items() if not found else ():
        if cls in traced.classes:
            near = runs_near(project, creator)
            known = (run for run in near if any(traces[v].classes for v in run.setting("env")))
            found.update(dict.fromkeys(sorted(set(near) - set(known), key=near.index)))
    return list(found)
