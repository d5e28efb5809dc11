from collections.abc import Iterator

from ...engine.edits import block, code, replace
from ...engine.findings import Finding, Stage, rule
from ...index.project import Project
from .snapshots import snapshots


@rule(
    "RM619",
    Stage.TWO,
    before='rival = algo.add_policy("v2", type(main))\nrival.set_state(main.get_state())',
    after='rival = add_policy(algo, "v2", like=main)\nrival.set_weights(main.get_weights())',
)
def added_policy(project: Project) -> Iterator[Finding]:
    """A frozen copy of a policy, as self-play adds one, becomes a module of the same kind.

    The config must list its `policies_to_train`, and have no observation filter. Other uses of
    `add_policy` are reported as RM615.
    """
    for one in snapshots(project):
        given = [code(getattr(one.call.func, "value", one.call)), code(one.policy_id)]
        given.append(f"like={code(one.like)}")
        given += [f"policy_mapping_fn={code(one.mapping)}"] if one.mapping else []
        text = f"{block('add_policy', 'add_policy')}({', '.join(given)})"
        message = "`add_policy` is now a building block."
        yield one.owners.automatic(one.call, message, [replace(one.call, text)])
