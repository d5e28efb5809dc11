"""The model rules' answers to the config rules."""

import ast

from ..index.project import Project
from .contract import ModulePort


def port_of(project: Project, cls: ast.ClassDef) -> ModulePort:
    return ModulePort(nested=True)
