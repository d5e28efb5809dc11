"""Calls of `ModelCatalog.get_model_v2` inside a model, and the blocks that stand in for them."""

import ast

from ..index.project import Project
from ..index.syntax import all_nodes, argument, call_of, dict_items, enclosing, parent
from .family import Family
from .keys import is_store, keyed_use
from .vocabulary import CORE_WRAPPERS, DEFAULT_NETWORK, RECURRENT_NETWORK

_PARAMETERS = {"obs_space", "action_space", "num_outputs", "model_config", "framework", "name"}
_NOT_WITH_LSTM = {"lstm_use_prev_action", "lstm_use_prev_reward", "_time_major"}


def block_for(family: Family, function: ast.expr) -> tuple[str, str] | None:
    """None if the call may build a custom model, or a wrapper that has no replacement."""
    call = call_of(function)
    if call is None or len(call.args) > 6 or any(k.arg not in _PARAMETERS for k in call.keywords):
        return None
    given = argument(call, 3, "model_config")
    configured = {key for use in family.uses for key, value in use.options.items() if value}
    if given is None or configured & CORE_WRAPPERS.keys():
        return None
    enabled = _enabled_near(family.project, given)
    if enabled & {"custom_model", "use_attention"}:
        return None
    if "use_lstm" not in enabled:
        return DEFAULT_NETWORK
    return None if (enabled | configured) & _NOT_WITH_LSTM else RECURRENT_NETWORK


def _enabled_near(project: Project, options: ast.expr) -> set[str]:
    """The keys that may be set to something true, where the dict is made or in the same method."""
    found: set[str] = set()
    roots = enclosing(options, ast.FunctionDef) or options, *project.flow.origins(options)
    for node in (inner for root in roots for inner in all_nodes(root)):
        use = keyed_use(project, node) if isinstance(node, ast.expr) else None
        entries = dict_items(node) or []
        if use and is_store(use):
            entries = [(use.key, getattr(parent(use.node), "value", None))]
        elif isinstance(node, ast.keyword):  # As in `options.update(use_lstm=True)`.
            entries = [(node.arg, node.value)]
        found.update(k for k, v in entries if isinstance(k, str) and project.flow.constant(v))
    return found
