"""Gives a hook the new stack's parameters."""

import ast
from collections.abc import Iterator

from ...engine.edits import Change, add_item, code, code_between, ref, remove, replace
from ...index.project import Project
from ...index.syntax import all_nodes, default_of, is_name, module_of, parent, self_parameter
from ..results.owners import Unconvertible
from .hooks import OLD_PARAMETERS, Hook

_OLD_TYPES = ("ray.rllib.evaluation*", "ray.rllib*BaseEnv", "ray.rllib*RolloutWorker")
_OLD_TYPES += ("ray.rllib*SampleBatch",)
_NEW_TYPES = {
    "episode": "ray.rllib.utils.typing.EpisodeType",
    "worker": "ray.rllib.env.env_runner.EnvRunner",
    "base_env": "ray.rllib.env.env_runner.EnvRunner",
}


def new_annotation(project: Project, holder: ast.AST, role: str) -> Iterator[Change]:
    """For a parameter or variable that holds what the hook got as `role`."""
    annotated = holder if isinstance(holder, ast.arg) else parent(holder)
    annotation = getattr(annotated, "annotation", None)
    if annotation is None or getattr(annotated, "target", holder) is not holder:
        return
    quoted_type = isinstance(annotation, ast.Constant) and any(
        word in str(annotation.value) for word in ("EpisodeV2", "RolloutWorker", "BaseEnv")
    )
    if quoted_type or any(project.names.matches(n, *_OLD_TYPES) for n in all_nodes(annotation)):
        yield replace(annotation, ref(_NEW_TYPES[role]) if role in _NEW_TYPES else "list")


def new_signature(
    hook: Hook, needed: list[str], dropped: tuple[str, ...], at_gaps: list[str]
) -> Iterator[Change]:
    """Also passes the new arguments on to the base class. Raises `Unconvertible`.

    `at_gaps` are dropped parameters that unconverted code still reads; they stay defined.
    """
    function, arguments = hook.function, hook.function.args
    module, own = module_of(function), self_parameter(function)
    kept = {name: p for name, p in hook.parameters.items() if name not in dropped}
    added = [name for name in needed if name not in kept]
    if arguments.vararg and any(
        is_name(node, arguments.vararg.arg)
        for node in all_nodes(function)
        if node not in _starred(hook)
    ):
        raise Unconvertible("RLlib passes every argument by keyword.")

    def spelled(parameter: ast.arg) -> str:
        return code_between(module.start(parameter), module.end(default_of(parameter) or parameter))

    required = [spelled(p) for p in kept.values() if default_of(p) is None]
    optional = [spelled(p) for p in kept.values() if default_of(p) is not None]
    rest = f"**{code(arguments.kwarg)}" if arguments.kwarg else "**kwargs"
    named = [*required, *added, *optional, *(f"{name}=None" for name in at_gaps)]
    texts = [*([code(own), *["*"] * bool(named)] if own else []), *named, rest]
    yield from (
        remove(node) for node in ast.iter_child_nodes(arguments) if isinstance(node, ast.arg)
    )
    yield from (add_item(function, text) for text in texts)
    spread = arguments.kwarg.arg if arguments.kwarg else "kwargs"
    for call in hook.forwards:
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        explicit = given[:1] if own and given and is_name(given[0], own.arg) else []
        passed = (getattr(node, "value", node) for node in given[len(explicit) :])
        known = {*hook.parameters, *OLD_PARAMETERS, spread, getattr(arguments.vararg, "arg", "")}
        if not all(isinstance(node, ast.Name) and node.id in known for node in passed):
            raise Unconvertible("Pass the new arguments on to the base class by hand.")
        yield from map(remove, given[len(explicit) :])
        yield from (add_item(call, f"{name}={name}") for name in (*kept, *added))
        yield add_item(call, f"**{spread}")


def _starred(hook: Hook) -> list[ast.AST]:
    return [a.value for call in hook.forwards for a in call.args if isinstance(a, ast.Starred)]
