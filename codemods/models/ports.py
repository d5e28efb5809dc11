"""The model rules' answers to the config rules."""

import ast

from ..index.project import Project
from .contract import ModulePort
from .family import family_by_class
from .model import models


def port_of(project: Project, cls: ast.ClassDef) -> ModulePort:
    family = family_by_class(project).get(cls)
    model = family and models(project).get(family)
    if model is None:
        return ModulePort(nested=True)
    return ModulePort(
        nested=model.settings.nested,
        stateful=model.is_recurrent,
        history=model.has_history,
        lookback=model.views.lookback,
    )
