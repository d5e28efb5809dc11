"""The model rules' answers to the config rules."""

import ast

from ..index.project import Project, remembered
from ..index.syntax import all_nodes, last_name, module_of, on_lines_of
from .contract import ModulePort
from .family import family_by_class
from .model import models

_WHOLE = ("long", "int", "int32", "int64", "LongTensor", "IntTensor")


def port_of(project: Project, cls: ast.ClassDef) -> ModulePort:
    family = family_by_class(project).get(cls)
    model = family and models(project).get(family)
    if model is None:
        return ModulePort(nested=True)
    return ModulePort(
        nested=model.settings.nested,
        stateful=model.is_recurrent,
        counts_steps=model.is_recurrent and _counts_steps(project, cls),
        history=model.has_history,
        lookback=model.views.lookback,
    )


@remembered
def _counts_steps(project: Project, cls: ast.ClassDef) -> bool:
    """Whether it reads the length of its sequences, looks positions up, or keeps whole numbers."""
    for owner in project.classes.own_mro(cls):
        module = module_of(owner)
        if (
            on_lines_of(owner, module.strings.get("max_seq_len", []))
            or on_lines_of(owner, module.attributes.get("arange", []))
            or on_lines_of(owner, module.names.get("arange", []))
        ):
            return True
    start = project.classes.method(cls, "get_initial_state")
    return bool(start) and any(last_name(node) in _WHOLE for node in all_nodes(start))
