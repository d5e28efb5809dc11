"""What the attributes of a rollout worker, and of its `BaseEnv`, become."""

import ast

from ...engine.edits import Change, block, code, operand, rename, replace
from ...index.project import Project
from ...index.syntax import call_of, is_read, parent
from ..results.owners import Unconvertible

_SAME = ("worker_index", "num_workers", "config", "foreach_env", "stop", "ping", "apply")
_KEPT = (*_SAME, "module", "metrics", "get_state", "set_state", "num_envs", "env", "get_metrics")
_OLD_ONLY = (
    *("get_policy", "policy_map", "policy_dict", "policy_mapping_fn", "for_policy", "filters"),
    *("foreach_policy", "foreach_policy_to_train", "foreach_trainable_policy", "preprocessors"),
    *("set_weights", "get_weights", "get_filters", "sync_filters", "global_vars", "io_context"),
    *("get_global_vars", "set_global_vars", "async_env", "env_context", "env_creator", "sampler"),
    *("learn_on_batch", "callbacks", "set_policy_mapping_fn", "add_policy"),
    *("set_is_policy_to_train", "set_policies_to_train", "foreach_env_with_context", "save"),
    *("restore", "input_reader", "output_writer"),
)


def sub_environments(runner: ast.expr) -> str:
    return f"{block('sub_environments', 'sub_environments')}({code(runner)})"


def runner_attribute(
    project: Project, node: ast.Attribute, surely_old: bool = True
) -> list[Change]:
    """Raises `Unconvertible`. Names that both stacks have change only if the code is old."""
    outer = parent(node)
    if node.attr == "policy_config":
        return [rename(node, "config")]
    if node.attr == "multiagent":
        return [rename(node, "config.is_multi_agent")]
    if node.attr == "env_context" and getattr(outer, "attr", None) in _SAME[:2]:
        return [replace(node, operand(node.value))]
    if node.attr == "env" and is_read(node):
        following = {getattr(parent(use), "attr", None) for use in project.flow.uses(node)}
        is_vector = "envs" in following or getattr(parent(outer), "attr", None) == "envs"
        if surely_old and not is_vector:
            return [replace(node, f"{sub_environments(node.value)}[0]")]
        return []
    if node.attr == "sample" and surely_old:
        raise Unconvertible("An env runner's `sample` returns episodes, not a batch.")
    doubtful = surely_old and node.attr not in _KEPT
    if node.attr in _OLD_ONLY or (doubtful and all(map(is_read, project.attributes(node.attr)))):
        raise Unconvertible(
            "Env runners hold `module`, `config` and a vector `env`; their weights come from the "
            "learners."
        )
    return []


def base_env_attribute(node: ast.Attribute) -> list[Change]:
    """The receiver has become the env runner. Raises `Unconvertible`."""
    envs = sub_environments(node.value)
    if node.attr == "vector_env" and isinstance(parent(node), ast.Attribute):
        node = parent(node)
    call = call_of(node)
    if node.attr in ("get_sub_environments", "get_unwrapped") and call:
        if not call.args and not call.keywords:
            return [replace(call, envs)]
    elif node.attr == "envs" and is_read(node):
        return [replace(node, envs)]
    elif node.attr == "num_envs":
        return [replace(node, f"len({envs})")]
    raise Unconvertible("Hooks get a gymnasium vector `env` in place of `base_env`.")
