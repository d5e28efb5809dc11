import ast
from collections.abc import Iterator

from ...configs.launches import trainables_of
from ...engine.edits import Change, code, operand, rename, replace
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.syntax import call_of
from .actions import algorithm_calls
from .roles import Role, accesses, algorithm_attributes, defines, roles

_GROUPS = {"workers": "env_runner_group", "evaluation_workers": "eval_env_runner_group"}
_GROUP_METHODS = {
    "foreach_worker": "foreach_env_runner",
    "foreach_worker_async": "foreach_env_runner_async",
    "foreach_trainable_policy": "foreach_policy_to_train",
}
_GONE = {
    "remote_workers": "Use `foreach_env_runner(..., local_env_runner=False)`.",
    "foreach_worker_with_index": "Use `foreach_env_runner` and the runner's `worker_index`.",
    "foreach_worker_with_id": "Use `foreach_env_runner` and the runner's `worker_index`.",
}
_GONE_FROM_ALGORITHMS = {
    "save_to_object": "Use `get_state`.",
    "restore_from_object": "Use `set_state`.",
    "_default_config": "Use `get_default_config()`.",
}
_NOW_KEYWORDS = ("prev_action", "prev_reward", "info", "policy_id", "full_fetch", "explore")
_ONLY_OF_GROUPS = (*_GROUP_METHODS, *_GONE, "local_worker", "foreach_env", "foreach_policy")


@rule(
    "RM601",
    Stage.ONE,
    before="trainer.workers.foreach_worker(reset)\naction = trainer.compute_action(obs)",
    after="""
    trainer.env_runner_group.foreach_env_runner(reset)
    action = trainer.compute_single_action(obs)
    """,
)
def renamed_method(project: Project) -> Iterator[Finding]:
    """Workers are now env runners, and `compute_action` is `compute_single_action`.

    The old names raise, on either stack.
    """
    for node, changes in _renamed(project):
        name = getattr(node, "attr", None) or getattr(node, "arg", "")
        yield automatic(node, f"`{name}` has a new name.", changes)
    for node in accesses(project, *_GONE):
        if _is_group(project, node):
            yield manual(node, f"`{node.attr}` is gone. {_GONE[node.attr]}")
    for node in algorithm_attributes(project):
        if (advice := _GONE_FROM_ALGORITHMS.get(node.attr)) and not project.flow.sources(node):
            yield manual(node, f"`{node.attr}` is gone. {advice}")


def _is_group(project: Project, method: ast.Attribute) -> bool:
    def is_renamed(node: ast.AST) -> bool:
        """An algorithm's own `workers`, whatever a subclass stores there."""
        is_named = isinstance(node, ast.Attribute) and node.attr in _GROUPS
        return is_named and Role.ALGORITHM in roles(project).of(getattr(node, "value", node))

    found = roles(project).of(method.value)
    origins = project.flow.origins(method.value, lambda node: [] if is_renamed(node) else None)
    holders = (o.value for o in origins if isinstance(o, ast.Attribute) and o.attr in _GROUPS)
    if any(roles(project).of(holder) != {Role.OTHER} for holder in holders):
        return True
    return Role.GROUP in found or (found == {Role.UNKNOWN} and not defines(project, method.attr))


def _renamed(project: Project) -> Iterator[tuple[ast.AST, list[Change]]]:
    groups: list[ast.AST] = [node for node in algorithm_attributes(project) if node.attr in _GROUPS]
    for node in accesses(project, *_ONLY_OF_GROUPS):
        call = call_of(node)
        if not call or not _is_group(project, node):
            continue
        groups += (o for o in project.flow.origins(node.value) if getattr(o, "attr", 0) in _GROUPS)
        if node.attr == "local_worker":
            yield node, [replace(call, f"{operand(node.value)}.local_env_runner")]
        elif node.attr in _GROUP_METHODS:
            keywords = (k for k in call.keywords if k.arg == "local_worker")
            changes = [rename(keyword, "local_env_runner") for keyword in keywords]
            yield node, [rename(node, _GROUP_METHODS[node.attr]), *changes]
    for node in dict.fromkeys(groups):
        if isinstance(node, ast.Attribute):
            yield node, [rename(node, _GROUPS[node.attr])]
    for node in algorithm_attributes(project):
        if node.attr == "_evaluate" and not project.flow.sources(node):
            yield node, [rename(node, "evaluate")]
    for node, _ in algorithm_calls(project, "compute_action"):
        yield node, [rename(node, "compute_single_action")]
    for name in "compute_action", "compute_single_action":
        for node, found in algorithm_calls(project, name):
            late = getattr(call_of(node), "args", [])[2:] if found == {Role.ALGORITHM} else []
            if late and not any(isinstance(given, ast.Starred) for given in late):
                pairs = zip(_NOW_KEYWORDS, late, strict=False)
                yield node, [replace(given, f"{key}={code(given)}") for key, given in pairs]
    for node in accesses(project, "from_checkpoint"):
        for keyword in getattr(call_of(node), "keywords", ()):
            if keyword.arg == "checkpoint" and trainables_of(project, node.value):
                yield keyword, [rename(keyword, "path")]
