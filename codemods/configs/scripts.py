"""Opponents that do not learn: RLlib's random policy, and Policy classes that only pick actions."""

import ast
from collections.abc import Iterator, Sequence

from ..engine.edits import block
from ..index.project import Project, remembered
from ..index.scopes import reads
from ..index.syntax import (
    all_nodes,
    is_docstring,
    is_read,
    last_name,
    parent,
    positional_parameters,
    returns,
    source_of,
    within,
)
from .policies import Policy
from .runs import runs

POLICY = ("ray.rllib.Policy", "ray.rllib.policy.Policy", "ray.rllib.policy.policy.Policy")
_SPACES = ("observation_space", "action_space")
# RLlib called these, and no longer will. They may stay if they do nothing.
_HOOKS = (
    *("learn_on_batch", "compute_gradients", "apply_gradients", "get_weights", "set_weights"),
    *("get_state", "set_state", "get_initial_state", "on_global_var_update", "update_target"),
    *("postprocess_trajectory", "init_view_requirements", "compute_single_action"),
    *("compute_actions_from_input_dict", "is_recurrent", "loss"),
)


def is_random(project: Project, policy: Policy) -> bool:
    origins = project.flow.origins(policy.policy_class) if policy.policy_class else []
    return bool(origins) and all(
        project.names.matches(origin, "ray.rllib.*.RandomPolicy") for origin in origins
    )


def is_untrained(project: Project, policy: Policy) -> bool:
    return is_random(project, policy) or bool(scripts_of(project, policy))


def untrained_class(project: Project, policy: Policy) -> str:
    """Edit text for the module class of a policy that `is_untrained`."""
    if policy.policy_class and not is_random(project, policy):
        return f"{block('scripted', 'scripted_module')}({source_of(policy.policy_class)})"
    return block("random_module", "RandomModule")


@remembered
def scripts_of(project: Project, policy: Policy) -> Sequence[ast.ClassDef]:
    """The classes that the policy can have, if a module can play each of them exactly."""
    classes = policy_subclasses(project, policy)
    return [] if any(any(obstacles(project, cls)) for cls in classes) else classes


def policy_subclasses(project: Project, policy: Policy) -> list[ast.ClassDef]:
    """The classes that the policy can have, if all of them inherit straight from `Policy`."""
    found = []
    for origin in project.flow.origins(policy.policy_class) if policy.policy_class else ():
        match origin:
            case ast.ClassDef(bases=[base]) if project.names.matches(base, *POLICY):
                found.append(origin)
            case _:
                return []
    return found


def exploration_setup(project: Project, cls: ast.ClassDef) -> list[ast.Assign]:
    """`self.exploration = self._create_exploration()`, which Ray 1.x asked of every policy."""
    stores = map(parent, project.flow.self_accesses(cls).get("exploration", ()))
    return [
        store
        for store in stores
        if isinstance(store, ast.Assign) and last_name(store.value) == "_create_exploration"
    ]


def obstacles(project: Project, cls: ast.ClassDef) -> Iterator[str]:
    """What the class needs of the old stack, beyond observations and spaces."""
    methods = {node.name: node for node in cls.body if isinstance(node, ast.FunctionDef)}
    yield from (f"defines `{n}`" for n in _HOOKS if n in methods and not _is_idle(methods[n]))
    if act := methods.get("compute_actions"):
        yield from _reads_more(act, 3)
        if not all(_has_no_state(act, statement.value) for statement in returns(act)):
            yield "may return a state"
    else:
        yield "has no `compute_actions`"
    if "__init__" in methods:
        yield from _reads_more(methods["__init__"], 3)
    setup = exploration_setup(project, cls)
    for name, accesses in project.flow.self_accesses(cls).items():
        used = [node for node in accesses if not any(within(node, s) for s in setup)]
        if name not in _SPACES and not project.classes.member(cls, name):
            if used and all(map(is_read, used)):
                yield f"reads `self.{name}`"
    for node in all_nodes(cls):
        if isinstance(node, ast.Attribute) and node.attr != "__init__":
            if last_name(node.value) == "super" or project.names.matches(node.value, *POLICY):
                yield f"calls `Policy.{node.attr}`"
        elif isinstance(node, ast.Name) and node.id == "self":
            if not isinstance(parent(node), ast.Attribute) and not _goes_to_base(node):
                if last_name(parent(node)) != "super":
                    yield "passes itself on"
    yield from _other_uses(project, cls)


def _other_uses(project: Project, cls: ast.ClassDef) -> Iterator[str]:
    given: set[ast.AST | None] = set()
    for run in runs(project):
        specs = run.policies.specs
        own = [spec for spec in specs if cls in policy_subclasses(project, spec)]
        given.update(spec.policy_class for spec in own)
        raw = run.constant("_disable_preprocessor_api") or run.find("preprocessor_pref")
        if own and (raw or run.find("rl_module_spec")):
            yield "runs with other preprocessing or modules than the default"
    for use in project.flow.uses(cls):
        outer = parent(use)
        used = isinstance(outer, ast.Call | ast.ClassDef | ast.Attribute | ast.keyword)
        if used and use not in given and not within(use, cls):
            yield "is also used outside `policies`"


def _is_idle(method: ast.FunctionDef) -> bool:
    if method.name in ("init_view_requirements", "compute_actions_from_input_dict"):
        return False
    return all(
        is_docstring(statement)
        or ast.unparse(statement) in ("pass", "...", "return", "return None", "return False")
        or ast.unparse(statement) in ("return {}", "return []")
        for statement in method.body
    )


def _reads_more(method: ast.FunctionDef, supplied: int) -> Iterator[str]:
    """The parameters, past the first that a module supplies, whose values the method uses."""
    arguments = method.args
    rest = [*positional_parameters(method)[supplied:], *arguments.kwonlyargs]
    for parameter in filter(None, [*rest, arguments.vararg, arguments.kwarg]):
        if not all(map(_goes_to_base, reads(parameter))):
            yield f"reads `{parameter.arg}`"


def _goes_to_base(node: ast.AST) -> bool:
    outer = parent(node)
    call = parent(outer) if isinstance(outer, ast.Starred | ast.keyword) else outer
    return isinstance(call, ast.Call) and last_name(call) == "__init__"


def _has_no_state(method: ast.FunctionDef, returned: ast.expr | None) -> bool:
    given = [parameter.arg for parameter in positional_parameters(method)[2:3]]
    elements = getattr(returned, "elts", [])
    return len(elements) == 3 and ast.unparse(elements[1]) in ("[]", "()", "None", *given)
