"""`get_policy()`, and what is done with a policy and its model."""

import ast
from collections.abc import Iterator

from ...configs.run import DEFAULT_POLICY
from ...engine.edits import Change, block, code, operand, quoted, remove, rename, replace
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...index.syntax import (
    all_nodes,
    argument,
    call_of,
    enclosing,
    is_read,
    last_name,
    parent,
    text_of,
)
from ...models.class_edits import is_annotation
from ..results.owners import Owners, Unconvertible, is_block, is_generated, owners_of
from .actions import as_function_call, check_outputs, unused_arguments
from .members import left_by_training
from .models import model_use
from .policy_folders import module_folders
from .roles import Role, accesses, defines, is_policy_class, roles
from .snapshots import copies_state, is_in_snapshot, snapshots

_ACTIONS = ("compute_single_action", "compute_actions", "compute_actions_from_input_dict")
_KEPT = ("get_initial_state", "is_recurrent", "get_weights", "set_weights", "action_space")
_KEPT += ("device",)
_RESCALING = ("clip_action", "unsquash_action")
_EXPORTS = ("export_model", "export_checkpoint", "import_model_from_h5")
_QUIET = ("print", "type", "str", "repr", "bool", "len", "list", "dict", "isinstance")


@rule(
    "RM611",
    Stage.TWO,
    before='policy = algo.get_policy("main")',
    after='policy = ModulePolicy(algo, "main")',
)
def policy_object(project: Project) -> Iterator[Finding]:
    """A policy becomes a module, or a small `ModulePolicy` where actions or weights are wanted.

    The new stack has no policies: `get_policy` fails, and `Policy.from_checkpoint` returns an
    empty dict. Changes to the model or to the policy's settings are reported, since
    `get_module()` is the env runner's copy and training would not see them.
    """
    sources = sorted(_sources(project), key=lambda pair: pair[1].guessed)
    settled: set[ast.AST] = set()
    for source, owners in sources:
        problems: list[Finding] = []
        found: list[tuple[ast.AST, list[Change]]] = []
        for use in _uses(project, source):
            try:
                found.append((use, list(_use(project, source, use, owners))))
            except Unconvertible as problem:
                name = getattr(parent(use), "attr", None)
                subject = f"A policy's `{name}`" if name else "This use of a policy"
                message = f"{subject} has no exact counterpart on the new stack. {problem}"
                problems.append(owners.manual(use, message))
        try:
            found.append((source, _source(project, source, owners)))
        except Unconvertible as problem:
            problems = [owners.manual(source, f"The new stack has no policies. {problem}")]
        yield from problems
        if owners.use_rays_module and any(last_name(parent(u)) == "model" for u, _ in found):
            message = "RLlib's default module has other layer names, and no critic on env runners."
            yield owners.note(source, message)
        found = [(where, changes) for where, changes in found if changes]
        suits_both = len(found) == 1 and not problems and _fetched(project, source, parent(source))
        make = owners.on_either_stack if suits_both else owners.automatic
        for where, changes in () if problems and owners.guessed else found:
            if not (owners.guessed and where in settled):
                yield make(where, "The policy is now a module.", changes)
        settled.update(() if owners.guessed else (where for where, _ in found))
    for node in project.references("ray.rllib.*Policy") if sources else ():
        check = enclosing(node, ast.Call) or node
        done = any(is_block(project, part, "ModulePolicy") for part in all_nodes(check))
        if last_name(check) == "isinstance" and not done:
            changes = _new_type(project, node)
            yield owners_of(project, node).automatic(node, "Policies have a new type.", changes)


def _sources(project: Project) -> Iterator[tuple[ast.expr, Owners]]:
    found = roles(project)
    for node in accesses(project, "get_policy", "policy_map"):
        held, call = found.of(node.value), call_of(node)
        if node.attr == "policy_map":
            if held == {Role.RUNNER} and local_algorithm(node.value):
                yield node, found.owners(node.value)
        elif call and not project.flow.callees(call) and not _in_runner_hook(node.value, project):
            unknown = held == {Role.UNKNOWN} and not defines(project, node.attr)
            if Role.ALGORITHM in held or unknown or local_algorithm(node.value):
                yield call, found.owners(node.value)
    for node in accesses(project, "from_checkpoint"):
        if (call := call_of(node)) and is_policy_class(project, node.value):
            yield call, found.owners(call)
    yield from ((snapshot.call, snapshot.owners) for snapshot in snapshots(project))


def _in_runner_hook(node: ast.AST, project: Project) -> bool:
    """A hook's `worker` is the callback rules' business."""
    return any(getattr(origin, "arg", None) == "worker" for origin in project.flow.origins(node))


def local_algorithm(runner: ast.expr) -> ast.expr | None:
    """`algo` of `algo.env_runner` and `algo.env_runner_group.local_env_runner`."""
    if isinstance(runner, ast.Attribute) and runner.attr == "env_runner":
        return runner.value
    if isinstance(runner, ast.Attribute) and runner.attr == "local_env_runner":
        group = runner.value
        if isinstance(group, ast.Attribute) and group.attr == "env_runner_group":
            return group.value
    return None


def _source(project: Project, source: ast.expr, owners: Owners) -> list[Change]:
    if isinstance(source, ast.Attribute):
        algo = local_algorithm(source.value) or source.value
        return [replace(source, f"{block('module_policies', 'module_policies')}({code(algo)})")]
    assert isinstance(source, ast.Call) and isinstance(source.func, ast.Attribute)
    if source.func.attr == "from_checkpoint":
        loader = replace(source.func, block("load_policies", "load_policies"))
        return [loader, *module_folders(project, source)]
    if source.func.attr == "add_policy":
        return []
    receiver, outer = source.func.value, parent(source)
    algo = local_algorithm(receiver) or receiver
    given = argument(source, 0, "policy_id")
    is_model = getattr(outer, "attr", None) == "model" and not _loads_weights(outer)
    if is_model and (fetched := _fetched(project, source, outer)):
        return [_trained(outer, code(algo), fetched, code(given) if given else None)]
    if is_model and owners.default_id == DEFAULT_POLICY:
        return [replace(outer, f"{operand(algo)}.get_module({code(given) if given else ''})")]
    function = block("module_policy", "ModulePolicy")
    if algo is receiver:
        return as_function_call(source, function)
    return [replace(source, f"{function}({', '.join(map(code, filter(None, [algo, given])))})")]


def _fetched(project: Project, source: ast.expr, model: ast.AST) -> list[str]:
    """What has to come from the learner, if this is the model of an algorithm's policy."""
    if last_name(source) == "get_policy" and isinstance(model, ast.Attribute):
        return left_by_training(project, model) if model.attr == "model" else []
    return []


def _trained(model: ast.AST, algo: str, attributes: list[str], policy_id: str | None) -> Change:
    names = f"[{', '.join(quoted(name, model) for name in attributes)}]"
    given = ", ".join(filter(None, [algo, names, policy_id]))
    return replace(model, f"{block('trained_module', 'trained_module')}({given})")


def _loads_weights(model: ast.AST) -> bool:
    method = parent(model)
    return getattr(method, "attr", None) == "load_state_dict" and call_of(method) is not None


def _uses(project: Project, source: ast.expr) -> list[ast.AST]:
    """Of the policy, or of the policies in the dict that the source gives."""
    many = isinstance(source, ast.Attribute) or last_name(source) == "from_checkpoint"

    def elements(node: ast.AST) -> list[ast.AST]:
        outer = parent(node)
        if isinstance(outer, ast.Subscript) and outer.value is node:
            return [outer]
        call = call_of(outer) if getattr(outer, "attr", None) in ("items", "values") else None
        loop = parent(call) if call else None
        if isinstance(loop, ast.For | ast.comprehension):
            return [getattr(loop.target, "elts", [loop.target])[-1]]
        return []

    uses = project.flow.uses(source, elements if many else None)
    return [use for use in uses if not is_generated(use)]


def _new_type(project: Project, types: ast.expr) -> Iterator[Change]:
    """For an annotation, or the classes of `isinstance`."""
    new = block("module_policy", "ModulePolicy")
    others = project.subclasses_of("ray.rllib.*Policy", "ray.rllib.*PolicyV2")
    for node in all_nodes(types):
        if isinstance(node, ast.expr) and is_policy_class(project, node):
            checked = not is_annotation(node)
            if checked or not others:
                yield replace(node, f"({code(node)}, {new})" if others else new)


def _asks_for_kept(call: ast.Call) -> bool:
    return text_of(argument(call, 1)) in (*_ACTIONS, *_KEPT)


def _use(project: Project, source: ast.expr, use: ast.AST, owners: Owners) -> Iterator[Change]:
    outer = parent(use)
    if is_in_snapshot(project, use):
        return
    if annotation := getattr(use if isinstance(use, ast.arg) else outer, "annotation", None):
        yield from _new_type(project, annotation)
    if not isinstance(outer, ast.Attribute):
        call = parent(outer) if isinstance(outer, ast.keyword) else outer
        if isinstance(call, ast.Call) and isinstance(use, ast.expr) and not project.flow.sinks(use):
            if last_name(call) in ("hasattr", "getattr") and _asks_for_kept(call):
                return
            if last_name(call) not in (*_QUIET, "append"):
                raise Unconvertible("It is handed to code that cannot be followed.")
        return
    name, call = outer.attr, call_of(outer)
    if name in _EXPORTS:
        raise Unconvertible("Save the module with `save_to_path`, or export it with torch.")
    if name in _ACTIONS:
        if call:
            check_outputs(project, call, owners)
            yield from unused_arguments(call)
            for keyword in (k for k in call.keywords if (k.arg or "").startswith(_RESCALING)):
                if project.flow.constant(keyword.value) not in (False, None):
                    raise Unconvertible("Only some versions of Ray rescaled here. Do it yourself.")
                yield remove(keyword.value)
    elif name in ("get_state", "set_state") and copies_state(project, outer):
        yield rename(outer, name.replace("state", "weights"))
    elif name == "model":
        if _loads_weights(outer) and (call := call_of(parent(outer))):
            if not call.args or not isinstance(parent(call), ast.Expr):
                raise Unconvertible("Pass the state dict to `set_weights`.")
            yield replace(call, f"{operand(outer.value)}.set_weights({code(call.args[0])})")
        else:
            fetched = _fetched(project, source, outer)
            yield from model_use(project, outer, owners, fetched)
            if fetched and use is not source:
                policy = operand(outer.value)
                yield _trained(outer, f"{policy}.algo", fetched, f"{policy}.policy_id")
    elif name == "observation_space" and is_read(outer):
        space = f"{operand(outer.value)}.model.observation_space"
        yield replace(outer, f"{block('preprocessor', 'Preprocessor')}({space}).space")
    elif defines(project, name) and Role.OTHER in roles(project).of(use):
        return  # Meant for the project's own kind of policy.
    elif name == "config" and is_read(outer) and last_name(source) == "get_policy":
        if owners.multi_agent is not False:
            raise Unconvertible("Use the algorithm's `config.get_config_for_module`.")
        if not is_read(parent(outer)):
            raise Unconvertible("A built algorithm's settings cannot be changed.")
        yield rename(outer, "algo.config")
    elif name not in (*_KEPT, "items", "values", "keys", "get") or not is_read(outer):
        raise Unconvertible(
            "Inference belongs to the RLModule; losses, optimizers and schedules to the Learner."
        )
