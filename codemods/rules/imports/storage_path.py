import ast
import re
from collections.abc import Iterator

from ...engine.edits import Change, code, operand, ref, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.project import Project
from ...index.syntax import last_name, text_of
from .arguments import EXPERIMENT, RUN, RUN_CONFIG, Argument, arguments

_ABSOLUTE = re.compile(r"/|\\\\|[A-Za-z]:[\\/]|[a-z][a-z0-9+]*://")
_ABSOLUTE_RESULTS = ("abspath", "realpath", "resolve", "absolute", "mkdtemp", "getcwd", "cwd")
_DEFAULTS = ("DEFAULT_STORAGE_PATH", "DEFAULT_RESULTS_DIR")


@rule(
    "RM120",
    Stage.ONE,
    before='tune.run(PPO, config=config, local_dir="results")',
    after='tune.run(PPO, config=config, storage_path=os.path.abspath("results"))',
)
def storage_path(project: Project) -> Iterator[Finding]:
    """Tune's `local_dir` is now `storage_path`, which must be absolute.

    Tune used to expand `~` and relative paths itself.
    """
    groups = (group for each in (RUN, RUN_CONFIG, EXPERIMENT) for group in arguments(project, each))
    found: dict[ast.AST, Finding] = {}
    for group in groups:
        for given in group:
            if given.key == "local_dir":
                message = "`local_dir` is now `storage_path`, an absolute path."
                found[given.name] = automatic(given.name, message, _moved(project, given, group))
            elif given.key == "storage_path" and (text := text_of(given.value)):
                if not _ABSOLUTE.match(text):
                    changes = _made_absolute(project, given.value)
                    message = "`storage_path` must be absolute."
                    found[given.name] = automatic(given.name, message, changes)
    yield from found.values()


def _moved(project: Project, given: Argument, group: list[Argument]) -> list[Change]:
    if any(other.key == "storage_path" and other.holder is given.holder for other in group):
        return [given.removed()]
    return [given.renamed("storage_path"), *_made_absolute(project, given.value)]


def _made_absolute(project: Project, value: ast.expr) -> list[Change]:
    origins = project.flow.origins(value)
    if all(_is_absolute(project, origin) or _is_none(origin) for origin in origins):
        return []
    path, text = f"{ref('os')}.path", code(value)
    if any((text_of(origin) or "~").startswith("~") for origin in origins):
        text = f"{path}.expanduser({text})"
    text = f"{path}.abspath({text})"
    made = (ast.Call, ast.BinOp, ast.JoinedStr)
    is_plain = isinstance(value, ast.Name | ast.Attribute | ast.Subscript)
    is_open = not all(text_of(origin) or isinstance(origin, made) for origin in origins)
    if (is_plain and is_open) or any(map(_is_none, origins)):
        text = f"{operand(value)} and {text}"  # None asks for Tune's default.
    return [replace(value, text)]


def _is_none(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _is_absolute(project: Project, origin: ast.AST) -> bool:
    match origin:
        case ast.Constant(value=str(text)) | ast.JoinedStr(values=[ast.Constant(str(text)), *_]):
            return bool(_ABSOLUTE.match(text))
        case ast.Call(args=[first, *_]) if project.names.matches(origin.func, "os.path.join"):
            return all(_is_absolute(project, start) for start in project.flow.origins(first))
        case ast.Call():
            return last_name(origin) in _ABSOLUTE_RESULTS
    return project.names.matches(origin, *(f"ray.*.{name}" for name in _DEFAULTS))
