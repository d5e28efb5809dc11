import ast
from collections.abc import Iterator

from ...engine.edits import Change, Edit, add_item, ref, remove, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.lexical import blanked
from ...index.project import Project
from ...index.syntax import is_name, module_of
from .kinds import ENV_BASES, MULTI_AGENT, has_env_base, has_other_base, is_multi_agent
from .methods import UNIT
from .reach import reach


@rule("RM148", Stage.ONE, before="class Maze:", after="class Maze(Env):")
def environment_base(project: Project) -> Iterator[Finding]:
    """An environment inherits from `gymnasium.Env` or `MultiAgentEnv`, and not from both.

    Having the right methods used to be enough, and `MultiAgentEnv` was no `Env`.
    """
    given = reach(project).given
    for cls in reach(project).classes:
        bases = [project.classes.base(node) for node in cls.bases]
        for index, node in enumerate(cls.bases):
            later = bases[index + 1 :]
            if project.names.matches(node, *ENV_BASES) and any(
                base.endswith(".MultiAgentEnv")
                if isinstance(base, str)
                else project.classes.inherits(base, MULTI_AGENT)
                for base in later
            ):
                yield automatic(
                    node, "A `MultiAgentEnv` is an `Env` already.", [remove(node)], UNIT
                )
        if cls in given and not has_env_base(project, cls) and not has_other_base(project, cls):
            if not any(base in given for base in project.classes.own_mro(cls)[1:]):
                multi = is_multi_agent(project, cls)
                base = "ray.rllib.env.MultiAgentEnv" if multi else "gymnasium.Env"
                message = f"An environment must inherit from `{base.rpartition('.')[2]}`."
                yield automatic(cls, message, [_with_base(cls, ref(base))], UNIT)


def _with_base(cls: ast.ClassDef, base: str) -> Change:
    module = module_of(cls)
    if cls.bases and is_name(cls.bases[-1], "object"):
        return replace(cls.bases[-1], base)
    start = module.start(cls)
    header = blanked(module.text[start : module.span(cls.body[0])[0]])
    if "(" in header:
        return add_item(cls, base)
    return Edit(start + header.index(":"), start + header.index(":"), f"({base})")
