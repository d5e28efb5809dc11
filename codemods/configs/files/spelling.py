"""Writes new values as YAML or JSON."""

import json
import math
from functools import lru_cache

from .document import Node, Shape


def inline(node: Node, as_json: bool, in_flow: bool = True) -> str:
    if node.shape is Shape.MAPPING:
        pairs = (f"{inline(k, as_json)}: {inline(v, as_json)}" for k, v in node.pairs)
        return "{" + ", ".join(pairs) + "}"
    if node.shape is Shape.SEQUENCE:
        return "[" + ", ".join(inline(item, as_json) for item in node.children) + "]"
    if node.shape is Shape.ALIAS:
        return f"*{node.target.anchor}"
    if node.shape is not Shape.SCALAR:
        return node.value
    return json.dumps(node.value) if as_json else _scalar(node.value, in_flow)


@lru_cache(maxsize=1024, typed=True)
def _scalar(value: object, in_flow: bool) -> str:
    """PyYAML knows which strings need quotes, and that it reads `3e-05` back as a string."""
    import yaml

    style = '"' if isinstance(value, str) and not value.isprintable() else None
    text = yaml.safe_dump([value], default_flow_style=in_flow, default_style=style, width=math.inf)
    return text.strip()[1:-1] if in_flow else text.strip()[2:]


def block_lines(key: Node, value: Node, step: str) -> list[str]:
    """One entry of a mapping in block style."""
    name = inline(key, False, in_flow=False)
    if value.shape is not Shape.MAPPING or not value.children:
        return [f"{name}: {inline(value, False, in_flow=False)}"]
    return [f"{name}:", *(step + line for pair in value.pairs for line in block_lines(*pair, step))]


def flow_lines(value: Node, step: str, as_json: bool) -> list[str]:
    """A value in flow style, with a line for each entry of a mapping."""
    if value.shape is not Shape.MAPPING or not value.children:
        return [inline(value, as_json)]
    lines = []
    for key, item in value.pairs:
        first, *rest = flow_lines(item, step, as_json)
        lines += [f"{inline(key, as_json)}: {first}", *rest]
        lines[-1] += ","
    return ["{", *(step + line for line in [*lines[:-1], lines[-1][:-1]]), "}"]
