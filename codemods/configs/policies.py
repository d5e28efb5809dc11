"""The policies of a multi-agent config."""

import ast
from dataclasses import dataclass, field

from ..index.project import Project
from ..index.syntax import argument, is_name, last_name, text_of
from .collected import collections
from .settings import Entry, Form, Settings, merged
from .tracing import tracer

_FIELDS = ("policy_class", "observation_space", "action_space", "config")


@dataclass(eq=False)
class Policy:
    """One `PolicySpec` or 4-tuple, which may serve several ids."""

    entry: Entry
    node: ast.expr
    policy_class: ast.expr | None
    observation_space: ast.expr | None
    action_space: ast.expr | None
    given_config: ast.expr | None
    config: Settings
    model: Settings


@dataclass(eq=False)
class Policies:
    given: list[Entry] = field(default_factory=list)
    """The entries for `policies`."""
    mapping: Settings = field(default_factory=Settings)
    ids: list[str] | None = field(default_factory=list)
    """None if only the running code tells."""
    specs: list[Policy] = field(default_factory=list)
    opaque: list[ast.AST] = field(default_factory=list)
    """Values that may hold specs which the code does not show."""
    config: Settings = field(default_factory=Settings)
    """The configs of all specs."""

    @property
    def is_literal(self) -> bool:
        """Whether one dict spells out each id with its spec."""
        entries = self.mapping.entries
        inline = [policy.node for policy in self.specs] == [entry.value for entry in entries]
        whole = len({entry.holder for entry in entries}) == 1 and len(self.mapping.bases) == 1
        return inline and whole and self.ids is not None and not self.opaque


def policies_in(project: Project, settings: Settings) -> Policies:
    given = settings.find("policies")
    if not given and not settings.reads_of("policies"):
        return Policies()
    mapping = tracer(project).inside(settings, "policies")
    found = Policies(given, mapping)
    ids = [entry.key for entry in mapping.entries]
    entries = list(mapping.entries)
    for origin in mapping.opaque:
        if isinstance(origin, ast.Set | ast.List | ast.Tuple):
            ids += map(tracer(project).key, origin.elts)
            continue
        ids.append(None)
        if paired := _paired(project, origin):
            entries += paired
        elif not _holds_only_ids(origin):
            found.opaque.append(origin)
    found.ids = None if None in ids else list(dict.fromkeys(filter(None, ids)))
    for entry in entries:
        for origin in project.flow.origins(entry.value):
            if policy := _policy(project, entry, origin):
                found.specs.append(policy)
            else:
                found.opaque.append(origin)
    found.config = merged(policy.config for policy in found.specs)
    return found


def _paired(project: Project, node: ast.AST) -> list[Entry]:
    """The specs of `dict.fromkeys(ids, spec)` and of `zip(ids, specs)`."""
    if not isinstance(node, ast.Call) or len(node.args) != 2:
        return []
    ids, given = node.args
    specs: list[ast.AST] = [given] if last_name(node) == "fromkeys" else []
    if is_name(node.func, "zip"):
        specs = [member for one in collections(project, given) for member in one.members]
    return [Entry(None, ids, spec, node, Form.ITEM) for spec in specs if isinstance(spec, ast.expr)]


def _holds_only_ids(node: ast.AST) -> bool:
    if isinstance(node, ast.BinOp):  # Dicts can be neither added nor subtracted.
        return isinstance(node.op, ast.Add | ast.Sub)
    return isinstance(node, ast.SetComp | ast.ListComp) or last_name(node) in (
        *("set", "list", "sorted", "tuple", "keys", "get_agent_ids"),
        *("agents", "possible_agents", "_agent_ids", "agent_ids"),
    )


def _policy(project: Project, entry: Entry, node: ast.AST) -> Policy | None:
    if not isinstance(node, ast.expr):
        return None
    parts: list[ast.expr | None]
    elements: list[ast.expr] = getattr(node, "elts", [])
    if [isinstance(element, ast.Starred) for element in elements] == [False, True, False]:
        parts = [elements[0], None, None, elements[2]]
    elif len(elements) == len(_FIELDS):
        parts = list(elements)
    elif isinstance(node, ast.Call) and project.names.matches(node.func, "ray.rllib.*PolicySpec"):
        if any(keyword.arg is None for keyword in node.keywords):
            return None
        parts = [argument(node, position, name) for position, name in enumerate(_FIELDS)]
    else:
        return None
    cls, observations, actions, config = (
        None if isinstance(part, ast.Constant) and not text_of(part) else part for part in parts
    )
    settings = tracer(project).trace([], [config] if config else [])
    model = tracer(project).inside(settings, "model")
    return Policy(entry, node, cls, observations, actions, config, settings, model)
