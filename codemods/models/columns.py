"""Expressions that make the old inputs from a batch of the new stack."""

import ast

from ..engine.edits import block, quoted, ref
from .inputs import InputUse
from .model import STATE_KEY, Model
from .spaces import has_plain_observations
from .vocabulary import COLUMNS, RECURRENT

LOSS_COLUMNS = {"actions", "rewards", "advantages", "value_targets", "action_logp"}
LOSS_COLUMNS |= {"action_dist_inputs", "terminateds", "truncateds"}


class Columns:
    """`batch` names the batch, and `steps` its `Sequences` if it has a time axis."""

    def __init__(self, model: Model, near: ast.AST, batch: str, steps: str | None) -> None:
        self._model = model
        self._near = near
        self._batch = batch
        self._steps = steps
        self._preprocessor = model.preprocessor and f"self.{model.preprocessor}"

    def _column(self, name: str, how: str = "fold") -> str:
        column = f"{self._batch}[{COLUMNS}.{name.upper()}]"
        if name == "obs" and self._model.inputs.changes_in_place():
            column = f"{ref('copy.deepcopy')}({column})"  # Training reads a batch more than once.
        return f"{self._steps}.{how}({column})" if self._steps else column

    def is_plain(self, key: str) -> bool:
        """Whether the expression is a mere look-up, which may as well be repeated."""
        return self.observations(key) == f"{self._batch}[{COLUMNS}.OBS]"

    def observations(self, key: str, how: str = "fold") -> str:
        model, raw = self._model, self._column("obs", how)
        if self._preprocessor:
            return self._padded(
                f"{self._preprocessor}{'.flat' if key == 'obs_flat' else ''}({raw})"
            )
        if key == "obs" or not model.preprocessed or has_plain_observations(model.family, rank=1):
            return raw
        return f"{raw}.flatten({1 if how == 'fold' else 2})"

    def input_dict(self) -> str:
        """What the old `forward` was handed, as far as it can tell."""
        use = self._model.inputs
        inherited = any(base.layers or base is RECURRENT for base in self._model.family.old_bases)
        keys = [
            key for key in ("obs", "obs_flat") if key in use.keys or use.feeds_network or inherited
        ]
        if self._model.unpacks_late:
            stored = _dict([self._entry("obs", self._stored_observations())])
            entries = [f"**{block('restore', 'model_inputs')}({stored}, self.obs_space)"]
        elif len(keys) == 2 and self._preprocessor:
            entries = ["**" + self._padded(f"{self._preprocessor}.inputs({self._column('obs')})")]
        else:
            entries = [self._entry(key, self.observations(key)) for key in keys]
        return _dict([*entries, *self._extras(use)])

    def loss_inputs(self) -> str:
        use, entries = self._model.loss_inputs, []
        if "obs" in use.keys or use.passed_whole:
            entries.append(self._entry("obs", self._stored_observations()))
        entries += (self._entry(key, self._column(key)) for key in sorted(use.keys & LOSS_COLUMNS))
        if "dones" in use.keys:
            entries.append(self._entry("dones", self._column("terminateds")))
        return _dict([*entries, *self._extras(use)])

    def _stored_observations(self) -> str:
        raw, stored = self._column("obs"), block("stored_obs", "stored_obs")
        return self._padded(f"{stored}({self._preprocessor}, {raw})") if self._preprocessor else raw

    def _padded(self, encoded: str) -> str:
        """The old stack padded after encoding. Only a loss of the model's own can tell."""
        if self._steps and self._preprocessor and self._model.family.methods("custom_loss"):
            return f"{block('zero_padding', 'zero_padding')}({self._steps}, {encoded})"
        return encoded

    def _extras(self, use: InputUse) -> list[str]:
        model, steps, entries = self._model, self._steps, []
        if model.reads_history(use):
            extra = [f"preprocessor={self._preprocessor}"] if self._preprocessor else []
            extra += [f"fold={steps}.fold"] if steps else []
            given = ", ".join(["self", self._batch, *extra])
            entries.append(
                "**" + self._padded(f"{block('history_inputs', 'history_inputs')}({given})")
            )
        if steps and ("seq_lens" in use.keys or use.feeds_network):
            entries.append(self._entry("seq_lens", f"{steps}.seq_lens"))
        if steps and use is model.loss_inputs and use.feeds_network:
            key = "f" + quoted("state_in_{i}", self._near)
            entries.append(f"**{{{key}: part for i, part in enumerate({steps}.state)}}")
        for match in filter(None, map(STATE_KEY.fullmatch, sorted(use.keys))) if steps else ():
            entries.append(self._entry(match[0], f"{steps}.state[{match[1]}]"))
        return entries

    def _entry(self, key: str, value: str) -> str:
        return f"{quoted(key, self._near)}: {value}"


def _dict(entries: list[str]) -> str:
    if len(entries) == 1 and entries[0].startswith("**"):
        return entries[0][2:]
    return f"{{{', '.join(entries)}}}"
