"""Ties code that reads results, or uses an algorithm, to the runs that it belongs to."""

import ast
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

from ...configs.age import is_old
from ...configs.callback_users import callers_of_hook
from ...configs.model_plan import Mode, model_plans
from ...configs.run import DEFAULT_POLICY
from ...configs.runs import Run, runs, runs_near, runs_of
from ...engine.blocks import BLOCKS_MODULE
from ...engine.edits import Change
from ...engine.findings import Changes, Finding, Where, automatic, manual, note
from ...index.imports import imported_name
from ...index.layout import import_word
from ...index.project import Project, fact
from ...index.syntax import module_of

_MULTI_AGENT_ENVS = ("MultiAgentEnv", "PettingZooEnv", "ParallelPettingZooEnv", "make_multi_agent")


class Unconvertible(Exception):
    """A construct needs a person. Holds the advice."""


@dataclass(frozen=True)
class Owners:
    runs: tuple[Run, ...] = ()
    guessed: bool = False
    """The code serves one of several runs, and does not show which."""
    anchors: tuple[Hashable, ...] = ()
    dated: bool = False
    """Stage one had to change the file."""

    def _tied(self, finding: Finding) -> Finding:
        if self.guessed:
            # A run that cannot be pinned does not stay on the old stack, even if it is held.
            runs = [run for run in self.runs if run.settings.bases or is_old(run)] or self.runs
            finding.follows = (*(run.anchor for run in runs), *self.anchors)
        else:
            finding.unit = (*(run.anchor for run in self.runs), *self.anchors)
        return finding

    def automatic(
        self, where: Where, message: str, changes: Changes, *, suits_both: bool = False
    ) -> Finding:
        """A rewrite that `suits_both` stacks need not tie several runs together."""
        finding = automatic(where, message, changes)
        return finding if suits_both and len(self.runs) > 1 else self._tied(finding)

    def on_either_stack(self, where: Where, message: str, changes: list[Change]) -> Finding:
        """A rewrite that is needed as soon as one run moves, and does the others no harm."""
        finding = self.loosely().automatic(where, message, changes)
        finding.if_mixed = changes
        return finding

    def manual(self, where: Where, message: str, *, blocks: bool = True) -> Finding:
        finding = manual(where, message)
        return self._tied(finding) if blocks else self.loosely()._tied(finding)

    def if_staying(self, where: Where, message: str) -> Finding:
        """Work for a person that is left only while the runs stay on the old stack."""
        finding = self.loosely()._tied(manual(where, message))
        finding.pins = True
        return finding

    def note(self, where: Where, message: str) -> Finding:
        return self.loosely()._tied(note(where, message))

    def loosely(self) -> "Owners":
        return replace(self, guessed=True)

    @property
    def on_new_stack(self) -> bool:
        return bool(self.runs) and all(run.on_new_stack for run in self.runs)

    @property
    def leave_old_stack(self) -> bool:
        """Whether the code or its config shows that it was written for the old stack.

        Only then is code changed that would also run, as it is, on the new one.
        """
        return self.have_old_configs or (self.dated and not self.on_new_stack)

    @property
    def have_old_configs(self) -> bool:
        """The part of `leave_old_stack` that a second run still sees. Reports must rest on it."""
        return any(map(is_old, self.runs))

    @property
    def multi_agent(self) -> bool | None:
        """None if the runs differ or do not show it."""
        kinds = {run.multi_agent for run in self.runs}
        if kinds == {False} and self.runs[0].project.files.holding(*_MULTI_AGENT_ENVS):
            return None
        return kinds.pop() if len(kinds) == 1 else None

    @property
    def algorithms(self) -> set[str]:
        return {name for run in self.runs for name in run.algorithms}

    def may_set(self, key: str, *defaults: object) -> bool:
        """Whether a run may give the key a value other than these."""
        return any(run.constant(key, defaults[0]) not in defaults for run in self.runs)

    @property
    def have_custom_models(self) -> bool:
        return bool(self.runs) and all(map(_has_custom_model, self.runs))

    @property
    def use_rays_module(self) -> bool:
        """Whether a run gets RLlib's default module: other names, and no critic on runners."""
        plans = model_plans(self.runs[0].project) if self.runs else []
        own = {plan.run for plan in plans if plan.mode is not Mode.RAYS}
        return not own.issuperset(self.runs)

    @property
    def default_id(self) -> str | None:
        """What `default_policy` is called after the move; None if the runs differ."""
        ids = {run.module_id for run in self.runs} or {DEFAULT_POLICY}
        return ids.pop() if len(ids) == 1 else None


def _has_custom_model(run: Run) -> bool:
    return bool(run.model.find("custom_model")) or any(
        policy.model.find("custom_model") for policy in run.policies.specs
    )


def owners_of(project: Project, site: ast.AST, algorithms: Iterable[ast.AST] = ()) -> Owners:
    """The runs of these algorithms or, if one cannot be traced, the runs near the site."""
    traced = [runs_of(project, one) or callers_of_hook(project, one) for one in algorithms]
    found = dict.fromkeys(run for some in traced for run in some)
    dated = module_of(site).path in project.files.changed
    if traced and all(traced):
        return Owners(tuple(found), dated=dated)
    found.update(dict.fromkeys(runs_near(project, site)))
    return Owners(tuple(found), guessed=len(found) > 1, dated=dated)


def is_generated(node: ast.AST) -> bool:
    """Whether the node stands in the building blocks that an earlier run wrote."""
    return import_word(module_of(node).path) == BLOCKS_MODULE


def is_block(project: Project, node: ast.AST, *symbols: str) -> bool:
    """Whether an expression names one of these building blocks."""
    if not isinstance(node, ast.Name):
        return False
    wanted = [[BLOCKS_MODULE, symbol] for symbol in symbols]
    imports = (one for one in project.names.targets(node) if isinstance(one, ast.alias))
    # By its import, since the file is written only after both stages.
    return any(imported_name(one).split(".")[-2:] in wanted for one in imports)


def is_made_by(project: Project, node: ast.AST, symbol: str) -> bool:
    """Whether a value is always what this building block returns."""

    def is_call(step: ast.AST) -> bool:
        return isinstance(step, ast.Call) and is_block(project, step.func, symbol)

    return all(map(is_call, project.flow.origins(node, lambda step: [] if is_call(step) else None)))


@fact
def uses_rllib(project: Project) -> bool:
    return bool(project.files.holding("rllib") or runs(project))
