import ast
import re
from collections.abc import Iterator

from ...configs.files.known import data_files, shadow_of
from ...configs.files.loaded import candidates
from ...configs.files.shapes import is_run_output
from ...configs.model_uses import model_uses
from ...configs.registry import choice_of, is_tensorflow, registrations
from ...engine.findings import Finding, Stage, Where, manual, note, rule
from ...index.project import Project
from ...index.syntax import is_docstring


@rule(
    "RM383",
    Stage.TWO,
    before='# settings.yaml says `custom_model: net`.\nPPO(config=Settings.read("settings.yaml"))',
    after='PPO(config=yaml.safe_load(open("settings.yaml")))',
)
def model_named_in_file(project: Project) -> Iterator[Finding]:
    """A data file names this model, and its way into an RLlib config cannot be traced.

    The file stays as it is, so it would name a class that is no `ModelV2` any more. Give the
    config an `rl_module_spec` where it is built, then silence the finding at the class.
    """
    if not project.files.holding("rllib"):
        return
    traced = {use.where for use in model_uses(project)}
    used = {cls for use in model_uses(project) for cls in use.classes}
    paths: dict[ast.ClassDef, dict[str, None]] = {}
    for path in candidates(project):
        for cls in _named_in(project, path, traced):
            paths.setdefault(cls, {})[path] = None
    for cls, (first, *others) in paths.items():
        if is_tensorflow(project, cls) or project.classes.inherits(cls, "ray.rllib.core.*"):
            continue
        files = first + (f" and {len(others)} more" if others else "")
        message = (
            f"`{cls.name}` is the `custom_model` of {files}, whose way to RLlib cannot be traced. "
            "Port those settings to `rl_module_spec` and `model_config`"
        )
        if cls in used:
            yield note(cls, f"{message} if they are still in use.", [cls])
        else:
            message += ", then silence RM383 at the class."
            yield manual(cls, message, [cls], gap=_first_statement(cls))


def _named_in(project: Project, path: str, traced: set[Where]) -> Iterator[ast.ClassDef]:
    text = project.files.text(path)
    if "custom_model" not in text or is_run_output(path, text):
        return
    if path in data_files(project).only_names:
        return
    shadow = shadow_of(project, path)
    if shadow is None:
        words = set(re.findall(r"[\w.-]+", text))
        for registration in registrations(project):
            yield from registration.classes.own if words & {*(registration.names or ())} else ()
        return
    for node in shadow.expression_of:
        value = node.entries.get("custom_model")
        named = value and isinstance(value.value, str) and shadow.expression_of.get(value)
        if named and traced.isdisjoint(project.flow.uses(named)):
            yield from choice_of(project, named, []).own


def _first_statement(cls: ast.ClassDef) -> ast.AST:
    """Of the constructor, so that the gap fails when the model is built and not on import."""
    own = [member for member in cls.body if isinstance(member, ast.FunctionDef)]
    methods = sorted(own, key=lambda method: method.name != "__init__")
    return next((s for method in methods for s in method.body if not is_docstring(s)), cls)
