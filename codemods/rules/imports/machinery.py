import ast
import re
from collections.abc import Iterator
from functools import cache

from ...configs.runs import runs
from ...engine.findings import Finding, Stage, manual, rule
from ...index.module import Module
from ...index.project import Project, fact
from ...index.syntax import enclosing, last_name, module_of, parent
from ...models.central.algorithm import converted_algorithms
from ...models.class_edits import is_annotation
from .dead import removed_algorithm
from .dependents import units_needing
from .inventory import exists, is_module

# (names below `ray.rllib`, whether a run that needs one would change on the new stack, advice)
MACHINERY = (
    (
        r"(policy\.(policy\.)?|)Policy|.*(TF\d?|Torch)Policy(V2)?|.*\.build_\w*policy\w*",
        True,
        "The new stack has no policies: move a custom loss to a Learner, and the way that actions "
        "are chosen to an RLModule.",
    ),
    (
        r"execution\.(?!segment_tree).*|.*\.build_trainer",
        True,
        "Write the algorithm's `training_step` with env runners and the learner group.",
    ),
    (
        r"(evaluation\.(\w+\.)?|)(RolloutWorker|WorkerSet|collect_\w+|summarize_episodes)",
        True,
        "Use an EnvRunner, and read its metrics with `get_metrics()`.",
    ),
    (
        r"evaluation\.(.*\.)?(Episode(V2)?|\w+Collector|ObservationFunction)",
        True,
        "Use `SingleAgentEpisode` or `MultiAgentEpisode`, and connectors.",
    ),
    (
        r"examples\.(_old_api_stack\.)?models\..*",
        True,
        "Copy the model's source into the project, and run again to convert it.",
    ),
    (
        r"examples\._old_api_stack\..*|evaluation\.(?!(Sample|MultiAgent)Batch$).*",
        False,
        "It works only on the old stack's sample batches. Copy what you need, or do without it.",
    ),
)


@rule(
    "RM110",
    Stage.TWO,
    before="class Clipped(PPOTorchPolicy):\n    def loss(self, model, dist_class, batch): ...",
    after="class Clipped(PPOTorchLearner):\n    def compute_loss_for_module(self, **kwargs): ...",
)
def old_machinery(project: Project) -> Iterator[Finding]:
    """The code builds on a part of the old stack that the new one never calls.

    Examples are Policy classes, execution plans and rollout workers. Only the models and configs
    whose code leads to such a use are held back; a type annotation is no use.
    """
    uses: dict[tuple[Module, int], list[ast.expr]] = {}
    for node in (node for nodes in project.ray_references.values() for node in nodes):
        name = project.names.qualified(node) or ""
        row = _row(name)
        if row is not None and _is_really_used(project, node, name):
            uses.setdefault((module_of(node), row), []).append(node)
    for (_, row), nodes in uses.items():
        _, changes_the_run, advice = MACHINERY[row]
        nodes.sort(key=lambda node: (node.lineno, node.col_offset))
        unit = units_needing(project, *nodes) if changes_the_run else []
        if MACHINERY[row][0].startswith("examples"):
            # The config rules judge a model that a config names.
            unit = [anchor for anchor in unit if isinstance(anchor, ast.ClassDef)]
        # A name that is gone is reported as such; here it matters only as a blocker.
        spelled = [project.names.qualified(node) or "" for node in nodes]
        if unit or any(map(exists, spelled)):
            names = ", ".join(dict.fromkeys(f"`{name.rpartition('.')[2]}`" for name in spelled))
            message = f"This file uses the old stack's {names}. {advice}"
            # One finding for each unit, so that a shared helper does not tie them together.
            yield from (manual(nodes[0], message, [anchor]) for anchor in unit or [nodes[0]])


@cache
def _row(name: str) -> int | None:
    if not name.startswith("ray.rllib.") or is_module(name):
        return None
    relative = name.removeprefix("ray.rllib.")
    rows = (index for index, row in enumerate(MACHINERY) if re.fullmatch(row[0], relative))
    return next(rows, None)


def _is_really_used(project: Project, node: ast.expr, name: str) -> bool:
    outer, owner = parent(node), project.names.qualified(getattr(node, "value", node))
    if isinstance(node, ast.Attribute) and _row(owner or "") is not None:
        return False  # The owner is the use.
    if any(algorithm.replaces(node) for algorithm in converted_algorithms(project)):
        return False
    if is_annotation(node) or getattr(outer, "attr", None) == "from_checkpoint":
        return False
    if name.endswith(".Policy") and last_name(enclosing(node, ast.Call) or node) == "isinstance":
        return False  # The inference rules see to it.
    if isinstance(outer, ast.Call) and outer.func is not node:
        if last_name(outer) in ("override", "cast", "TypeVar"):
            return False
    if removed_algorithm(name) and not isinstance(outer, ast.ClassDef | ast.Attribute):
        return False
    # The config rules judge the class that a config gives to one of its policies.
    held = enclosing(node, ast.ClassDef) or node
    entries = _policy_entries(project)
    return not entries or entries.isdisjoint(project.flow.uses(held))


@fact
def _policy_entries(project: Project) -> set[ast.AST]:
    specs = (spec for run in runs(project) for spec in run.policies.specs)
    return {spec.policy_class for spec in specs if spec.policy_class}
