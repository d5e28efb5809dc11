"""What the source shows of a model's spaces. Anything less than certain is left to `setup`."""

import ast
from collections.abc import Callable, Iterator

from ..index.flow import UNKNOWN
from ..index.project import Project
from ..index.syntax import argument, is_read, last_name, returns, text_of
from .contract import ModelUse
from .family import Family

# Their observations are short float vectors, their actions Discrete or a float vector.
_PLAIN_ENVS = ("CartPole-v", "Pendulum-v", "MountainCar", "Acrobot-v", "LunarLander")
_VECTOR = ast.parse("Box(shape=(1,))", mode="eval").body


def _env_classes(project: Project, env: ast.AST, depth: int = 0) -> list[ast.ClassDef | str] | None:
    found: list[ast.ClassDef | str] = []
    for origin in project.flow.origins(env):
        if name := text_of(origin):
            calls = project.calls_to("ray.*register_env")
            creators = [
                argument(c, 1)
                for c in calls
                if project.flow.constant(argument(c, 0)) in (name, UNKNOWN)
            ]
            if not creators:
                found.append(name)
            steps = creators
        elif isinstance(origin, ast.ClassDef):
            found.append(origin)
            steps = []
        elif isinstance(origin, ast.Lambda | ast.FunctionDef):
            values = (
                [origin.body]
                if isinstance(origin, ast.Lambda)
                else [r.value for r in returns(origin)]
            )
            steps = [value.func if isinstance(value, ast.Call) else None for value in values]
        else:
            return None
        for step in steps:
            inner = _env_classes(project, step, depth + 1) if step and depth < 3 else None
            if inner is None:
                return None
            found += inner
    return found or None


def _spaces(project: Project, use: ModelUse, attribute: str) -> list[ast.AST] | None:
    envs = [use.env] if isinstance(use.env, str) else use.env and _env_classes(project, use.env)
    if not envs or use.role != "model":
        return None
    found: list[ast.AST] = []
    for env in envs:
        if isinstance(env, str):
            if not env.startswith(_PLAIN_ENVS):
                return None
            found.append(_VECTOR)
            continue
        stores = [n for n in project.flow.accesses(env).get(attribute, ()) if not is_read(n)]
        binders = [*project.classes.member(env, attribute), *stores]
        if not binders:
            return None
        found += (origin for binder in binders for origin in project.flow.origins(binder))
    return found


def _kind(project: Project, space: ast.AST) -> str | None:
    if isinstance(space, ast.Call):
        if space is _VECTOR or project.names.matches(space.func, "gym*.spaces.*"):
            return last_name(space)
    return None


def _shape(project: Project, space: ast.AST) -> list[object] | None:
    """The sizes of a Box, each a number or `UNKNOWN`."""
    if space is _VECTOR:
        return [1]
    if _kind(project, space) != "Box" or not isinstance(space, ast.Call):
        return None
    given = argument(space, 2, "shape")
    shapes = project.flow.origins(given) if given else []
    if len(shapes) != 1 or not isinstance(shapes[0], ast.Tuple | ast.List):
        return None
    if any(isinstance(size, ast.Starred) for size in shapes[0].elts):
        return None
    return [project.flow.constant(size) for size in shapes[0].elts]


def _all_spaces(family: Family, attribute: str, test: Callable[[ast.AST], bool]) -> bool:
    if not family.uses or family.constructions:
        return False
    found = (_spaces(family.project, use, attribute) for use in family.uses)
    return all(spaces is not None and all(map(test, spaces)) for spaces in found)


def has_plain_observations(family: Family, rank: int | None = None) -> bool:
    """Whether they are Boxes (of that rank) which the old preprocessor passed on unchanged."""

    def is_plain(space: ast.AST) -> bool:
        shape = _shape(family.project, space)
        if not shape or rank not in (None, len(shape)):
            return False
        return not any(
            len(shape) == len(special)
            and all(a in (b, UNKNOWN) for a, b in zip(shape, special, strict=True))
            for special in ((128,), (210, 160, 3))
        )

    return _all_spaces(family, "observation_space", is_plain)


def has_plain_actions(family: Family) -> bool:
    """Whether Ray picks the old distribution by itself: for Discrete, and for a float vector."""
    project = family.project

    def is_plain(space: ast.AST) -> bool:
        if _kind(project, space) == "Discrete":
            return True
        dtype = argument(space, 3, "dtype") if isinstance(space, ast.Call) else None
        is_float = dtype is None or (text_of(dtype) or last_name(dtype) or "").startswith("float")
        return is_float and len(_shape(project, space) or ()) == 1

    return _all_spaces(family, "action_space", is_plain)


def unsupported_observations(family: Family) -> Iterator[tuple[str, ast.Call]]:
    """The `Repeated` spaces and Atari frames among those that the source shows, at any depth."""
    project = family.project
    spaces = [s for use in family.uses for s in _spaces(project, use, "observation_space") or ()]
    seen: set[ast.AST] = {_VECTOR}
    for space in spaces:
        if space in seen:
            continue
        seen.add(space)
        if isinstance(space, ast.Call) and project.names.matches(space.func, "ray.*.Repeated"):
            yield "Repeated", space
        elif isinstance(space, ast.Call) and _shape(project, space) == [210, 160, 3]:
            yield "Box", space
        elif _kind(project, space) in ("Dict", "Tuple") or not isinstance(space, ast.Call):
            parts = (
                getattr(n, "value", n) if isinstance(n, ast.keyword) else n
                for n in ast.iter_child_nodes(space)
            )
            spaces += (
                o
                for part in parts
                if isinstance(part, ast.expr)
                for o in project.flow.origins(part)
            )
