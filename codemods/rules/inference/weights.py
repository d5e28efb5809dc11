import ast
from collections.abc import Iterator

from ...engine.edits import block, code, ref, replace
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from ...index.syntax import argument, call_of, last_name, text_of
from .actions import as_function_call
from .roles import algorithm_attributes, roles


@rule(
    "RM614",
    Stage.TWO,
    before='algo.set_weights({"rival": algo.get_weights()["main"]})',
    after='set_weights(algo, {"rival": algo.get_weights()["main"]})',
)
def algorithm_weights(project: Project) -> Iterator[Finding]:
    """Weights are set on the learners and pushed to the env runners.

    `Algorithm.set_weights` raises on the new stack. The building block also refuses weights under
    unknown names, which RLlib would skip.
    """
    for node in algorithm_attributes(project):
        call = call_of(node)
        if node.attr == "set_weights" and call and not project.flow.callees(call):
            owners = roles(project).owners(node.value)
            changes = as_function_call(call, block("set_weights", "set_weights"))
            yield owners.automatic(node, "`set_weights` is now a building block.", changes)
        elif node.attr == "get_weights" and (owners := roles(project).owners(node.value)).runs:
            given = argument(call, 0, "policies") if call and owners.leave_old_stack else None
            if given and (listed := _listed(project, given)):
                message = "Given one id in place of a list, `get_weights` would return nothing."
                yield owners.automatic(given, message, [replace(given, listed)], suits_both=True)
            if owners.leave_old_stack and owners.use_rays_module:
                yield owners.note(node, "The weights of RLlib's default networks have new names.")


def _listed(project: Project, ids: ast.expr) -> str | None:
    origins = project.flow.origins(ids)
    if all(text_of(one) is not None or isinstance(one, ast.JoinedStr) for one in origins):
        return f"[{code(ids)}]"
    lists = ast.List | ast.ListComp | ast.Tuple | ast.Set | ast.Constant
    if all(
        (isinstance(one, lists) and text_of(one) is None)
        or last_name(one) in ("list", "force_list")
        for one in origins
    ):
        return None
    return f"{ref('ray.rllib.utils.force_list')}({code(ids)}) or None"
