"""Hooks and arguments that were renamed while the old stack was current."""

import ast
from collections.abc import Iterator

from ...engine.edits import Change, add_item, remove, rename
from ...engine.findings import Finding, Stage, automatic, manual, rule
from ...index.project import Project
from ...index.scopes import binders_in
from ...index.syntax import all_nodes, last_name
from .hooks import EPISODE_HOOKS, Hook, families

_RENAMED_HOOKS = {"on_trainer_init": "on_algorithm_init"}
_WITH_ALGORITHM = ("on_train_result", "on_trainer_init", "on_algorithm_init")
_WITH_ALGORITHM += ("on_evaluate_start", "on_evaluate_end")
# A hook without `**kwargs` fails unless it names this argument, which is the latest to be added.
_LATEST = {**dict.fromkeys(_WITH_ALGORITHM, "metrics_logger")}
_LATEST |= dict.fromkeys(EPISODE_HOOKS, "env_index")


@rule(
    "RM501",
    Stage.ONE,
    before="def on_train_result(self, *, trainer, result): ...",
    after="def on_train_result(self, *, algorithm, result, **kwargs): ...",
)
def renamed_hook(project: Project) -> Iterator[Finding]:
    """Hooks get `algorithm` in place of `trainer`, and more arguments than they used to.

    `on_trainer_init` is now `on_algorithm_init`; under its old name it is never called.
    `DefaultCallbacks` itself takes no arguments.
    """
    for family in families(project):
        for hook in family.hooks:
            trainer = hook.parameters.get("trainer") if hook.name in _WITH_ALGORITHM else None
            if trainer and "algorithm" in hook.parameters:
                trainer = None  # Written for both.
            if trainer and binders_in(hook.function, "algorithm"):
                yield manual(trainer, "The argument `trainer` is now `algorithm`. Rename it.")
            elif changes := list(_changes(project, hook, trainer)):
                message = f"Brought the signature of `{hook.name}` up to date."
                yield automatic(hook.function, message, changes, family.classes[:1])
        for cls in family.classes:
            for given in _legacy_arguments(project, cls):
                message = "The base class no longer takes a dict of callback functions."
                yield automatic(given, message, [remove(given)], family.classes[:1])


def _legacy_arguments(project: Project, cls: ast.ClassDef) -> Iterator[ast.expr]:
    """What a constructor passes on to Ray's, which took `legacy_callbacks_dict`."""
    method = project.classes.method(cls, "__init__")
    is_direct = all(project.names.matches(b, "ray.rllib.*DefaultCallbacks") for b in cls.bases)
    for call in Hook("__init__", method).forwards if method and is_direct else ():
        explicit = last_name(getattr(call.func, "value", call)) != "super"
        given = [*call.args[explicit:], *(k.value for k in call.keywords if k.arg)]
        yield from (node for node in given if isinstance(node, ast.Name | ast.Constant))


def _changes(project: Project, hook: Hook, trainer: ast.arg | None) -> Iterator[Change]:
    function = hook.function
    if new_name := _RENAMED_HOOKS.get(hook.name):
        yield rename(function, new_name)
        yield from (rename(call.func, new_name) for call in hook.forwards)
    if trainer:
        names = (n for n in all_nodes(function) if isinstance(n, ast.Name) and n.id == "trainer")
        yield from (rename(node, "algorithm") for node in (trainer, *names))
        keywords = (keyword for call in hook.forwards for keyword in call.keywords)
        yield from (
            rename(keyword, "algorithm") for keyword in keywords if keyword.arg == "trainer"
        )
    latest = _LATEST.get(hook.name)
    if latest and latest not in hook.parameters and not function.args.kwarg:
        yield add_item(function, "**kwargs")
