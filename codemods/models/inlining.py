"""Whether a family's constructors can become `setup` methods, which take no arguments."""

import ast

from ..index.scopes import binders_in
from ..index.syntax import (
    all_nodes,
    argument,
    default_of,
    is_docstring,
    is_name,
    is_read,
    parent,
    positional_parameters,
)
from .constructors import FIVE, BaseCall, Constructors, is_rebound, named_options
from .family import Family
from .keys import keyed_reads


def can_inline(family: Family, constructors: Constructors) -> bool:
    """True for a lone constructor, and for several that only pass on what RLlib gave them."""
    owners = [parent(constructor) for constructor in constructors.all]
    if len(family.roots) != 1 or family.constructions or family.roots[0] not in owners:
        return False
    if not all(_has_plain_signature(constructor, constructors) for constructor in constructors.all):
        return False
    if len(owners) == 1:
        return not constructors.chained
    if not all(map(constructors.passes_on, FIVE)) or not set(owners) <= set(family.models):
        return False
    stores = (node for node in family.accesses.get("model_config", ()) if not is_read(node))
    if any(parent(node) not in constructors.echoes for node in stores):
        return False
    for constructor in constructors.all:
        calls = [c for c in constructors.calls if c.constructor is constructor]
        calls = [call for call in calls if call.target != "torch"]
        if parent(constructor) is family.roots[0]:
            if any(call in constructors.chained for call in calls):
                return False
        elif len(calls) != 1 or not _only_delegates(calls[0], constructors):
            return False
    return _share_keywords(family, constructors)


def _has_plain_signature(constructor: ast.FunctionDef, constructors: Constructors) -> bool:
    parameters, arguments = positional_parameters(constructor), constructor.args
    if constructor.decorator_list or not parameters or parameters[0].arg != "self":
        return False
    own = (call for call in constructors.calls if call.constructor is constructor)
    if len(parameters) < 6 and any(getattr(call.target, "layers", None) for call in own):
        return False
    names = [node for node in all_nodes(constructor) if isinstance(node, ast.Name)]
    if constructors.own_reads(arguments.vararg) or any(node.id == "locals" for node in names):
        return False
    local = {node.id for node in names if not is_read(node)}
    local |= {node.arg for node in all_nodes(arguments) if isinstance(node, ast.arg)}
    # A default is made once, in the class's scope: not all can move into the body.
    return not any(
        isinstance(node, ast.Call)
        or (
            isinstance(node, ast.Name)
            and (node.id in local or binders_in(parent(constructor), node.id))
        )
        for default in (*arguments.defaults, *filter(None, arguments.kw_defaults))
        for node in all_nodes(default)
    )


def _only_delegates(base: BaseCall, constructors: Constructors) -> bool:
    """Whether the call comes first, and gives the base the options that it would read itself."""
    target, call = base.target, base.call
    if not isinstance(target, ast.FunctionDef) or base not in constructors.chained:
        return False
    dropped = [parent(own.call) for own in constructors.calls if own.target == "torch"]
    body = [s for s in base.constructor.body if s not in dropped and not is_docstring(s)]
    if body[0] is not parent(call):
        return False
    own = {parameter.arg: parameter for parameter in named_options(base.constructor)}
    passed = {base.given(role) for role in FIVE}
    rests = [rest for rest in (base.constructor.args.vararg, base.constructor.args.kwarg) if rest]
    if any(map(is_rebound, rests)):
        return False
    flow = constructors.family.project.flow
    for parameter in _options_above(target, constructors):
        mine, given = own.get(parameter.arg), argument(call, None, parameter.arg)
        if parameter in named_options(target):
            given = flow.argument_for(call, parameter)
        if mine is None and base.forwards_keywords:
            continue
        if not (mine and is_name(given, mine.arg) and _default(mine) == _default(parameter)):
            return False
        passed.add(given)
    arguments = [*call.args[not base.through_super :], *(k.value for k in call.keywords)]
    return all(
        node in passed or any(is_name(getattr(node, "value", node), rest.arg) for rest in rests)
        for node in arguments
    )


def _default(parameter: ast.arg) -> str | None:
    """Its value as text, or something unique where the same text might mean another value."""
    default = default_of(parameter)
    if default and any(isinstance(node, ast.Name) for node in all_nodes(default)):
        return str(id(parameter))
    return default and ast.dump(default)


def _options_above(constructor: ast.FunctionDef, constructors: Constructors) -> list[ast.arg]:
    line = [constructor]
    for current in line:
        onward = (call.target for call in constructors.chained if call.constructor is current)
        line += (t for t in onward if isinstance(t, ast.FunctionDef) and t not in line)
    return [parameter for own in line for parameter in named_options(own)]


def _share_keywords(family: Family, constructors: Constructors) -> bool:
    """Whether each `**kwargs` that is read holds just what the config has under those keys."""
    holders = [n for c in constructors.all for n in constructors.own_reads(c.args.kwarg)]
    if not holders:
        return True
    reads = keyed_reads(family.project, holders)
    named = {p.arg for constructor in constructors.all for p in named_options(constructor)}
    if reads is None or any(read.key in named for read in reads):
        return False
    return all(call.forwards_keywords for call in constructors.chained)
