"""Finds the PPO subclasses that only add a centralised critic, and the code that they make idle."""

import ast
from dataclasses import dataclass

from ...configs.runs import Run, runs
from ...configs.scripts import is_untrained
from ...index.names import fits
from ...index.project import Project, fact
from ...index.syntax import (
    all_nodes,
    ancestors,
    is_docstring,
    is_read,
    last_name,
    module_of,
    parent,
)
from .hooks import CRITIC, PPO_POLICY, Postprocessing, critic_aliases, loss_columns
from .live_code import DoesMore, LiveCode

_PICKER = "get_default_policy_class"
_HOOKS = {"__init__", "loss", "postprocess_trajectory"}


@dataclass(eq=False)
class CentralAlgorithm:
    cls: ast.ClassDef
    runs: list[Run]
    picker: ast.FunctionDef
    postprocessing: Postprocessing
    idle: list[ast.stmt]
    """The policies, for either framework, and the helpers that only they use."""

    def replaces(self, node: ast.AST) -> bool:
        holders = {self.picker, self.postprocessing.live.function, *self.idle}
        is_kept = node in self.postprocessing.gathering.nodes
        return not is_kept and not holders.isdisjoint(ancestors(node))


@fact
def central_algorithms(project: Project) -> dict[ast.AST, CentralAlgorithm | DoesMore]:
    """Each algorithm class of a run that picks a policy with such a critic."""
    users: dict[ast.ClassDef, list[Run]] = {}
    for run in runs(project) if project.files.holding(CRITIC) else ():
        for cls in dict.fromkeys(trainable.custom for trainable in run.trainables):
            if isinstance(cls, ast.ClassDef) and CRITIC in module_of(cls).text:
                users.setdefault(cls, []).append(run)
    found: dict[ast.AST, CentralAlgorithm | DoesMore] = {}
    for cls, own in users.items():
        try:
            if picker := project.classes.method(cls, _PICKER):
                found[cls] = _recognised(project, cls, picker, own)
        except DoesMore as reason:
            found[cls] = reason
    return found


def converted_algorithms(project: Project) -> list[CentralAlgorithm]:
    return [
        one for one in central_algorithms(project).values() if isinstance(one, CentralAlgorithm)
    ]


def _members(cls: ast.ClassDef) -> set[str]:
    body = (s for s in cls.body if not is_docstring(s) and not isinstance(s, ast.Pass))
    return {s.name if isinstance(s, ast.FunctionDef) else "" for s in body}


def _recognised(
    project: Project, cls: ast.ClassDef, picker: ast.FunctionDef, users: list[Run]
) -> CentralAlgorithm:
    is_ppo = len(cls.bases) == 1 and project.names.matches(cls.bases[0], "ray.rllib.*.PPO")
    if not is_ppo or _members(cls) != {_PICKER} or project.classes.children(cls):
        raise DoesMore("the algorithm does more than pick a policy for PPO")
    for run in users:
        given = (
            spec.policy_class for spec in run.policies.specs if not is_untrained(project, spec)
        )
        if not run.multi_agent or any(c and project.flow.constant(c) is not None for c in given):
            raise DoesMore("not every trained agent is known to get that policy")
        if not all(run.constant(key, True) is True for key in ("use_gae", "use_critic")):
            raise DoesMore("its config turns GAE or the critic off")
    policy = _policy(project, picker)
    methods = {name: project.classes.method(policy, name) for name in _HOOKS}
    constructor, loss = methods["__init__"], methods["loss"]
    if not loss or not (postprocess := methods["postprocess_trajectory"]):
        raise DoesMore("its policy does not use the critic for both the advantages and the loss")
    aliases = critic_aliases(project, constructor) if constructor else set()
    postprocessing = Postprocessing(project, postprocess, aliases)
    if loss_columns(project, loss, aliases) != postprocessing.columns:
        raise DoesMore("its loss gives the critic other inputs than its postprocessing")
    function = postprocessing.live.function
    idle = _only_reached_from(project, picker, postprocessing)
    if not {policy, function} <= set(idle) or function.lineno > cls.lineno:
        raise DoesMore("its policy is also used elsewhere, or stands in another file")
    return CentralAlgorithm(
        cls, users, picker, postprocessing, [s for s in idle if s is not function]
    )


def _policy(project: Project, picker: ast.FunctionDef) -> ast.ClassDef:
    live = LiveCode.of_method(project, picker, "algorithm", "config")
    match live.steps:
        case [ast.Return(value=ast.expr() as value)]:
            match project.names.resolve(live.chosen(value)):
                case [ast.ClassDef() as policy]:
                    line = [base for base in project.classes.mro(policy) if base != "object"]
                    *own, stock = line
                    if isinstance(stock, str) and fits(stock, (PPO_POLICY,)):
                        if all(_only_has_hooks(base, base is policy) for base in own):
                            return policy
    raise DoesMore("its policy is not PPO's with another loss and postprocessing alone")


def _only_has_hooks(base: object, is_policy: bool) -> bool:
    if not isinstance(base, ast.ClassDef) or base.decorator_list:
        return False
    methods = (node for node in base.body if isinstance(node, ast.FunctionDef))
    plain = all(last_name(d) == "override" for method in methods for d in method.decorator_list)
    return plain and _members(base) <= (_HOOKS if is_policy else {"__init__"})


def _only_reached_from(
    project: Project, picker: ast.FunctionDef, postprocessing: Postprocessing
) -> list[ast.stmt]:
    """The definitions of its file that nothing needs but it."""
    module, found = module_of(picker), dict[ast.stmt, ast.AST]()
    waiting: list[ast.AST] = [picker]
    while waiting:
        for node in all_nodes(waiting.pop()):
            is_used = isinstance(node, ast.Name) and is_read(node)
            for binder in project.names.targets(node) if is_used else ():
                statement = parent(binder) if isinstance(binder, ast.Name) else binder
                if isinstance(statement, ast.stmt) and parent(statement) is module.tree:
                    is_new = statement not in found and statement is not parent(picker)
                    if is_new and _defines_code(project, statement):
                        found[statement] = binder
                        waiting.append(statement)

    def is_needed(binder: ast.AST) -> bool:
        return any(
            use in postprocessing.gathering.nodes or {picker, *found}.isdisjoint(ancestors(use))
            for use in project.names.references(binder)
        )

    while needed := [statement for statement, binder in found.items() if is_needed(binder)]:
        found = {statement: found[statement] for statement in found if statement not in needed}
    return list(found)


def _defines_code(project: Project, statement: ast.AST) -> bool:
    """A function, a class, or a class that one of the project's factories makes."""
    match statement:
        case ast.Assign([ast.Name()], ast.Call(func)):
            made = (
                node
                for factory in project.names.resolve(func)
                for node in getattr(factory, "body", ())
            )
            return any(isinstance(node, ast.ClassDef) for node in made)
    return isinstance(statement, ast.FunctionDef | ast.ClassDef)
