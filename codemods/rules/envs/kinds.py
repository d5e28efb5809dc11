"""Tells environments, wrappers and registrations from other code, and traces an env back."""

import ast
from dataclasses import dataclass, field

from ...configs.environments import adapted_by, registered_creators
from ...index.flow import UNKNOWN
from ...index.lineage import lineage
from ...index.names import fits
from ...index.project import Project, fact, remembered
from ...index.scopes import definitions
from ...index.syntax import (
    all_nodes,
    argument,
    call_of,
    is_name,
    is_read,
    last_name,
    module_of,
    parent,
    returns,
    text_of,
    within,
)
from ..results.owners import is_generated
from .tables import KEPT_IDS, WRAPPER_BASES

MULTI_AGENT = "ray.rllib*.MultiAgentEnv"
PACKAGES = ("gym", "gymnasium")
_ENV_PACKAGES = (*PACKAGES, "pettingzoo", "ray")
_WRAPPERS = (
    *(
        f"{p}{module}.{name}"
        for p in PACKAGES
        for module in ("", ".core")
        for name in WRAPPER_BASES
    ),
    *(f"{package}.wrappers.*" for package in PACKAGES),
)
ENV_BASES = tuple(f"{package}{module}.Env" for package in PACKAGES for module in ("", ".core"))
BUILT_IN = tuple(f"{package}.envs.*Env" for package in PACKAGES)
MAKE = tuple(f"{package}{module}.make" for package in PACKAGES for module in ("", ".envs"))
_INNER = ("env", "unwrapped")
_PASSIVE_BASES = ("object", "abc.ABC", "typing.Generic", "*.EzPickle")


@remembered
def is_wrapper(project: Project, cls: ast.ClassDef) -> bool:
    return project.classes.inherits(cls, *_WRAPPERS)


@remembered
def is_multi_agent(project: Project, cls: ast.ClassDef) -> bool:
    if project.classes.inherits(cls, MULTI_AGENT):
        return True
    step = project.classes.method(cls, "step")
    return step is not None and says_all(step) and not has_env_base(project, cls)


def says_all(method: ast.FunctionDef) -> bool:
    return any(within(node, method) for node in module_of(method).strings.get("__all__", ()))


@remembered
def has_env_base(project: Project, cls: ast.ClassDef) -> bool:
    return project.classes.inherits(cls, *ENV_BASES, *_WRAPPERS, *BUILT_IN, MULTI_AGENT)


@remembered
def has_other_base(project: Project, cls: ast.ClassDef) -> bool:
    """Whether it inherits from a library that may bring a `reset` and `step` of its own."""
    known = (*ENV_BASES, *_WRAPPERS, *BUILT_IN, MULTI_AGENT, *_PASSIVE_BASES)
    bases = (base for base in project.classes.mro(cls) if isinstance(base, str))
    return not all(fits(base, known) for base in bases)


@remembered
def is_env(project: Project, cls: ast.ClassDef) -> bool:
    """By its base, or by having both methods. PettingZoo's environments have their own API."""
    if project.classes.inherits(cls, "pettingzoo.*"):
        return project.classes.inherits(cls, MULTI_AGENT)
    if project.classes.inherits(cls, "ray.rllib.*VectorEnv", "ray.rllib.*BaseEnv", "gym*VectorEnv"):
        return False
    has_methods = all(project.classes.method(cls, name) for name in ("reset", "step"))
    return has_env_base(project, cls) or has_methods


def is_other_class(project: Project, alias: ast.alias) -> bool:
    """A filter: whether the text shows that this imports a class which is no environment."""
    files = project.files
    found = None if files.skips_nothing else lineage(files, module_of(alias).path, alias.name)
    if not found or not found.paths or not found.libraries.isdisjoint(_ENV_PACKAGES):
        return False
    return any(found.paths.isdisjoint(_holders(project, name)) for name in ("reset", "step"))


@remembered
def _holders(project: Project, word: str) -> set[str]:
    return project.files.holding(word)


def _named(project: Project, path: str, near: ast.AST) -> list[ast.AST]:
    """What `package.module:name` or `package.module.name` stands for."""
    module, _, name = path.replace(":", ".").rpartition(".")
    found = project.imports.find(module, "") if module else None
    found = found or (project.imports.find(module, module_of(near).path) if module else None)
    members = project.names.member(found.module, name) if found else []
    return [target for member in members for target in project.names.resolve(member)]


@fact
def registrations(project: Project) -> dict[ast.Call, list[ast.ClassDef]]:
    """Calls of gym's `register`, with the project's classes that they name."""
    found = {}
    paths = project.files.candidates("entry_point") & project.files.candidates(*PACKAGES)
    for module in project.files.modules(paths):
        for keyword in module.keywords.get("entry_point", ()):
            call = parent(keyword)
            if isinstance(call, ast.Call) and project.names.matches(call.func, "gym*.register"):
                classes = found[call] = list[ast.ClassDef]()
                for origin in project.flow.origins(keyword.value):
                    classes += _built_by(project, origin, call)
    return found


def _built_by(project: Project, entry_point: ast.AST, call: ast.Call) -> list[ast.ClassDef]:
    targets = _named(project, text_of(entry_point) or "", call) or [entry_point]
    for function in [t for t in targets if isinstance(t, ast.FunctionDef | ast.Lambda)]:
        calls = (node for node in all_nodes(function) if isinstance(node, ast.Call))
        targets += filter(None, map(project.flow.class_of, calls))
    return [cls for cls in targets if isinstance(cls, ast.ClassDef) and is_env(project, cls)]


@remembered
def registered_as(project: Project, name: ast.AST | None) -> list[ast.ClassDef]:
    """The project's classes that `gym.make` can build from this id."""
    if name is None or is_generated(name):
        return []  # The generated helpers only pass on the ids that configs give them.
    wanted = project.flow.constant(name)
    wanted = wanted.rpartition(":")[2] if isinstance(wanted, str) else UNKNOWN
    ids = {c: project.flow.constant(argument(c, 0, "id")) for c in registrations(project)}
    calls = [call for call, given in ids.items() if wanted in (given, UNKNOWN)]
    if not calls and not KEPT_IDS.fullmatch(str(wanted)):
        calls = [call for call, given in ids.items() if given is UNKNOWN]
    return [cls for call in calls for cls in registrations(project)[call]]


def is_gyms_own(project: Project, make: ast.Call) -> bool:
    """Whether `gym.make` is given an id that gymnasium may not know."""
    name = argument(make, 0, "id")
    if not project.names.matches(make.func, "gym.*") or registered_as(project, name):
        return False
    return not all(KEPT_IDS.fullmatch(str(value)) for value in project.flow.constants(name))


@dataclass
class Traced:
    """What an expression can hold."""

    classes: list[ast.ClassDef] = field(default_factory=list)
    """The project's environments and wrappers, at any depth."""
    makes: list[ast.Call] = field(default_factory=list)
    inside: list[ast.ClassDef] = field(default_factory=list)
    """Wrappers whose `self.env` it is."""
    wrapped: bool = False
    bare: bool = False
    """It is reached through `unwrapped`."""
    is_self: bool = False
    """It can also be an instance of a subclass."""
    unknown: list[ast.AST] = field(default_factory=list)


def trace(project: Project, node: ast.AST, creator: bool = False) -> Traced:
    """With `creator`, the node is what RLlib takes as `env`: a name, a class or a function."""
    is_plain = type(node) is ast.Name or getattr(node, "attr", "env") not in _INNER
    sources = project.flow.sources(node) if is_plain else None
    return _trace(project, (tuple(sources or [node]), creator))


@remembered
def _trace(project: Project, question: tuple[tuple[ast.AST, ...], bool]) -> Traced:
    """All reads of one variable share an answer."""
    starts, creator = question
    found, flow = Traced(), project.flow
    settled: set[ast.AST] = set()

    def through(step: ast.AST) -> list[ast.AST] | None:
        if type(step) is ast.Name and flow.sources(step):
            return None
        steps = _environment(project, step, found)
        if steps is None and creator:
            steps = _created(project, step, found)
        if steps is not None:
            settled.add(step)
        elif not flow.sources(step):
            return _elements(project, step)
        return steps

    origins = flow.origins_of_all(starts, through)
    found.unknown = [o for o in origins if o not in settled and not isinstance(o, ast.Constant)]
    return found


def _environment(project: Project, node: ast.AST, found: Traced) -> list[ast.AST] | None:
    flow = project.flow
    if isinstance(node, ast.Attribute) and node.attr in _INNER and is_read(node):
        owner = flow.origins(node.value)[0]
        cls = flow.class_of(owner) if isinstance(owner, ast.arg) else None
        if cls and is_wrapper(project, cls):
            found.inside.append(cls)
            found.wrapped |= node.attr == "env"
            return []
        if node.attr == "unwrapped":
            found.bare = True
            return [node.value]
    if isinstance(node, ast.arg) and (cls := flow.class_of(node)) and is_env(project, cls):
        found.classes.append(cls)
        found.is_self = True
        return []
    if not isinstance(node, ast.Call):
        return None
    library = project.names.qualified(node.func)
    if library and fits(library, MAKE):
        found.makes.append(node)
        found.classes += registered_as(project, argument(node, 0, "id"))
        found.wrapped = True
        return []
    inner: list[ast.AST] = [given] if (given := argument(node, 0, "env")) else []
    if library and fits(library, _WRAPPERS):
        found.wrapped = True
        return inner
    if last_name(node) in ("deepcopy", "with_agent_groups") and not flow.callees(node):
        return inner if last_name(node) == "deepcopy" else [getattr(node.func, "value", node)]
    if library:
        return None
    classes = [o for o in flow.origins(node.func) if isinstance(o, ast.ClassDef)]
    classes = [cls for cls in classes if is_env(project, cls)]
    found.classes += classes
    if any(is_wrapper(project, cls) for cls in classes):
        found.wrapped = True
        return [*inner, *(n for cls in classes for n in _wrapped_in_constructor(project, cls))]
    return [] if classes else None


@remembered
def _wrapped_in_constructor(project: Project, cls: ast.ClassDef) -> list[ast.AST]:
    """What a wrapper that builds its own env hands to its base class."""
    found: list[ast.AST] = []
    attributes = module_of(cls).attributes
    for node in attributes.get("__init__", ()):
        if (call := call_of(node)) and within(node, cls):
            position = 0 if isinstance(node.value, ast.Call) else 1
            found += filter(None, [argument(call, position, "env")])
    found += (n for n in attributes.get("env", ()) if not is_read(n) and within(n, cls))
    # What a caller passes in is traced at that call.
    return [node for node in found if not _is_passed_in(node)]


def _is_passed_in(node: ast.AST) -> bool:
    value = node if is_read(node) else getattr(parent(node), "value", None)
    binders = definitions(value) if isinstance(value, ast.Name) else []
    return bool(binders) and all(isinstance(binder, ast.arg) for binder in binders)


def _created(project: Project, node: ast.AST, found: Traced) -> list[ast.AST] | None:
    match node:
        case ast.Lambda():
            return [node.body]
        case ast.FunctionDef():
            return [statement.value for statement in returns(node) if statement.value]
        case ast.ClassDef() if is_env(project, node):
            found.classes.append(node)
            return _wrapped_in_constructor(project, node) if is_wrapper(project, node) else []
        case ast.Constant(value=str(name)):
            found.classes += registered_as(project, node)
            return [*registered_creators(project, name), *_named(project, name, node)]
        case ast.Call(args=[first, *_]) if last_name(node) in ("partial", "make_multi_agent"):
            return [first]
        case ast.Call() if inner := adapted_by(node):
            return [inner]
    return None


def _elements(project: Project, node: ast.AST) -> list[ast.AST] | None:
    """Looks into lists and dicts of environments, where the exact element does not matter."""
    outer = parent(node)
    match node:
        case ast.Subscript():
            return [node.value]
        case ast.ListComp() | ast.GeneratorExp():
            return [node.elt]
        case ast.DictComp():
            return [node.value]
        case ast.List() | ast.Dict() if not isinstance(getattr(node, "ctx", None), ast.Store):
            held = list[ast.AST](node.elts if isinstance(node, ast.List) else node.values)
            for taker in map(parent, project.flow.uses(node)):
                if getattr(taker, "attr", None) == "append" and (call := call_of(taker)):
                    held += call.args
                elif isinstance(taker, ast.Subscript) and not is_read(taker):
                    held.append(getattr(parent(taker), "value", taker))
            return held
        case ast.Call(func=ast.Attribute(attr="values" | "items", value=owner)):
            return [owner]
        case ast.Call(func=ast.Name(id="enumerate" | "list"), args=[given]):
            return [given]
        case ast.Name(ctx=ast.Store()):
            position = outer.elts.index(node) if isinstance(outer, ast.Tuple) else None
            loop = outer if position is None else parent(outer)
            if isinstance(loop, ast.For | ast.comprehension):
                zipped = isinstance(loop.iter, ast.Call) and is_name(loop.iter.func, "zip")
                if zipped and position is not None:
                    return list(getattr(loop.iter, "args", [])[position : position + 1])
                return [loop.iter] if position in (None, 1) else None
    return None
