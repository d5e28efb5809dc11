import ast
from collections.abc import Iterator

from ...engine.findings import Finding, Stage, manual, rule
from ...index.flow import UNKNOWN
from ...index.project import Project
from ...models.contract import ModelUse
from ...models.family import blocked
from ...models.model import Model, models
from ...models.vocabulary import (
    CORE_WRAPPERS,
    RECURRENT,
)

_WITH_CRITIC = ("PPO", "APPO", "IMPALA")


@rule(
    "RM207",
    Stage.TWO,
    before='{"custom_model": MyLSTM, "use_lstm": True}',
    after='{"custom_model": MyLSTM}',
)
def model_option(project: Project) -> Iterator[Finding]:
    """A config's option or algorithm conflicts with the model class.

    `use_lstm` and `use_attention` wrap a model without a state; around a recurrent one, the old
    stack dropped its keywords and its state.
    """
    for family, model in models(project).items():
        name = family.roots[0].name
        for use in family.uses:
            for message in _conflicts(model, use, name):
                gap = (
                    use.where if isinstance(use.where, ast.AST) else family.gap_for(family.roots[0])
                )
                yield manual(use.where, message, [use.anchor, family.models[0]], gap=gap)
        settings = {use.preprocessed for use in family.uses}
        if len(settings) > 1 or UNKNOWN in settings:
            message = (
                f"`{name}` runs both with and without the old preprocessor, so its input is not "
                "fixed. Give `_disable_preprocessor_api` one value in its configs."
            )
            yield blocked(family, family.roots[0], message)
        reads_settings = model.settings.is_read or model.settings.takes_keywords
        if reads_settings and len({use.by_dotted_path for use in family.uses}) > 1:
            message = (
                f"`{name}` is named both by a dotted path and otherwise, which gave it different "
                "settings. Name it in one way."
            )
            yield blocked(family, family.roots[0], message)


def _conflicts(model: Model, use: ModelUse, name: str) -> Iterator[str]:
    classes = model.project.classes
    own = [cls for cls in use.classes if cls in model.family.models]
    has_state = model.is_recurrent and any(classes.method(cls, "get_initial_state") for cls in own)
    for option, value in use.cores.items() if has_state or model.has_memory else ():
        if value is True:
            yield (
                f"`{option}` adds a recurrent core around `{name}`, which has a state of its own; "
                "the old stack then ignored that state and dropped its keywords. Remove it."
            )
    is_bare = use.options_complete and not CORE_WRAPPERS.keys() & use.options.keys()
    if use.algorithm in _WITH_CRITIC and is_bare and own == use.classes and not model.has_critic:
        yield f"{use.algorithm} needs a critic, and `{name}` has no `value_function`. Write one."
    if use.algorithm in ("DQN", "SAC") and (
        model.has_history or model.has_memory or RECURRENT in model.family.old_bases
    ):
        yield (
            f"{use.algorithm} gives a module neither a state nor past steps on the new stack. "
            "Stack frames in the env."
        )
    if model.family.methods("custom_loss") and (use.algorithm in ("DQN", "SAC") or use.cores):
        yield (
            f"`custom_loss` of `{name}` converts only where the class is the whole policy. Add the "
            "loss in a Learner subclass."
        )
