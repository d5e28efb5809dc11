from collections.abc import Iterator

from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import (
    parent,
)
from ...models.vocabulary import (
    TF_BASES,
)


@rule(
    "RM201",
    Stage.TWO,
    before="class Net(TFModelV2): ...",
    after="class Net(TorchRLModule, ValueFunctionAPI): ...",
)
def tensorflow_model(project: Project) -> Iterator[Finding]:
    """A TensorFlow model has to be ported to torch by hand.

    The new stack trains torch modules only. Write the network as a `TorchModelV2` and run this tool
    again, or write a `TorchRLModule` directly.
    """
    for cls in project.subclasses_of(*TF_BASES):
        message = (
            f"`{cls.name}` is a TensorFlow model, and the new stack trains only torch. Port it "
            "to a "
            "TorchModelV2 and run again, or to a TorchRLModule."
        )
        constructor = project.classes.method(cls, "__init__")
        gap = constructor.body[-1] if constructor and parent(constructor) is cls else cls
        yield manual(cls, message, [cls], gap=gap)
