from collections.abc import Iterator

from ...engine.edits import code
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import (
    is_read,
    parent,
)
from .module_config import from_module, successor
from .modules import all_modules


@rule(
    "RM172",
    Stage.ONE,
    before='width = self.config.model_config_dict["width"]',
    after='width = self.model_config["width"]',
)
def config_attribute(project: Project) -> Iterator[Finding]:
    """What an RLModule read from `self.config` is now on the module itself.

    RLlib's model defaults are no longer merged into the settings, so a read of one spells it out.
    """
    for cls in all_modules(project):
        if all(map(is_read, project.flow.accesses(cls).get("config", ()))):
            for access in project.flow.self_accesses(cls).get("config", ()):
                field = parent(access)
                if new := successor(field):
                    changes = from_module(project, field, code(access.value))
                    yield automatic(field, f"`config.{field.attr}` is now `{new}`.", changes)
