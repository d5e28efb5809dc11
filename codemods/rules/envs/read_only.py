import ast
from collections.abc import Iterator

from ...engine.edits import insert_before
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import is_docstring, is_read
from .kinds import is_multi_agent
from .reach import reach

READ_ONLY = ("num_agents", "max_num_agents")


@rule(
    "RM149",
    Stage.ONE,
    before="class Arena(MultiAgentEnv):\n    def __init__(self):\n        self.num_agents = 2",
    after=(
        "class Arena(MultiAgentEnv):\n    num_agents = None\n\n"
        "    def __init__(self):\n        self.num_agents = 2"
    ),
)
def read_only_attribute(project: Project) -> Iterator[Finding]:
    """A `MultiAgentEnv` that sets `num_agents` declares it on the class.

    The base class now has a read-only property of that name, so the assignment would raise.
    """
    classes = project.classes

    def sets(cls: ast.ClassDef, name: str) -> bool:
        owners = classes.own_mro(cls)
        nodes = (n for owner in owners for n in project.flow.self_accesses(owner).get(name, ()))
        stores = not all(map(is_read, nodes)) and not classes.member(cls, name)
        return stores and cls in reach(project).classes and is_multi_agent(project, cls)

    for cls in reach(project).classes:
        for name in READ_ONLY:
            if sets(cls, name) and not any(sets(base, name) for base in classes.own_mro(cls)[1:]):
                first = cls.body[is_docstring(cls.body[0]) and len(cls.body) > 1]
                text = f"{name} = None  # Hides the read-only property of MultiAgentEnv."
                gap = "\n" if isinstance(first, ast.FunctionDef) else ""
                message = f"`{name}` is a read-only property of `MultiAgentEnv`."
                yield automatic(cls, message, [insert_before(first, text + gap)])
