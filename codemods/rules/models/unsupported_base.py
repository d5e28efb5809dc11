from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.classes import UNKNOWN_BASE
from ...index.project import Project
from ...index.syntax import (
    last_name,
)
from ...models.family import Family, blocked, defines_hooks, families
from ...models.vocabulary import GTRXL, OTHER_TORCH_BASES, TF_BASES, TORCH_MODULE, fits, old_base

_ADVICE = {
    "SACTorchModel": (
        "Put plain models into `policy_model_config` and `q_model_config`, which convert, "
        "or subclass DefaultSACTorchRLModule."
    ),
    "DDPGTorchModel": (
        "Ray no longer has DDPG; SAC is the off-policy algorithm for continuous actions."
    ),
    "AttentionWrapper": "Set `use_attention`, or build a `GTrXLNet` in the model: both convert.",
}
_HARMLESS = ("object", "abc.ABC", "typing.Generic", *TORCH_MODULE)


@rule(
    "RM202",
    Stage.TWO,
    before="class Net(SACTorchModel): ...",
    after="class Net(TorchRLModule, ValueFunctionAPI): ...",
)
def unsupported_base(project: Project) -> Iterator[Finding]:
    """A model inherits from a class that has no replacement, or that cannot be seen.

    Its behaviour lies in that base, so no rewrite of the class alone would be exact.
    """
    tensorflow = set(project.subclasses_of(*TF_BASES))
    for family in families(project):
        for cls in family.models:
            line = project.classes.mro(cls)
            last = max((i for i, base in enumerate(line) if old_base(base)), default=0)
            for node in cls.bases if cls not in tensorflow else ():
                base = project.classes.base(node)
                if not isinstance(base, str) or old_base(base) or fits(base, *_HARMLESS):
                    continue
                if fits(base, *OTHER_TORCH_BASES):
                    advice = _ADVICE.get(
                        base.rpartition(".")[2],
                        "Copy what you need of it into a TorchModelV2 and run again.",
                    )
                    yield blocked(
                        family,
                        node,
                        f"`{last_name(node)}` has no counterpart on the new stack. {advice}",
                    )
                elif base == UNKNOWN_BASE or line.index(base) < last:
                    message = (
                        f"The base `{last_name(node)}` cannot be seen into. Move its code into the "
                        f"project, or port `{cls.name}` by hand."
                    )
                    yield blocked(family, node, message)
            if GTRXL in family.bases_of(cls) and not project.classes.method(cls, "__init__"):
                message = (
                    f"`{cls.name}` gets its options through `GTrXLNet`'s constructor. Give it an "
                    "`__init__` that passes them on, then run again."
                )
                yield blocked(family, cls, message)
        yield from _shared_mixins(project, family)


def _shared_mixins(project: Project, family: Family) -> Iterator[Finding]:
    members = set(family.members)
    for mixin in filter(defines_hooks, members.difference(family.models)):
        others = [cls for cls in project.classes.descendants(mixin) if cls not in members]
        if others:
            message = (
                f"`{mixin.name}` has model methods and is also a base of `{others[0].name}`, which "
                "does not move with it. Give the torch models a copy of their own."
            )
            yield blocked(family, mixin, message)
