"""What the code shows about a config's environment."""

import ast
import re
from dataclasses import dataclass, field

from ..index.project import Project, fact
from ..index.syntax import argument, is_read, last_name, returns, text_of
from .tracing import tracer

_FLAT_IDS = re.compile(
    r"(CartPole|Pendulum|MountainCar(Continuous)?|Acrobot|LunarLander(Continuous)?"
    r"|BipedalWalker(Hardcore)?|HalfCheetah|Hopper|Walker2d|Ant|Humanoid(Standup)?|Swimmer"
    r"|Reacher|Pusher|Inverted(Double)?Pendulum)-v\d"
)
_DISCRETE_IDS = re.compile(r"(CartPole|MountainCar|Acrobot|LunarLander)-v\d")
_ATARI_IDS = re.compile(r"(ale_py:)?ALE/.*|\w+(NoFrameskip|Deterministic)-v\d|(Pong|Breakout)-v\d")
_MULTI_AGENT = ("ray.rllib.*MultiAgentEnv", "ray.rllib.*PettingZooEnv")
_ADAPTERS = ("numbered_copies", "observed_steps", "any_agents")


@dataclass
class Environment:
    kinds: list[ast.AST] = field(default_factory=list)
    """Classes of the project, ids, and calls or values that tell nothing more."""
    multi_agent: bool = False
    flat: bool = False
    """Every observation is a vector that the old preprocessor left as it was."""
    atari: bool = False
    continuous: bool = False
    """Every action space is a Box."""


@fact
def _creators_by_name(project: Project) -> dict[str, list[ast.expr]]:
    found: dict[str, list[ast.expr]] = {}
    for call in project.calls_to("ray.tune*.register_env"):
        name = project.flow.constant(argument(call, 0, "name"))
        creator = argument(call, 1, "env_creator")
        if isinstance(name, str) and creator:
            found.setdefault(name, []).append(creator)
    return found


def registered_creators(project: Project, name: str) -> list[ast.expr]:
    return _creators_by_name(project).get(name, [])


def adapted_by(node: ast.AST) -> ast.expr | None:
    """The creator inside the call of a building block that adapts one."""
    is_adapter = isinstance(node, ast.Call) and last_name(node) in _ADAPTERS
    return argument(node, 0) if is_adapter and isinstance(node, ast.Call) else None


def _kinds(project: Project, value: ast.AST) -> list[ast.AST]:
    def through(node: ast.AST) -> list[ast.AST] | None:
        if inner := adapted_by(node):
            return [inner]
        if isinstance(node, ast.Lambda):
            return [node.body]
        if isinstance(node, ast.FunctionDef):
            return [statement.value for statement in returns(node) if statement.value]
        if name := text_of(node):
            return list(registered_creators(project, name))
        if isinstance(node, ast.Call) and project.names.matches(node.func, "gym*.make"):
            return list(node.args[:1])
        if isinstance(node, ast.Call) and (cls := project.flow.class_of(node)):
            return [cls]
        return tracer(project).choices(node)

    return project.flow.origins(value, through)


def _spaces(project: Project, cls: ast.ClassDef, name: str = "observation_space") -> list[ast.AST]:
    """The origins of one of the class's spaces."""
    binders = list(project.classes.member(cls, name))
    for owner in project.classes.own_mro(cls):
        accesses = project.flow.self_accesses(owner).get(name, ())
        binders += (node for node in accesses if not is_read(node))
    return [origin for binder in binders for origin in project.flow.origins(binder)]


def _is_flat(project: Project, space: ast.AST) -> bool:
    if not isinstance(space, ast.Call) or not project.names.matches(space.func, "gym*.Box"):
        return False
    dtype = argument(space, 3, "dtype")
    if dtype is not None and "float" not in ast.unparse(dtype):
        return False
    shape = argument(space, 2, "shape")
    shapes = project.flow.origins(shape) if shape else []
    sizes = [getattr(origin, "elts", []) for origin in shapes]
    return bool(sizes) and all(
        len(size) == 1 and project.flow.constant(size[0]) != 128 for size in sizes
    )


def _is_continuous(project: Project, kind: ast.AST) -> bool:
    if name := text_of(kind):
        return bool(_FLAT_IDS.fullmatch(name)) and not _DISCRETE_IDS.fullmatch(name)
    spaces = _spaces(project, kind, "action_space") if isinstance(kind, ast.ClassDef) else []
    return bool(spaces) and all(
        isinstance(space, ast.Call) and project.names.matches(space.func, "gym*.Box")
        for space in spaces
    )


def _is_multi_agent(project: Project, kind: ast.AST) -> bool:
    if isinstance(kind, ast.ClassDef):
        return project.classes.inherits(kind, *_MULTI_AGENT)
    return project.names.matches(getattr(kind, "func", kind), *_MULTI_AGENT)


def environment_of(project: Project, values: list[ast.expr]) -> Environment:
    found = Environment([kind for value in values for kind in _kinds(project, value)])
    flat: list[bool] = []
    for kind in found.kinds:
        name = text_of(kind) or ""
        spaces = _spaces(project, kind) if isinstance(kind, ast.ClassDef) else []
        flat += [_is_flat(project, space) for space in spaces] or [bool(_FLAT_IDS.fullmatch(name))]
        found.multi_agent |= _is_multi_agent(project, kind)
        found.atari |= bool(_ATARI_IDS.fullmatch(name))
    found.flat = bool(flat) and all(flat)
    found.continuous = bool(flat) and all(_is_continuous(project, kind) for kind in found.kinds)
    return found
