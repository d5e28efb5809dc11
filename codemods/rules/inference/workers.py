"""Code that reaches into the env runners."""

import ast
from collections.abc import Iterator

from ...engine.edits import Change, block, code, operand, replace
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...index.syntax import block_of, call_of, last_name, parent, statement_of
from ..results.owners import Unconvertible, is_generated
from ..results.values import step_from
from .actions import as_function_call
from .policies import local_algorithm
from .roles import LOCAL_RUNNERS, Role, accesses, algorithm_attributes, defines, roles
from .runners import runner_attribute

_POLICY_VISITS = ("foreach_policy", "foreach_policy_to_train", "foreach_env_with_context")


@rule(
    "RM612",
    Stage.TWO,
    before="algo.env_runner_group.foreach_env(lambda env: env.set_level(2))",
    after="foreach_env(algo.env_runner_group, lambda env: env.set_level(2))",
)
def env_runner_access(project: Project) -> Iterator[Finding]:
    """A runner's environments are reached through its vector env.

    `foreach_env` raises, and `env` is now the vector env, whose wrappers forward no attributes.
    The rewrite hands you what your env creator returned. Policies on runners are reported.
    """
    found = roles(project)
    for node in accesses(project, "foreach_env", *_POLICY_VISITS):
        held, call = found.of(node.value), call_of(node)
        unknown = held == {Role.UNKNOWN} and not defines(project, node.attr)
        if not call or not (unknown or held & {Role.GROUP, Role.RUNNER}):
            continue
        owners = found.owners(node.value)
        if node.attr == "foreach_env":
            changes = as_function_call(call, block("foreach_env", "foreach_env"))
            yield owners.automatic(node, "`foreach_env` is now a building block.", changes)
        elif Role.RUNNER not in held:
            advice = "Use `foreach_env_runner`, or the learner group's `foreach_learner`."
            yield owners.manual(node, f"`{node.attr}` fails on the new stack. {advice}")
    for node in _runner_attributes(project):
        owners = found.owners(node.value)
        if changes := _broadcast(project, node):
            yield owners.automatic(node, "The weights now go to the learners too.", changes)
            continue
        if node.attr in ("get_policy", "policy_map") and local_algorithm(node.value):
            continue
        algo, call = local_algorithm(node.value), call_of(node)
        if algo and call and node.attr == "save" and _is_only_broadcast(project, call):
            changes = [replace(call, f"{operand(algo)}.get_weights()")]
            yield owners.automatic(node, "The weights are now the learners'.", changes)
            continue
        if algo and call and node.attr in ("get_weights", "set_weights") and len(call.args) < 2:
            changes = [replace(node.value, code(algo))]
            if node.attr == "set_weights":
                given = ", ".join(map(code, [algo, *call.args, *call.keywords]))
                changes = [replace(call, f"{block('set_weights', 'set_weights')}({given})")]
            yield owners.automatic(node, "The weights are now the learners'.", changes)
            continue
        step = step_from(node) if node.attr == "preprocessors" else None
        if algo and step and not owners.may_set("observation_filter", "NoFilter"):
            policy = f"{block('module_policy', 'ModulePolicy')}({code(algo)}, {code(step.key)})"
            encoder = block("get_preprocessor", "ArrayPreprocessor")
            changes = [replace(step.node, f"{encoder}({policy}.model.observation_space)")]
            yield owners.automatic(node, "The preprocessor is now a building block.", changes)
            continue
        try:
            if changes := runner_attribute(project, node, owners.have_old_configs):
                yield owners.automatic(node, f"A runner's `{node.attr}` has changed.", changes)
        except Unconvertible as problem:
            message = f"A worker's `{node.attr}` has no counterpart on the new stack. {problem}"
            yield owners.manual(node, message)


def _broadcast(project: Project, method: ast.Attribute) -> list[Change]:
    """`foreach_env_runner(lambda w: w.set_weights(x))` also set the policies that trained."""
    call = call_of(method) if method.attr in ("set_weights", "restore") else None
    function = parent(call) if call and len(call.args) == 1 and not call.keywords else None
    if not call or not isinstance(function, ast.Lambda) or len(function.args.args) != 1:
        return []
    visit = parent(function)
    match visit:
        case ast.Call(
            ast.Attribute(ast.Attribute(algo, "env_runner_group"), "foreach_env_runner"), [_], []
        ) if len(project.names.references(function.args.args[0])) == 1:
            given = call.args[0]
            if method.attr == "set_weights" or _saved_state(project, given):
                text = f"{block('set_weights', 'set_weights')}({code(algo)}, {code(given)})"
                return [replace(visit, text)]
    return []


def _saved_state(project: Project, given: ast.expr) -> ast.Call | None:
    """The local worker's `save()`, where the line above a broadcast only takes its weights."""

    def stored(node: ast.AST) -> list[ast.AST] | None:
        return getattr(node, "args", [])[:1] if _passes_through_ray(project, node) else None

    statement = statement_of(given)
    above = block_of(statement)[: block_of(statement).index(statement)][-1:]
    match project.flow.origins(given, stored):
        case [ast.Call(ast.Attribute(runner, "save")) as call] if local_algorithm(runner):
            unfiltered = not roles(project).owners(runner).may_set("observation_filter", "NoFilter")
            return call if unfiltered and [statement_of(call)] == above else None
    return None


def _passes_through_ray(project: Project, node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and project.names.matches(node.func, "ray.put", "ray.get")


def _is_only_broadcast(project: Project, state: ast.Call) -> bool:
    def onwards(node: ast.AST) -> list[ast.AST]:
        return [parent(node)] if _passes_through_ray(project, parent(node)) else []

    uses = project.flow.uses(state, onwards)
    ends = [parent(use) for use in uses if not project.flow.sinks(use) and not onwards(use)]
    return bool(ends) and all(
        isinstance(end, ast.Call)
        and isinstance(end.func, ast.Attribute)
        and _broadcast(project, end.func)
        for end in ends
    )


def _runner_attributes(project: Project) -> list[ast.Attribute]:
    runners: list[ast.AST] = [a for a in algorithm_attributes(project) if a.attr in LOCAL_RUNNERS]
    for node in accesses(project, "local_env_runner", "foreach_env_runner"):
        call = call_of(node)
        if last_name(node) == "local_env_runner":
            runners.append(node)
        for given in [*call.args, *(k.value for k in call.keywords)][:1] if call else ():
            functions = (o for o in project.flow.origins(given) if hasattr(o, "body"))
            runners += (
                p for f in functions for p in getattr(getattr(f, "args", 0), "args", [])[:1]
            )
    runners = [node for node in runners if Role.RUNNER in roles(project).of(node)]
    uses = dict.fromkeys(use for runner in runners for use in project.flow.uses(runner))
    outers = (parent(use) for use in uses if not is_generated(use))
    return [outer for outer in outers if isinstance(outer, ast.Attribute)]
