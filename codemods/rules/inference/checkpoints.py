import ast
from collections.abc import Iterator

from ...configs.launches import trainables_of
from ...engine.edits import block, code, rename, replace
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...index.syntax import all_nodes, argument, call_of, last_name, module_of, text_of
from ..results.owners import Owners, is_block, owners_of
from .actions import as_function_call
from .roles import Role, accesses, algorithm_attributes, roles

_OLD_METHODS = ("compute_single_action", "compute_actions", "get_policy")
_ABSOLUTE = ("abspath", "realpath", "resolve", "absolute", "mkdtemp", "getcwd", "cwd", "home")
_ABSOLUTE += ("absolute_path", "TemporaryDirectory")
_LOADERS = ("restore_algorithm", "load_algorithm")
_OLD_LAYOUT = ("checkpoint-", ".tune_metadata", "policy_state.pkl", "algorithm_state.pkl")


@rule(
    "RM613",
    Stage.TWO,
    before='algo.restore("best")\nalgo.save("latest")',
    after='restore_algorithm(algo, "best")\nalgo.save(absolute_path("latest"))',
)
def checkpoint_call(project: Project) -> Iterator[Finding]:
    """Checkpoints get absolute paths, and restored weights are pushed to every env runner.

    RLlib rejects relative paths. After its own restore, runners can still sample with the weights
    that they had, and it accepts an old checkpoint without loading any weights; the building
    block refuses one. `rllib-migrate checkpoint` converts it.
    """
    for node, call in _calls(project):
        is_loader = node.attr == "from_checkpoint"
        owners = roles(project).owners(call if is_loader else node.value)
        if not _is_old(node, owners):
            continue
        if node.attr in ("save", "save_checkpoint"):
            given = argument(call, 0, "checkpoint_dir")
            if given and not _is_absolute(project, given):
                text = f"{block('absolute_path', 'absolute_path')}({code(given)})"
                message = "The path is made absolute."
                yield owners.automatic(given, message, [replace(given, text)], suits_both=True)
        elif len(call.args) + len(call.keywords) != 1:
            yield owners.manual(
                node,
                "On the new stack these options of `from_checkpoint` have no effect. Load the "
                "whole algorithm, then use `remove_module` or change the mapping function.",
            )
        else:
            symbol = "load_algorithm" if is_loader else "restore_algorithm"
            changes = as_function_call(call, block("restore_algorithm", symbol))
            changes += (
                rename(k, "path" if is_loader else "checkpoint") for k in call.keywords if k.arg
            )
            yield owners.automatic(node, "Restored weights now reach the env runners.", changes)
            yield owners.note(
                node,
                "Checkpoints of the old stack must be converted with `rllib-migrate checkpoint`. "
                "New ones hold no `policies` folder, and the KL coefficient restarts.",
            )
    yield from _old_files(project)
    yield from _restored_by_tune(project)


def _restored_by_tune(project: Project) -> Iterator[Finding]:
    for call in project.calls_to("ray.tune*.run", "ray.tune*.Experiment"):
        given, owners = argument(call, None, "restore"), owners_of(project, call, [call])
        checked = is_block(project, getattr(given, "func", call), "new_stack_checkpoint")
        if given and not checked and owners.leave_old_stack and project.flow.constant(given):
            text = f"{block('new_stack_checkpoint', 'new_stack_checkpoint')}({code(given)})"
            yield owners.automatic(
                given, "An old checkpoint is now refused.", [replace(given, text)]
            )
            message = "After Tune's restore, remote runners may sample once with untrained weights."
            yield owners.note(given, message)


def _old_files(project: Project) -> Iterator[Finding]:
    calls = [call for node, call in _calls(project) if not node.attr.startswith("save")]
    for module in project.mentioning(*_LOADERS):
        names = (node for name in _LOADERS for node in module.names.get(name, ()))
        calls += (call for n in names if is_block(project, n, *_LOADERS) and (call := call_of(n)))
    for call in calls:
        for text in _old_layout(project, call):
            message = (
                "A new checkpoint is a folder without this file. Pass the folder, and convert old "
                "ones with `rllib-migrate checkpoint`."
            )
            yield owners_of(project, call).manual(text, message, blocks=False)


def _calls(project: Project) -> Iterator[tuple[ast.Attribute, ast.Call]]:
    methods = [
        node
        for node in algorithm_attributes(project)
        if node.attr in ("save", "save_checkpoint", "restore", "load_checkpoint")
        and Role.OTHER not in roles(project).of(node.value)
    ]
    methods += (n for n in accesses(project, "from_checkpoint") if trainables_of(project, n.value))
    for node in accesses(project, *_OLD_METHODS):  # These tell an untraced algorithm.
        if roles(project).of(node.value) == {Role.UNKNOWN} and isinstance(node.value, ast.Name):
            uses = (u for o in project.flow.origins(node.value) for u in project.flow.uses(o))
            methods += (u.parent for u in uses if getattr(u.parent, "attr", None) == "restore")  # pyright: ignore
    for node in dict.fromkeys(methods):
        if (call := call_of(node)) and not project.flow.callees(call):
            yield node, call


def _is_old(node: ast.AST, owners: Owners) -> bool:
    if owners.on_new_stack:
        return False
    module = module_of(node)
    return owners.leave_old_stack or any(name in module.attributes for name in _OLD_METHODS[::2])


def _is_absolute(project: Project, node: ast.AST) -> bool:
    def start(part: ast.AST) -> list[ast.AST] | None:
        if is_block(project, getattr(part, "func", part), "absolute_path"):
            return []
        if isinstance(part, ast.Call) and last_name(part) in ("join", "str", "Path", "dirname"):
            return list(part.args[:1]) or None
        if isinstance(part, ast.JoinedStr):
            return list(part.values[:1]) or None
        if isinstance(part, ast.FormattedValue):
            return [part.value]
        return [part.left] if isinstance(part, ast.BinOp) else None

    def fits(origin: ast.AST) -> bool:
        text = text_of(origin) or ""
        is_none = isinstance(origin, ast.Constant) and origin.value is None
        return is_none or text.startswith("/") or "://" in text or last_name(origin) in _ABSOLUTE

    return all(map(fits, project.flow.origins(node, start)))


def _old_layout(project: Project, call: ast.Call) -> list[ast.AST]:
    """Strings in the path that name a file of an old checkpoint."""
    given = [*call.args, *(keyword.value for keyword in call.keywords)]
    origins = (origin for node in given for origin in project.flow.origins(node))
    parts = (part for o in origins if isinstance(o, ast.expr) for part in all_nodes(o))
    return [part for part in parts if any(word in (text_of(part) or "") for word in _OLD_LAYOUT)][
        :1
    ]
