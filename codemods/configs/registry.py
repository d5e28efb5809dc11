"""Resolves `custom_model` through `ModelCatalog`'s registrations."""

import ast
from dataclasses import dataclass, field

from ..index.module import Module
from ..index.project import Project, fact
from ..index.syntax import argument, call_of, last_name, module_of, parent, text_of
from .launches import launches
from .links import is_linked
from .tracing import tracer

_OLD_BASES = ("ray.rllib.*Model*", "ray.rllib.*Network", "ray.rllib.*Net", "ray.rllib.*Wrapper")
_NO_MODELS = ("ray.rllib.core.*", "ray.rllib.env.*", "ray.rllib.utils.*", "ray.rllib.*Policy*")
_NO_MODELS += ("ray.rllib.*action_dist.*",)


@dataclass(eq=False)
class Classes:
    """What an expression can stand for."""

    own: list[ast.ClassDef] = field(default_factory=list)
    foreign: list[ast.AST] = field(default_factory=list)
    """Classes of libraries."""
    guessed: bool = False
    """The code picks at run time, so `own` holds all that could fit."""


@dataclass(eq=False)
class Registration:
    call: ast.Call
    given: ast.expr | None
    names: list[str] | None
    """None if only the running code tells."""
    classes: Classes


@dataclass(eq=False)
class Choice(Classes):
    """What a value of `custom_model` can name."""

    registrations: list[Registration] = field(default_factory=list)
    direct: bool = True
    """The value is the class itself."""
    by_dotted_path: bool = False
    may_be_none: bool = False
    searched: bool = False
    unknown: list[ast.AST] = field(default_factory=list)
    """Names that nothing registers."""


def is_tensorflow(project: Project, cls: ast.ClassDef) -> bool:
    return project.classes.inherits(cls, "ray.rllib.*.tf.*", "ray.rllib.*TF*", "ray.rllib.*.Model")


def _candidates(project: Project) -> list[ast.ClassDef]:
    found = project.subclasses_of(*_OLD_BASES)
    return [cls for cls in found if not project.classes.inherits(cls, *_NO_MODELS)]


def _add_class(project: Project, found: Classes, origin: ast.AST) -> None:
    if isinstance(origin, ast.ClassDef):
        found.own.append(origin)
    elif project.names.qualified(origin):
        found.foreign.append(origin)
    elif not isinstance(origin, ast.Constant):
        candidates = _candidates(project)
        named = [cls for cls in candidates if cls.name == last_name(origin)]
        found.own += named or [cls for cls in candidates if not is_tensorflow(project, cls)]
        found.guessed = True


def _names(project: Project, node: ast.AST) -> list[str | None]:
    """The strings that a value can be, also as `Model.__name__`."""
    found: list[str | None] = []
    for origin in tracer(project).values(node):
        if isinstance(origin, ast.Attribute) and origin.attr == "__name__":
            owners = project.flow.origins(origin.value)
            found += (o.name if isinstance(o, ast.ClassDef) else None for o in owners)
        else:
            found.append(text_of(origin))
    return found


@fact
def registrations(project: Project) -> list[Registration]:
    references = project.references("ray.rllib.*ModelCatalog.register_custom_model")
    uses = (use for reference in references for use in project.flow.uses(reference))
    found = []
    for call in dict.fromkeys(filter(None, map(call_of, uses))):
        name, given = argument(call, 0, "model_name"), argument(call, 1, "model_class")
        classes = Classes()
        for origin in project.flow.origins(given) if given else [call]:
            _add_class(project, classes, origin)
        names = _names(project, name) if name else [None]
        known = None if None in names else list(filter(None, names))
        found.append(Registration(call, given, known, classes))
    return found


@fact
def _scripts(project: Project) -> set[Module]:
    return {module_of(launch.call) for launch in launches(project)}


def _nearest(project: Project, found: list[Registration], near: list[Module]) -> list[Registration]:
    """Scripts reuse a name for different classes; each sees its own file and its imports."""
    if len(found) < 2:
        return found
    own = [one for one in found if module_of(one.call) in near]
    imported = (r for r in found if any(is_linked(project, m, module_of(r.call)) for m in near))
    return [*own, *(r for r in imported if r not in own)] or found


def classes_at_path(project: Project, path: str, near: ast.AST) -> list[ast.ClassDef]:
    dotted, _, name = path.rpartition(".")
    source = project.imports.find(dotted, module_of(near).path) if dotted else None
    if source is None and module_of(near).path.endswith(dotted.replace(".", "/") + ".py"):
        module = module_of(near)
    elif source is None:
        return []
    else:
        module = source.module
    found = (
        o for binder in project.names.member(module, name) for o in project.flow.origins(binder)
    )
    return [origin for origin in found if isinstance(origin, ast.ClassDef)]


def _is_text(node: ast.AST) -> bool:
    """Whether a value that cannot be followed is more likely a name than a class."""
    return not (isinstance(node, ast.Call) and last_name(node) in ("getattr", "type"))


def choice_of(project: Project, value: ast.AST, near: list[Module]) -> Choice:
    """`near` are the files of the config that holds the value."""
    found, registered = Choice(), registrations(project)
    near = [module_of(value), *near]
    origins = tracer(project).values(value)
    found.searched = origins != project.flow.origins(value)
    for origin in origins:
        if isinstance(origin, ast.Constant) and not origin.value:
            found.may_be_none = True
        elif isinstance(origin, ast.ClassDef) or _is_library_class(project, origin):
            _add_class(project, found, origin)
        else:
            found.direct = False
            for name in _names(project, origin):
                _add_named(project, found, origin, name, registered, near)
    found.own = list(dict.fromkeys(found.own))
    return found


def _is_library_class(project: Project, node: ast.AST) -> bool:
    name = project.names.qualified(node)
    return bool(name) and (name or "").rpartition(".")[2][:1].isupper()


def _add_named(
    project: Project,
    found: Choice,
    origin: ast.AST,
    name: str | None,
    registered: list[Registration],
    near: list[Module],
) -> None:
    if name is None:
        fitting = registered if _is_text(origin) else []
        found.guessed = True
    else:
        fitting = [one for one in registered if one.names and name in one.names]
        if not fitting and (classes := classes_at_path(project, name, origin)):
            found.own += classes
            found.by_dotted_path = True
            return
        fitting = fitting or [one for one in registered if one.names is None]
    nearest = _nearest(project, fitting, near)
    # A name that is picked at run time may be in a file that is imported at run time too.
    scripts = _scripts(project) if name is None else None
    fitting = [
        r
        for r in fitting
        if r in nearest or (scripts is not None and module_of(r.call) not in scripts)
    ]
    if not fitting:
        if name is None:
            _add_class(project, found, origin)
        if name is not None or not found.own:
            found.unknown.append(origin)
    for one in fitting:
        found.registrations.append(one)
        found.own += _paired(project, one, name) or one.classes.own
        found.foreign += one.classes.foreign
        found.guessed |= one.classes.guessed or one.names is None


def _paired(project: Project, registration: Registration, name: str | None) -> list[ast.ClassDef]:
    """The class beside the name, where a loop or a helper registers several."""
    if name is None or len(registration.names or ()) < 2 or not registration.call.args:
        return []
    found: list[ast.AST] = []
    for origin in project.flow.origins(registration.call.args[0]):
        outer = parent(origin)
        if text_of(origin) == name and isinstance(outer, ast.Dict):
            values = (v for k, v in zip(outer.keys, outer.values, strict=True) if k is origin)
            found += (o for value in values for o in project.flow.origins(value))
        elif text_of(origin) == name:
            beside = [*getattr(outer, "elts", ()), *getattr(outer, "args", ())]
            found += (o for node in beside for o in project.flow.origins(node))
        elif text_of(origin) is None:
            found += (cls for cls in registration.classes.own if cls.name == name)
    return [cls for cls in registration.classes.own if cls in found]
