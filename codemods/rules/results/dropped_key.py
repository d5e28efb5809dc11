import ast
from collections.abc import Iterator

from ...configs.key_tables import GONE
from ...configs.keys import RENAMED
from ...engine.findings import Finding, Stage, manual, rule
from ...index.module import Module
from ...index.project import Project
from ...index.syntax import call_of, is_read, module_of, parent, text_of
from ..inference.roles import algorithm_attributes
from .chains import chains
from .names import Use, uses_at
from .owners import is_generated, owners_of, uses_rllib
from .paths import DROPPED, DROPPED_BY_NEW_STACK
from .values import Step, own_keys, step_from, step_with, values

_CONFIG = "config"


@rule(
    "RM432",
    Stage.TWO,
    before='name = algo.train()["experiment_id"]',
    after='name = algo.train()["trial_id"]',
)
def dropped_key(project: Project) -> Iterator[Finding]:
    """A result no longer has this key, and no other holds the same value.

    That includes old keys in its `config`. What Ray's old stack lacks too holds no run back.
    """
    for module in _modules(project):
        for key, advice in DROPPED.items():
            for place in _reads(project, module, key):
                message = f"Today's Ray does not report `{key}`. {advice}"
                yield manual(place, message, on_old_stack=True)
        for key, advice in DROPPED_BY_NEW_STACK.items():
            for place in _reads(project, module, key):
                held = values(project).nested(getattr(place, "value", place))
                owners = owners_of(project, place, (v.algorithm or v.origin for v in held))
                yield owners.manual(place, f"The new stack does not report `{key}`. {advice}")
        for place, key in _config_reads(project, module):
            advice = f"It is now `{RENAMED[key]}`." if key in RENAMED else "Ray dropped it."
            message = f"A result's config no longer has `{key}`. {advice}"
            yield manual(place, message, on_old_stack=True)


def _modules(project: Project) -> list[Module]:
    """The files that results are known to reach. A search for these keys would parse more."""
    if not uses_rllib(project):
        return []
    calls = (call_of(node) for node in algorithm_attributes(project) if node.attr == "train")
    held = [use for call in calls if call for use in project.flow.uses(call)]
    found = [*project.ray_modules, *map(module_of, [*held, *(c.node for c in chains(project))])]
    return [module for module in dict.fromkeys(found) if not is_generated(module.tree)]


def _reads(project: Project, module: Module, key: str) -> list[ast.AST]:
    """Where the key is looked up in a whole result, or named to Tune or to one of its tables."""
    spelled = module.strings.get(key, ())
    if not spelled or key in own_keys(project):
        return []
    found: list[ast.AST] = []
    for node, use in ((one, use) for one in spelled for use in project.flow.uses(one)):
        step = step_with(use)
        if step and _holds(project, step.container, ()):
            if isinstance(getattr(step.node, "ctx", None), ast.Store):
                return []
            found += [step.node] if _needs_value(step) else []
        else:
            found += (at for at, kind in uses_at(project, use, node) if kind > Use.DISPLAY)
    return found


def _holds(project: Project, node: ast.AST, path: tuple[str, ...]) -> bool:
    return any(value.path == path for value in values(project).nested(node))


def _needs_value(step: Step) -> bool:
    discards = step.how == "pop" and step.default and isinstance(parent(step.node), ast.Expr)
    return step.how in ("index", "get", "pop") and not discards


def _config_reads(project: Project, module: Module) -> Iterator[tuple[ast.AST, str]]:
    for outer in filter(None, map(step_with, module.strings.get(_CONFIG, ()))):
        for step in filter(None, map(step_from, project.flow.uses(outer.node))):
            key = text_of(step.key) or ""
            is_old = (key in RENAMED or key in GONE) and (step.how != "index" or is_read(step.node))
            if is_old and _needs_value(step) and _holds(project, outer.container, ()):
                yield step.node, key
    for key in (*RENAMED, *GONE) if f"{_CONFIG}/" in module.text else ():
        yield from ((place, key) for place in _reads(project, module, f"{_CONFIG}/{key}"))
