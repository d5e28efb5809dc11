import ast
from collections.abc import Iterator

from ...engine.findings import Finding, Stage, manual, rule
from ...index.project import Project
from ...index.syntax import call_of, enclosing, is_read, parent, positional_parameters
from ...models.distributions import OLD_MODELS, distribution_classes

# What a ModelV2 had and a converted module lacks, or holds with another meaning.
CHANGED_MEMBERS = {
    *("_features", "_last_flat_in", "_last_output", "last_output", "tower_stats"),
    *("catalog", "config", "model_config", "name", "obs_space", "observation_space"),
    *("custom_loss", "forward", "forward_rnn", "get_initial_state", "metrics", "value_function"),
    *("is_time_major", "time_major", "trainable_variables", "variables", "view_requirements"),
}


@rule(
    "RM292",
    Stage.TWO,
    before="logits = self.model.second_head(self.model._context, first)",
    after="logits = self.model.second_head(self.inputs, first)",
)
def distribution_reads_model_state(project: Project) -> Iterator[Finding]:
    """A distribution uses a part of its model that an RLModule does not keep.

    It can call the module's layers and read what `setup` stored. A tensor from the last forward
    pass is gone: return it with the logits instead.
    """
    classes = distribution_classes(project)
    stashes = _stashes(project) if classes else {}
    seen: set[ast.AST] = set()
    for cls in classes:
        for use in (use for source in _models(project, cls) for use in project.flow.uses(source)):
            outer = parent(use)
            if use in seen:
                continue
            seen.add(use)
            if call_of(use):
                yield manual(use, "A module cannot be called as a ModelV2. Call its layers.", [cls])
            elif isinstance(outer, ast.Attribute) and outer.attr in {*CHANGED_MEMBERS, *stashes}:
                yield manual(
                    outer,
                    f"This distribution uses its model's `{outer.attr}`, which the converted "
                    "module does not keep. Return tensors with the logits, and store settings "
                    "under a name of their own in the model's constructor.",
                    [cls, *stashes.get(outer.attr, ())],
                )


def _models(project: Project, cls: ast.ClassDef) -> list[ast.AST]:
    """Where the model enters a distribution's code."""
    constructor = project.classes.method(cls, "__init__")
    parameters = positional_parameters(constructor)[2:3] if constructor else []
    reads = (node for node in ast.walk(cls) if isinstance(node, ast.Attribute) and is_read(node))
    return [*parameters, *(node for node in reads if node.attr == "model")]


def _stashes(project: Project) -> dict[str, list[ast.ClassDef]]:
    """The attributes that old models assign outside their constructors, with those models."""
    found: dict[str, list[ast.ClassDef]] = {}
    for cls in project.subclasses_of(*OLD_MODELS):
        for name, nodes in project.flow.self_accesses(cls).items():
            methods = (enclosing(node, ast.FunctionDef) for node in nodes if not is_read(node))
            if any(method and method.name != "__init__" for method in methods):
                found.setdefault(name, []).append(cls)
    return found
