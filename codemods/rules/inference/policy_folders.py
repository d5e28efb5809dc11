"""Paths into a checkpoint's `policies` folder, in code that looks whether they exist."""

import ast
import re

from ...engine.edits import Change, Edit
from ...index.project import Project
from ...index.syntax import all_nodes, last_name, module_of, parent, text_of
from ..results.owners import Unconvertible

_LOOKS = ("exists", "isdir", "listdir", "glob", "iterdir", "is_dir", "scandir")
_MODULES = "learner_group/learner/rl_module"
_FOLDER = re.compile(r"""(?<=/)policies(?=[/"'])|(?<=^["'])policies(?=[/"'])""")


def module_folders(project: Project, call: ast.Call) -> list[Change]:
    """Edits for the path that `Policy.from_checkpoint` gets. Raises `Unconvertible`.

    `load_policies` takes the old path, so it changes only where the code looks for that folder.
    """
    module = module_of(call)
    if not any(name in module.attributes for name in _LOOKS):
        return []
    named = (nodes for text, nodes in module.strings.items() if "policies" in text.split("/"))
    paths = [node for nodes in named for node in nodes if _is_in_path(node)]
    if not _parts(project, call).issuperset(paths):
        raise Unconvertible(
            f"Its checkpoints keep each module in `{_MODULES}/<id>`: look there, and use "
            "`RLModule.from_checkpoint`."
        )
    texts = (parent(node) if isinstance(parent(node), ast.JoinedStr) else node for node in paths)
    return [
        Edit(module.start(text) + found.start(), module.start(text) + found.end(), _MODULES)
        for text in dict.fromkeys(texts)
        for found in _FOLDER.finditer(module.source(text))
    ]


def _is_in_path(node: ast.AST) -> bool:
    """As opposed to the key of a config."""
    outer = parent(node)
    is_key = isinstance(outer, ast.Dict | ast.Subscript) or last_name(outer) in ("get", "pop")
    return text_of(node) != "policies" or not is_key


def _parts(project: Project, call: ast.Call) -> set[ast.AST]:
    """All that the call's arguments are made of."""
    queue: list[ast.AST] = [*call.args, *(keyword.value for keyword in call.keywords)]
    found = set(queue)
    for node in queue:  # Grows on the way.
        origins = (o for o in project.flow.origins(node) if isinstance(o, ast.expr))
        new = {part for origin in origins for part in all_nodes(origin)} - found
        found |= new
        queue += (part for part in new if isinstance(part, ast.Name))
    return found
