"""What the attributes of an old episode become."""

import ast
from collections.abc import Callable
from dataclasses import dataclass

from ...engine.edits import Change, block, code, operand, quoted, ref, rename, replace
from ...index.project import Project
from ...index.syntax import argument, call_of, is_read, parent, statement_of
from ..results.owners import Owners, Unconvertible

LONE_AGENT = "agent0"
# Ray's old stack has itself lost these.
NOT_ON_OLD_STACK = (
    *("last_observation_for", "last_raw_obs_for", "last_action_for", "last_reward_for"),
    *("prev_action_for", "prev_reward_for", "last_done_for", "last_terminated_for"),
    *("last_truncated_for", "_agent_to_last_info", "batch_builder"),
)
NO_COUNTERPART = {
    "media": 'Log it with `metrics_logger.log_value(..., reduce="item_series")`.',
    "rnn_state_for": 'Use `get_extra_model_outputs("state_out", -1)`, which gives a dict.',
    "last_pi_info_for": "Use `get_extra_model_outputs(key, -1)`.",
    "last_extra_action_outs_for": "Use `get_extra_model_outputs(key, -1)`.",
    "worker": "Use the hook's `env_runner` argument.",
    "policy_map": "Use the hook's `rl_module` argument.",
    **dict.fromkeys(
        ("batch_builder", "_agent_collectors", "_policies", "_agent_to_policy", "_agent_to_index")
        + ("agent_index", "policy_mapping_fn", "total_agent_steps", "active_agent_steps")
        + ("active_env_steps", "_agent_to_last_obs", "_agent_to_last_raw_obs")
        + ("_agent_to_last_action", "_agent_to_last_done", "_last_terminateds", "_last_truncateds")
        + ("set_last_info", "soft_reset"),
        "Use the getters of `SingleAgentEpisode` or `MultiAgentEpisode`.",
    ),
}


@dataclass
class Access:
    """One `episode.name`."""

    project: Project
    node: ast.Attribute
    owners: Owners
    argument: Callable[[str], str]
    """Asks the enclosing hook for one of the new stack's arguments."""
    before_first_step: bool

    @property
    def episode(self) -> str:
        return operand(self.node.value)

    @property
    def call(self) -> ast.Call:
        if (call := call_of(self.node)) is None:
            raise Unconvertible("Call the getters of the new episode classes.")
        return call

    @property
    def agent(self) -> ast.expr | None:
        return argument(self.call, 0, "agent_id")

    def whole(self, symbol: str, name: str = "agent_episodes") -> str:
        """A block that looks at all chunks of the episode."""
        return f"{block(name, symbol)}({code(self.node.value)}, {self.argument('env_runner')})"

    def own_episode(self) -> str:
        """The single-agent episode of the agent that the call names."""
        if self.agent is None:
            return self.episode
        return f"{self.whole('agent_chunks')}[{code(self.agent)}][-1]"


def _length(access: Access) -> list[Change]:
    node, multi_agent = access.node, access.owners.multi_agent
    changes: list[Change] = []
    if access.before_first_step and isinstance(check := parent(node), ast.Compare):
        # Some versions counted from -1 until the first observation.
        changes += (replace(n, "0") for n in check.comparators if ast.unparse(n) == "-1")
    if multi_agent is None:
        text = f"{block('episode_length', 'episode_length')}({code(node.value)})"
        return [replace(node, text), *changes]
    return [rename(node, "env_t" if multi_agent else "t"), *changes]


def _last_info(access: Access) -> list[Change]:
    if call_of(access.node) is None:
        return [replace(access.node, f"{access.whole('last_infos')}.get")]
    agent = access.agent
    if agent is None and not access.before_first_step and access.owners.multi_agent is not True:
        return [replace(access.call, f"{access.episode}.get_infos(-1)")]
    if agent is not None and "__common__" in access.project.flow.constants(agent):
        raise Unconvertible("The new episodes drop `__common__`: put it into an agent's info.")
    key = code(agent) if agent else quoted(LONE_AGENT, access.node)
    return [replace(access.call, f"{access.whole('last_infos')}.get({key})")]


def _all_infos(access: Access) -> list[Change]:
    text, outer = access.whole("last_infos"), parent(access.node)
    if any(access.project.strings("__common__")):
        raise Unconvertible("The new episodes drop `__common__`: put it into an agent's info.")
    by_key = isinstance(outer, ast.Subscript) or getattr(outer, "attr", None) == "get"
    if access.node.attr == "_last_infos" and not by_key:
        text = f"({{{quoted('__common__', access.node)}: {{}}, **{text}}})"
    return [replace(access.node, text)]


def _getter(template: str, *, alone: bool = False) -> Callable[[Access], list[Change]]:
    """`alone`: with several agents, the new getter gives something else."""

    def convert(access: Access) -> list[Change]:
        if alone and (access.agent is not None or access.before_first_step):
            raise Unconvertible("Use the episode's getters, which count env steps.")
        flatten = ref("ray.rllib.utils.spaces.space_utils.flatten_to_single_ndarray")
        return [replace(access.call, template.format(access.own_episode(), flatten=flatten))]

    return convert


def _last_reward(access: Access) -> list[Change]:
    text = f"{access.episode}.get_rewards(-1, fill=0.0)"
    if access.agent is not None:
        text = f"{access.whole('agent_rewards')}.get({code(access.agent)}, [0.0])[-1]"
    return [replace(access.call, text)]


def _observation(access: Access) -> list[Change]:
    if access.agent is not None and access.owners.may_set("observation_filter", "NoFilter"):
        raise Unconvertible("With several agents, hooks now run before the observation filter.")
    text = f"{block('last_observation', 'last_observation')}({access.own_episode()})"
    return [replace(access.call, text)]


def _raw_observation(access: Access) -> list[Change]:
    if access.owners.may_set("observation_filter", "NoFilter"):
        raise Unconvertible("The filter overwrites the episode's observation: pass it in `info`.")
    return [replace(access.call, f"{access.own_episode()}.get_observations(-1)")]


def _policy_for(access: Access) -> list[Change]:
    if access.agent is not None and access.owners.multi_agent:
        return [replace(access.call, f"{access.episode}.module_for({code(access.agent)})")]
    default = ref("ray.rllib.core.DEFAULT_MODULE_ID")
    if access.agent is None or access.owners.multi_agent is False:
        return [replace(access.call, default)]
    return [replace(access.call, f"({access.own_episode()}.module_id or {default})")]


def _batch_builder(access: Access) -> list[Change]:
    """Ray's example checked in this way that the episode had really ended."""
    statement = statement_of(access.node)
    if not isinstance(statement, ast.Assert) or "'dones'" not in ast.unparse(statement.test):
        raise Unconvertible(NO_COUNTERPART["batch_builder"])
    return [replace(statement.test, f"{access.episode}.is_done")]


def _as(text: Callable[[Access], str]) -> Callable[[Access], list[Change]]:
    return lambda access: [replace(access.node, text(access))]


CONVERSIONS: dict[str, Callable[[Access], list[Change]]] = {
    "length": _length,
    "total_env_steps": _length,
    "episode_id": _as(lambda a: f"int({a.episode}.id_, 16)"),
    "env_id": _as(lambda a: a.argument("env_index")),
    "total_reward": _as(lambda a: a.whole("episode_return", "episode_chunks")),
    "agent_rewards": _as(lambda a: a.whole("agent_returns")),
    "_agent_reward_history": _as(lambda a: a.whole("agent_rewards")),
    "get_agents": lambda a: [replace(a.call, f"list({a.whole('agent_chunks')})")],
    "policy_for": _policy_for,
    "last_info_for": _last_info,
    "_last_infos": _all_infos,
    "_agent_to_last_info": _all_infos,
    "last_observation_for": _observation,
    "last_raw_obs_for": _raw_observation,
    "last_action_for": _getter("{flatten}({0}.get_actions(-1))", alone=True),
    "prev_action_for": _getter("{flatten}({0}.get_actions(-2, fill=0))", alone=True),
    "last_reward_for": _last_reward,
    "prev_reward_for": _getter("{0}.get_rewards(-2, fill=0.0)", alone=True),
    "last_done_for": _getter("{0}.is_done"),
    "last_terminated_for": _getter("{0}.is_terminated"),
    "last_truncated_for": _getter("{0}.is_truncated"),
    "batch_builder": _batch_builder,
}
# The same names are properties now.
FORMER_METHODS = ("is_done", "is_terminated", "is_truncated")
for _name in FORMER_METHODS:
    CONVERSIONS[_name] = _getter("{0}." + _name)


def convert(access: Access) -> list[Change]:
    """Raises `Unconvertible`."""
    name = access.node.attr
    if not is_read(access.node):
        raise Unconvertible("The new episodes take no such value. Keep it in `custom_data`.")
    if name not in CONVERSIONS:
        raise Unconvertible(NO_COUNTERPART[name])
    return CONVERSIONS[name](access)
