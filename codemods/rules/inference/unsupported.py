from collections.abc import Iterator

from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ..imports.arguments import RUN, all_arguments
from ..results.owners import owners_of
from .roles import Role, accesses, algorithm_attributes, defines, roles
from .snapshots import snapshots

_EXPORT = "Save `get_module()` with `save_to_path`, or export it with torch."
_METHODS = {
    "export_policy_model": _EXPORT,
    "export_policy_checkpoint": _EXPORT,
    "import_policy_model_from_h5": "Load the weights into the learner's module.",
    "add_policy": "Use `add_module` with an `RLModuleSpec`.",
    "remove_policy": "Use `remove_module`.",
}
_COMMON_NAMES = {
    "export_model": _EXPORT,
    "import_model": "Load the weights into the learner's module.",
    "local_replay_buffer": "The new buffers hold episodes, not batches.",
    "__getstate__": "Use `get_state`, whose layout differs.",
    "__setstate__": "Use `set_state`, whose layout differs.",
}


@rule(
    "RM615",
    Stage.TWO,
    before='algo.export_policy_model("exported")',
    after='torch.save(algo.get_module().state_dict(), "exported.pt")',
)
def policy_method(project: Project) -> Iterator[Finding]:
    """Exporting, adding and removing policies need a person.

    An exported module takes a dict of columns, so whatever loads it has to change too.
    """
    found = roles(project)
    nodes = [node for node in algorithm_attributes(project) if node.attr in _COMMON_NAMES]
    nodes = [node for node in nodes if found.owners(node.value).have_old_configs]
    for node in accesses(project, *_METHODS):
        held = found.of(node.value)
        if Role.ALGORITHM in held or (held == {Role.UNKNOWN} and not defines(project, node.attr)):
            nodes.append(node)
    converted = {snapshot.call.func for snapshot in snapshots(project)}
    for node in (node for node in nodes if node not in converted):
        advice = {**_METHODS, **_COMMON_NAMES}[node.attr]
        message = f"`{node.attr}` does not work as before on the new stack. {advice}"
        yield found.owners(node.value).manual(node, message)
    for given in all_arguments(project, RUN):
        if given.key == "export_formats" and project.flow.constant(given.value):
            owners = owners_of(project, given.name, [given.holder])
            if owners.have_old_configs:
                yield owners.manual(given.name, f"The new stack exports no policies. {_EXPORT}")
