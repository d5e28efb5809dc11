"""The dicts that callbacks kept on an old episode: `user_data`, `custom_metrics`, `hist_data`."""

import ast
from collections.abc import Iterator
from itertools import combinations

from ...engine.edits import (
    Change,
    Edit,
    block,
    code,
    insert_after,
    operand,
    quoted,
    rename,
    replace,
)
from ...index.project import Project
from ...index.syntax import (
    all_nodes,
    ancestors,
    block_of,
    dict_items,
    is_read,
    module_of,
    parent,
    text_of,
)
from ..results.owners import Unconvertible
from ..results.values import step_from
from .hooks import Family, Hook

LOGGED = {"custom_metrics": "episode_metrics", "hist_data": "episode_series"}
DICTS = ("user_data", *LOGGED)
_LOOPS = (ast.For, ast.While, ast.Try, ast.FunctionDef, ast.Lambda)


def is_set_once(sites: list[ast.Attribute], family: Family) -> bool:
    """Whether each metric is plainly set at most once, so that it can be logged on the spot."""
    hooks = family.named("on_episode_end")
    stores: list[tuple[str, ast.stmt]] = []
    for site in sites:
        step = step_from(site)
        statement = parent(step.node) if step and step.how == "index" else None
        if site.attr != "custom_metrics" or not step or not isinstance(statement, ast.Assign):
            return False
        repeater = next(outer for outer in ancestors(statement) if isinstance(outer, _LOOPS))
        key = text_of(step.key)
        if statement.targets != [step.node] or not key or len(hooks) != 1:
            return False
        if repeater is not hooks[0].function:
            return False
        stores.append((key, statement))
    return all(a != b or _exclusive(one, other) for (a, one), (b, other) in combinations(stores, 2))


def _exclusive(one: ast.stmt, other: ast.stmt) -> bool:
    """Whether two statements stand in different branches of one `if`."""

    def branches(statement: ast.stmt) -> dict[ast.AST, int]:
        line = (s for s in (statement, *ancestors(statement)) if isinstance(s, ast.stmt))
        return {parent(s): id(block_of(s)) for s in line if isinstance(parent(s), ast.If)}

    theirs = branches(other)
    return any(theirs.get(test, own) != own for test, own in branches(one).items())


def log_on_the_spot(site: ast.Attribute, logger: str) -> list[Change]:
    store = parent(site)
    statement = parent(store)
    value = statement.value
    given = operand(value) if isinstance(value, ast.Tuple) else code(value)
    text = f"{block('log_metric', 'log_metric')}({logger}, {code(store.slice)}, {given})"
    return [replace(statement, text)]


def keep_in_custom_data(site: ast.Attribute, apart: bool) -> list[Change]:
    """`apart` keeps `user_data` from seeing the metrics that wait in `custom_data`."""
    if site.attr in LOGGED:
        text = f"{block('episode_metrics', LOGGED[site.attr])}({code(site.value)})"
    elif apart:
        text = f"{operand(site.value)}.custom_data.setdefault({quoted('user_data', site)}, {{}})"
    elif is_read(site):
        return [rename(site, "custom_data")]
    else:
        text = f"{operand(site.value)}.custom_data"
    if is_read(site):
        return [replace(site, text)]
    statement = parent(site)
    value = getattr(statement, "value", None)
    plain = isinstance(statement, ast.Assign) and len(statement.targets) == 1
    pairs = dict_items(value) if value else None
    names = {getattr(node, "attr", None) for node in all_nodes(value)} if value else set()
    # Another kind of dict, or one that is also held elsewhere, would not act the same as a copy.
    fresh = pairs is not None or isinstance(value, ast.DictComp)
    if not plain or not value or site.attr in names or not (fresh or site.attr in LOGGED):
        raise Unconvertible("`custom_data` cannot be replaced: keep the value under a key of it.")
    module = module_of(statement)
    separator = "\n" if module.starts_line(module.start(statement)) else "; "
    lines = [f"{text}.clear()", *([f"{text}.update({code(value)})"] if pairs != [] else [])]
    return [replace(statement, separator.join(lines))]


def is_used_whole(project: Project, site: ast.Attribute) -> bool:
    """Whether more is done with the dict than to look keys up."""
    uses = (use for use in project.flow.uses(site) if is_read(use) or use is site)
    return any(not step_from(use) and not project.flow.sinks(use) for use in uses)


def log_at_the_end(family: Family, project: Project) -> Iterator[tuple[ast.AST, Edit]]:
    """Has every `on_episode_end` of the family log what the hooks have collected."""
    decorator = "@" + block("episode_metrics", "logs_episode_metrics")
    ends: list[Hook] = family.named("on_episode_end")
    if any(isinstance(hook.function, ast.Lambda) for hook in ends) or not (ends or family.classes):
        raise Unconvertible("Log it with `metrics_logger` in `on_episode_end`.")
    for hook in ends:
        decorators = getattr(hook.function, "decorator_list", ())
        if not any("logs_episode_metrics" in ast.unparse(node) for node in decorators):
            start = module_of(hook.function).start(hook.function)
            yield hook.function, Edit(start, start, decorator + "\n")
    for cls in family.classes:
        bases = project.classes.own_mro(cls)[1:]
        is_first = project.classes.inherits(cls, "ray.*") and not any(
            project.classes.inherits(base, "ray.*") for base in bases if base in family.classes
        )
        below = project.classes.descendants(cls)
        if is_first and not all(project.classes.member(one, "on_episode_end") for one in below):
            method = "def on_episode_end(self, **kwargs):\n    super().on_episode_end(**kwargs)"
            yield cls, insert_after(cls.body[-1], f"\n{decorator}\n{method}")
