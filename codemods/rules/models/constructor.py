import ast
from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...models.class_edits import plain_constructors
from ...models.constructors import named_options
from ...models.family import blocked, blockers
from ...models.keys import is_store, keyed_use
from ...models.model import Model, models
from ...models.vocabulary import (
    Q_MODEL,
)

_Q_KEYWORDS = {
    "q_hiddens",
    "dueling",
    "dueling_activation",
    "num_atoms",
    "use_noisy",
    "v_min",
    "v_max",
}
_Q_KEYWORDS |= {"sigma0", "add_layer_norm"}


@rule(
    "RM203",
    Stage.TWO,
    before="DQNTorchModel.__init__(self, *five, q_hiddens=[64])",
    after="DQNTorchModel.__init__(self, *five, **kwargs)  # and hiddens=[64] in the config",
)
def constructor(project: Project) -> Iterator[Finding]:
    """A constructor does something that `setup` cannot repeat exactly.

    On the new stack RLlib calls the RLModule's own constructor, and DQN's heads follow the config.
    """
    for family, model in models(project).items():
        for call in model.constructors.calls:
            plain = (
                isinstance(call.target, ast.FunctionDef)
                and call.target not in model.constructors.all
            )
            if plain and call.through_super:
                yield blocked(
                    family,
                    call.call,
                    "`super()` reaches a mixin's constructor here, but would not afterwards. "
                    "Name the mixin.",
                )
        for cls in set(family.models).difference(family.roots):
            inherited = {c for root in family.roots for c in plain_constructors(model, root)}
            if set(plain_constructors(model, cls)) - inherited:
                yield blocked(
                    family,
                    cls,
                    f"A mixin's `__init__` would hide the RLModule's in `{cls.name}`. List the "
                    "mixin last.",
                )
        for holder in model.settings.holders:
            use = keyed_use(project, holder)
            if use and is_store(use) and use.key in ("max_seq_len", "use_lstm", "_time_major"):
                yield blocked(
                    family,
                    use.node,
                    f"A module cannot change `{use.key}` for its run. Set it in the config.",
                )
            elif use and not is_store(use) and use.key in ("custom_model", "custom_action_dist"):
                message = (
                    f"A module's `model_config` has no `{use.key}`. Pass what you need of it as a "
                    "custom option."
                )
                yield blocked(family, use.node, message)
        if Q_MODEL in family.old_bases:
            yield from _q_model(model)
    yield from blockers(project, "constructor")


def _q_model(model: Model) -> Iterator[Finding]:
    family, constructors = model.family, model.constructors
    message = (
        "This DQN model does not simply leave its heads to the config. Pass `**kwargs` on to "
        "DQNTorchModel and set the heads in the config, or subclass DefaultDQNTorchRLModule."
    )
    for cls in family.models:
        if Q_MODEL not in family.bases_of(cls):
            yield blocked(
                family,
                cls,
                f"Only some classes of `{cls.name}`'s family are DQN models. Split the family.",
            )
    for call in (*constructors.old_calls, *constructors.chained):
        own = {k.arg for k in call.call.keywords} | {p.arg for p in named_options(call.constructor)}
        peeks = call in constructors.old_calls and constructors.live_reads(
            call.constructor.args.kwarg
        )
        if own & _Q_KEYWORDS or not call.forwards_keywords or peeks:
            yield blocked(family, call.call, message)
    for name in (
        "get_q_value_distributions",
        "get_state_value",
        "advantage_module",
        "value_module",
        *sorted(_Q_KEYWORDS),
    ):
        for node in (*family.methods(name), *family.accesses.get(name, ()))[:1]:
            yield blocked(family, node, message)
