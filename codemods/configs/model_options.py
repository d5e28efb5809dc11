"""The old model options that each policy ends up with."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..index.caching import cached_method, cached_property
from ..index.flow import UNKNOWN
from ..index.project import Project
from ..index.scopes import scope_of
from ..index.syntax import dict_items, module_of, parent, statement_of
from ..models import distributions
from ..models.vocabulary import CORE_WRAPPERS
from .certainty import always_set
from .editor import chain_end, is_plain
from .files.known import where_evaluated
from .links import is_linked
from .policies import Policy
from .registry import Choice, choice_of
from .rewrites import constants
from .runs import Run
from .settings import Entry, Form, Settings
from .tracing import tracer

_PICKS_CLASS = ("custom_model", "custom_action_dist", *CORE_WRAPPERS)
EARLIER_STEPS = ("attention_use_n_prev_actions", "attention_use_n_prev_rewards")


@dataclass(eq=False)
class Layer:
    """One model dict: a config's, a policy's or a sub-model's."""

    project: Project
    owner: Settings
    key: str
    model: Settings

    @cached_property
    def given(self) -> list[Entry]:
        return self.owner.find(self.key)

    @cached_property
    def by_chain(self) -> dict[ast.expr, list[Entry]]:
        found: dict[ast.expr, list[Entry]] = {}
        for entry in self.given:
            found.setdefault(chain_end(entry.holder), []).append(entry)
        return found

    @cached_property
    def is_spread(self) -> bool:
        """Whether more than one place adds to it."""
        bases = set(self.model.bases)
        return len(self.given) > 1 or any(e.holder not in bases for e in self.model.entries)

    def entries(self, key: str) -> list[Entry]:
        return [entry for entry in self.model.entries if entry.key == key]

    @cached_method
    def always(self, key: str) -> bool:
        project, entries = self.project, self.entries(key)
        if self.model.absent or (self.owner.absent and not self.owner.bases):
            return False
        if not self.model.bases:
            return always_set(project, self.owner, entries)
        assigned = [entry for entry in entries if entry.holder not in self.model.bases]
        return self._is_always_given and (
            always_set(project, self.model, entries) or always_set(project, self.owner, assigned)
        )

    @cached_property
    def _is_always_given(self) -> bool:
        return always_set(self.project, self.owner, self.given)

    @property
    def literal(self) -> ast.expr | None:
        """The one dict that the settings start from, if the code spells it out."""
        model = self.model
        whole = len(model.bases) == len(self.given) == 1 and not (model.opaque or model.searched)
        return model.bases[0] if whole and dict_items(model.bases[0]) is not None else None

    @property
    def is_inline(self) -> bool:
        """Whether all of it stands in the entry itself."""
        if not self.given:
            return not self.model.entries
        own = all(entry.holder is self.given[0].value for entry in self.model.entries)
        return own and self.literal is self.given[0].value and self.model.complete


@dataclass(eq=False)
class Variant:
    """The model settings that one policy ends up with."""

    run: Run
    layers: list[Layer]
    """Later ones win."""
    policy: Policy | None = None
    role: Literal["model", "policy", "q"] = "model"

    @cached_method
    def entries(self, key: str) -> Sequence[Entry]:
        found: list[Entry] = []
        for layer in reversed(self.layers):
            found += (own := layer.entries(key))
            if own and layer.always(key):
                break
        return found

    def always(self, key: str) -> bool:
        return any(layer.entries(key) and layer.always(key) for layer in self.layers)

    @cached_property
    def keys(self) -> list[str]:
        entries = (entry for layer in self.layers for entry in layer.model.entries)
        return list(dict.fromkeys(entry.key for entry in entries if entry.key))

    @cached_property
    def complete(self) -> bool:
        is_root = tracer(self.run.project).is_root
        return all(
            layer.model.complete and not any(map(is_root, layer.model.bases))
            for layer in self.layers
        )

    def constant(self, key: str, default: Any = None) -> Any:
        values = [v for e in self.entries(key) for v in constants(self.run.project, e.value)]
        values += [] if self.always(key) else [default]
        return values[0] if all(value == values[0] for value in values) else UNKNOWN

    def may_enable(self, key: str) -> bool:
        opaque = any(not layer.model.complete for layer in self.layers) and not self.always(key)
        return opaque or bool(self.constant(key))

    @property
    def attends(self) -> bool:
        """Whether the code may set `use_attention`. If an unseen dict does, building raises."""
        return bool(self.constant("use_attention"))

    @cached_property
    def models(self) -> list[tuple[Entry, Choice]]:
        project, near = self.run.project, self.run.modules
        found = ((e, choice_of(project, e.value, near)) for e in self.entries("custom_model"))
        return [
            (e, choice) for e, choice in found if choice.own or choice.foreign or choice.unknown
        ]

    @cached_property
    def distributions(self) -> list[tuple[Entry, Any, distributions.Choice]]:
        """Each name that `custom_action_dist` can have, with what it stands for."""
        project = self.run.project
        return [
            (entry, name, distributions.chosen_distribution(project, name))
            for entry in self.entries("custom_action_dist")
            for name in constants(project, entry.value)
            if name is not None
        ]

    @cached_property
    def unseen(self) -> Choice | None:
        """The models that a dict which the code does not show may name."""
        opaque = [node for layer in self.layers for node in layer.model.opaque]
        if not opaque or self.always("custom_model"):
            return None
        return choice_of(self.run.project, opaque[0], self.run.modules)

    @property
    def choices(self) -> list[Choice]:
        return [*(choice for _, choice in self.models), *filter(None, [self.unseen])]

    @cached_property
    def classes(self) -> list[ast.ClassDef]:
        return list(dict.fromkeys(cls for choice in self.choices for cls in choice.own))

    @property
    def may_be_default(self) -> bool:
        if not self.models or not self.always("custom_model"):
            return True
        return len(self.models) < len(self.entries("custom_model")) or any(
            choice.may_be_none for _, choice in self.models
        )

    @cached_property
    def custom(self) -> Settings:
        entries = self.entries("custom_model_config")
        reads = (r for layer in self.layers for r in layer.model.reads)
        held = [read.node for read in reads if read.key == "custom_model_config"]
        return tracer(self.run.project).trace([entry.value for entry in entries], held=held)

    @property
    def can_flatten(self) -> bool:
        entries, custom = self.entries("custom_model_config"), self.custom
        if not entries:
            return not custom.nodes
        entry = entries[0]
        inline = custom.nodes == [entry.value] == custom.bases and custom.complete
        same_form = type(entry.value) is type(entry.holder) and entry.form is not Form.STORE
        names = {*self.keys, "hiddens"}
        return inline and same_form and not any(e.key in names for e in custom.entries)

    def is_static(self, site: ast.AST) -> bool:
        """Whether one class, known from the text, serves it."""
        run = self.run
        if not self.complete or any(self.constant(k, False) is UNKNOWN for k in CORE_WRAPPERS):
            return False
        picking = [entry for key in _PICKS_CLASS for entry in self.entries(key)]
        if not all(map(is_plain, picking)) or any(lay.model.searched for lay in self.layers):
            return False
        if len(run.launches) > 1 and any(entry.form is Form.STORE for entry in picking):
            return False
        if any(read.key in _PICKS_CLASS for layer in self.layers for read in layer.model.reads):
            return False
        if self.constant("custom_action_dist") is UNKNOWN:
            return False
        if self.models and not (
            len(self.entries("custom_model")) == 1 and self.always("custom_model")
        ):
            return False
        return all(_is_nameable(run.project, *pair, site) for pair in self.models)


def is_written_out(entry: Entry, choice: Choice, site: ast.AST) -> bool:
    """Whether the value is the class itself, in a form that can stand at the site."""
    return choice.direct and statement_of(entry.value) is statement_of(site)


def _is_nameable(project: Project, entry: Entry, choice: Choice, site: ast.AST) -> bool:
    if len(choice.own) != 1 or choice.foreign or choice.unknown:
        return False
    if choice.guessed or choice.searched or choice.may_be_none:
        return False
    if is_written_out(entry, choice, site):
        return True
    places = where_evaluated(project, site)
    return all(_is_reachable(project, choice.own[0], place) for place in places)


def _is_reachable(project: Project, cls: ast.ClassDef, site: ast.AST) -> bool:
    here = module_of(site)
    if not isinstance(parent(cls), ast.Module):
        return False
    if module_of(cls) is here:
        return scope_of(site) is not here.tree or cls.lineno < statement_of(site).lineno
    importable = module_of(cls).path.removesuffix(".py").rpartition("/")[2].isidentifier()
    return importable and not is_linked(project, module_of(cls), here)
