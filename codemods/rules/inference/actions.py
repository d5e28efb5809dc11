"""`Algorithm.compute_single_action` and `compute_actions`."""

import ast
from collections.abc import Iterator

from ...engine.edits import Change, Edit, block, code, ref, remove, replace
from ...engine.findings import Finding, Stage, rule
from ...index.lexical import blanked
from ...index.project import Project
from ...index.syntax import call_of, module_of, parent
from ..results.owners import Owners, Unconvertible, is_block
from .roles import Role, accesses, defines, roles

_ONLY_OF_ALGORITHMS = ("policy_id", "full_fetch", "unsquash_action", "unsquash_actions")
_OF_RLLIB = (*_ONLY_OF_ALGORITHMS, "explore", "prev_action", "prev_reward")
_UNUSED = ("info", "info_batch", "episode", "episodes")


def algorithm_calls(project: Project, name: str) -> Iterator[tuple[ast.Attribute, set[Role]]]:
    """Uses of a method whose receiver is, or may well be, an algorithm."""
    for node in accesses(project, name):
        if is_block(project, getattr(node.value, "func", node), "as_actor"):
            continue
        found, call = roles(project).of(node.value), call_of(node)
        keywords = {keyword.arg for keyword in call.keywords} if call else set()
        if Role.ALGORITHM in found and not any(
            isinstance(origin, ast.FunctionDef) for origin in project.flow.origins(node)
        ):
            yield node, found
        elif found == {Role.UNKNOWN} and call:
            # Other libraries have a `compute_action` too.
            telling = name == "compute_single_action" or _imports_ray(project, node)
            if keywords & set(_OF_RLLIB) or (telling and not defines(project, name)):
                is_algorithm = name == "compute_action" or keywords & set(_ONLY_OF_ALGORITHMS)
                yield node, {Role.ALGORITHM} if is_algorithm else found


def _imports_ray(project: Project, node: ast.AST) -> bool:
    return module_of(node) in project.ray_modules or "rllib" in module_of(node).path


@rule(
    "RM610",
    Stage.TWO,
    before="action = algo.compute_single_action(obs, explore=False)",
    after="action = compute_single_action(algo, obs, explore=False)",
)
def computed_action(project: Project) -> Iterator[Finding]:
    """Actions come from a function that filters, runs the module, samples and rescales.

    The algorithm's methods fail on the new stack, and a module on its own does none of these
    steps. As before, it samples unless told otherwise, and the state is a list of arrays.
    """
    for name in "compute_single_action", "compute_actions":
        for node, found in algorithm_calls(project, name):
            owners = roles(project).owners(node.value)
            try:
                changes = _converted(project, node, found, owners)
            except Unconvertible as problem:
                yield owners.manual(node, f"`{name}` fails on the new stack. {problem}")
            else:
                yield owners.automatic(node, f"`{name}` is now a building block.", changes)


def _converted(
    project: Project, node: ast.Attribute, found: set[Role], owners: Owners
) -> list[Change]:
    function, call = block(node.attr, node.attr), call_of(node)
    if found != {Role.ALGORITHM}:
        actor = replace(node.value, f"{block('as_actor', 'as_actor')}({code(node.value)})")
        return [actor, *(unused_arguments(call) if call and Role.OTHER not in found else [])]
    if call is None:
        return [replace(node, f"{ref('functools.partial')}({function}, {code(node.value)})")]
    check_outputs(project, call, owners)
    return [*as_function_call(call, function), *unused_arguments(call)]


def as_function_call(call: ast.Call, function: str) -> list[Change]:
    """Turns `x.method(a)` into `function(x, a)`, and leaves the arguments where they are."""
    method, module = call.func, module_of(call)
    assert isinstance(method, ast.Attribute)
    after = module.end(method)
    opening = after + blanked(module.text[after : module.end(call)]).index("(") + 1
    given = [*call.args, *call.keywords]
    if not given:
        return [replace(call, f"{function}({code(method.value)})")]
    first = min(map(module.start, given))
    if module.starts_line(first) and module.ends_line(opening):
        indent = module.newline + module.indent_at(first)
        text = f"{function}({indent}{code(method.value)},"
        return [Edit(module.start(call), opening, text, verbatim=True)]
    return [Edit(module.start(call), opening, f"{function}({code(method.value)}, ")]


def unused_arguments(call: ast.Call) -> list[Change]:
    """Takes out what no converted module reads."""
    if any(keyword.arg == "input_dict" for keyword in call.keywords) and (
        getattr(call.func, "attr", None) != "compute_actions_from_input_dict"
    ):
        raise Unconvertible("Pass the observation and the state in place of `input_dict`.")
    if len(call.args) > 4:
        raise Unconvertible("Pass the arguments after `prev_reward` by keyword.")
    return [remove(keyword.value) for keyword in call.keywords if keyword.arg in _UNUSED]


def check_outputs(project: Project, call: ast.Call, owners: Owners) -> None:
    """Refuses what the further outputs no longer hold."""
    if "vf_preds" in module_of(call).strings or "VF_PREDS" in module_of(call).attributes:
        if owners.use_rays_module and not isinstance(parent(call), ast.Expr):
            raise Unconvertible(
                "RLlib's default module has no critic on env runners: no `vf_preds`."
            )
