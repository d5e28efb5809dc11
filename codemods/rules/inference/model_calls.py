"""Code that shows observations to `policy.model` itself, to look at its logits or values."""

import ast

from ...configs.model_plan import model_plans
from ...configs.model_text import may_look_back
from ...engine.edits import Change, block, code, replace
from ...index.project import Project
from ...index.syntax import (
    all_nodes,
    argument,
    block_of,
    call_of,
    last_name,
    parent,
    source_of,
    statement_of,
    text_of,
)
from ..results.owners import Owners

_WITH_LOGITS = {"PPO", "APPO", "IMPALA", "MARWIL", "BC"}
_HARMLESS = ("print", "append", "item", "numpy", "detach", "cpu", "squeeze", "tolist", "argmax")


def called_model(project: Project, model: ast.expr, owners: Owners) -> Change | None:
    """For `model({"obs": x})`, and for the `model.value_function()` that follows it."""
    if not _takes_only_obs(project, owners):
        return None
    if call := _forward_call(project, model):
        given = ", ".join(map(code, [model, *call.args, *call.keywords]))
        return replace(call, f"{block('call_model', 'call_model')}({given})")
    call = call_of(parent(model)) if getattr(parent(model), "attr", 0) == "value_function" else None
    if call and _follows_forward(project, model):
        return replace(call, f"{block('call_model', 'last_values')}({code(model)})")
    return None


def _takes_only_obs(project: Project, owners: Owners) -> bool:
    plans = [plan for plan in model_plans(project) if plan.run in owners.runs]
    return (
        bool(plans)
        and not owners.use_rays_module
        and not any(map(may_look_back, plans))
        and all(run.algorithms and {*run.algorithms} <= _WITH_LOGITS for run in owners.runs)
        and not owners.may_set("observation_filter", "NoFilter")
        and not owners.may_set("_disable_preprocessor_api", False)
    )


def _forward_call(project: Project, model: ast.AST) -> ast.Call | None:
    outer = parent(model)
    call = call_of(outer if getattr(outer, "attr", None) == "forward" else model)
    given = call and argument(call, 0, "input_dict")
    if not given:
        return None
    origins = project.flow.origins(given)
    return call if all(_holds_only_obs(project, origin) for origin in origins) else None


def _holds_only_obs(project: Project, origin: ast.AST) -> bool:
    if not isinstance(origin, ast.Dict):
        return False
    if any(isinstance(parent(u), ast.Subscript | ast.Attribute) for u in project.flow.uses(origin)):
        return False
    keys, texts = set(map(text_of, origin.keys)), set(map(source_of, origin.values))
    return keys in ({"obs"}, {"obs", "obs_flat"}) and len(texts) == 1


def _follows_forward(project: Project, model: ast.expr) -> bool:
    """Whether nothing can have run the model since, as computing an action does."""
    statement = statement_of(model)
    block = block_of(statement)
    for earlier in reversed(block[: block.index(statement) + 1]):
        nodes = all_nodes(earlier)
        same = (n for n in nodes if type(n) is type(model) and ast.dump(n) == ast.dump(model))
        if earlier is not statement and any(_forward_call(project, node) for node in same):
            return isinstance(earlier, ast.Assign | ast.Expr | ast.With)
        calls = (node for node in nodes if isinstance(node, ast.Call))
        if not all(_cannot_run_it(project, call) for call in calls):
            return False
    return False


def _cannot_run_it(project: Project, call: ast.Call) -> bool:
    known = last_name(call) in (*_HARMLESS, "value_function", "get_policy", "float")
    return known or project.names.matches(call.func, "torch.*", "numpy.*")
