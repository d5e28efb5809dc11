"""Puts together all the edits that convert one family."""

import ast

from ..engine.edits import Change, code, quoted, remove, replace
from ..index.caching import cached_property
from ..index.syntax import module_of
from .attributes import Attributes
from .class_edits import annotation_edits, base_edits, construction_edits, hook_edits
from .forward_edits import ForwardEdits
from .model import Model
from .setup_edits import SetupEdits
from .writer import Placed


class Conversion:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._attributes = Attributes(model)

    @cached_property
    def without_templates(self) -> list[Placed]:
        """These may lie in any file; the other edits are all inside the family's classes."""
        model = self._model
        flags = (*model.inputs.training_flags, *model.loss_inputs.training_flags)
        in_loss = set(model.loss_inputs.training_flags)
        copies = (*model.inputs.copies, *model.loss_inputs.copies)
        return [
            *construction_edits(model),
            *self._attributes.changes(),
            *model.views.changes,
            *annotation_edits(model),
            # A plain dict's copy is always shallow.
            *((call, remove(given)) for call in copies for given in (*call.args, *call.keywords)),
            *(
                (count, replace(count, f"len({code(count.value)}[{quoted('obs_flat', count)}])"))
                for count in model.inputs.counts
            ),
            *((flag, replace(flag, str(flag in in_loss))) for flag in flags),
        ]

    @cached_property
    def _by_path(self) -> dict[str, list[Change]]:
        model = self._model
        passes = ForwardEdits(model)
        placed: list[tuple[ast.AST, Change]] = [
            *base_edits(model),
            *SetupEdits(model, self._attributes).changes(),
            *passes.changes(),
            *hook_edits(model, passes.rewritten),
            *self.without_templates,
        ]
        found: dict[str, list[Change]] = {}
        for node, change in placed:
            found.setdefault(module_of(node).path, []).append(change)
        return found

    def changes_in(self, path: str) -> list[Change]:
        return self._by_path.get(path, [])
