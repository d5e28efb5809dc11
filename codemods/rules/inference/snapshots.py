"""Self-play: `add_policy` calls that put a frozen copy of a trained policy into the game."""

import ast
from dataclasses import dataclass

from ...configs.runs import Run
from ...index.project import Project, fact
from ...index.syntax import argument, call_of, is_name, last_name, parent, text_of
from ..results.owners import Owners
from .roles import Role, accesses, roles

_COPIED = ("config", "observation_space", "action_space")
_UNDERSTOOD = {"policy_id", "policy_cls", "policy_mapping_fn", *_COPIED}


@dataclass(frozen=True)
class Snapshot:
    call: ast.Call
    owners: Owners
    policy_id: ast.expr
    like: ast.expr
    """The policy whose class the new one gets."""
    mapping: ast.expr | None


@fact
def snapshots(project: Project) -> list[Snapshot]:
    calls = (call_of(node) for node in accesses(project, "add_policy"))
    return list(filter(None, (_snapshot(project, call) for call in calls if call)))


def _snapshot(project: Project, call: ast.Call) -> Snapshot | None:
    algorithm, policy_id = getattr(call.func, "value", call), argument(call, 0, "policy_id")
    like = _instance_of(argument(call, 1, "policy_cls"))
    if policy_id is None or like is None or len(call.args) > 2:
        return None
    found = roles(project)
    if found.of(algorithm) != {Role.ALGORITHM} or found.of(like) != {Role.POLICY}:
        return None
    given = {keyword.arg: keyword.value for keyword in call.keywords}
    copies = all(ast.unparse(given[k]) == f"{ast.unparse(like)}.{k}" for k in _COPIED if k in given)
    owners = found.owners(algorithm)
    frozen = all(_stays_frozen(run, text_of(policy_id), set(given)) for run in owners.runs)
    if not (given.keys() <= _UNDERSTOOD and copies and owners.runs and frozen):
        return None
    return Snapshot(call, owners, policy_id, like, given.get("policy_mapping_fn"))


def _instance_of(cls: ast.expr | None) -> ast.expr | None:
    if isinstance(cls, ast.Call) and is_name(cls.func, "type") and len(cls.args) == 1:
        return cls.args[0]
    return cls.value if isinstance(cls, ast.Attribute) and cls.attr == "__class__" else None


def _stays_frozen(run: Run, policy_id: str | None, keywords: set[str | None]) -> bool:
    """Whether the copy's weights are all that counts: it has no optimiser, filter or epsilon."""
    trained = run.constant("policies_to_train")
    fixed = isinstance(trained, list | tuple | set) and policy_id not in trained
    own_models = "config" not in keywords and run.policies.config.find("model")
    unfiltered = run.constant("observation_filter", "NoFilter") == "NoFilter"
    return fixed and unfiltered and not own_models and run.algorithm in ("PPO", "APPO", "IMPALA")


def is_in_snapshot(project: Project, use: ast.AST) -> bool:
    """Whether a policy only tells such a call its class, config or spaces."""
    outer = parent(parent(use))
    call = parent(outer) if isinstance(outer, ast.keyword) else outer
    return any(snapshot.call is call for snapshot in snapshots(project))


def copies_state(project: Project, method: ast.Attribute) -> bool:
    """Whether this `get_state` or `set_state` only serves to fill such a copy."""
    call = call_of(method)
    if call is None or call.keywords:
        return False
    if method.attr == "set_state":
        origins = project.flow.origins(call.args[0]) if len(call.args) == 1 else []
        sources = [getattr(origin, "func", origin) for origin in origins]
        return bool(sources) and all(
            isinstance(one, ast.Attribute)
            and one.attr == "get_state"
            and copies_state(project, one)
            for one in sources
        )
    ends = [parent(use) for use in project.flow.uses(call) if not project.flow.sinks(use)]
    return bool(ends) and all(_fills_snapshot(project, end) for end in ends)


def _fills_snapshot(project: Project, node: ast.AST) -> bool:
    if not isinstance(node, ast.Call) or last_name(node) != "set_state":
        return False
    origins = project.flow.origins(getattr(node.func, "value", node))
    return {snapshot.call for snapshot in snapshots(project)}.issuperset(origins)
