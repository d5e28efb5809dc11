"""What is known about the project's data files."""

import ast
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from ...index.files import Files
from ...index.project import Project, fact
from ...index.syntax import module_of
from .document import Document, Refused
from .shadow import Shadow
from .sites import Site

SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(eq=False)
class Experiment:
    """A mapping that Tune takes as its arguments: `run`, `config`, `stop` and so on."""

    mapping: ast.expr
    values: dict[str, ast.expr]
    algorithm: str | None
    call: ast.Call | None
    """The call that receives it; None if no code shows that."""


@dataclass
class DataFiles:
    shadows: dict[str, Shadow] = field(default_factory=dict)
    """The files that the rules may change."""
    loaders: dict[Shadow, list[Site]] = field(default_factory=dict)
    """The sites through which a file reaches RLlib."""
    open_sites: list[Site] = field(default_factory=list)
    """Loaders that can also be given a file from outside the project."""
    experiments: list[Experiment] = field(default_factory=list)
    algorithms: dict[ast.AST, str] = field(default_factory=dict)
    """By config, where the file or its name tells it."""
    only_names: set[str] = field(default_factory=set)
    """Files from which code takes the name of a model, for a config of its own."""


@fact
def data_files(project: Project) -> DataFiles:
    """Empty until `loaded.attach` has run."""
    return DataFiles()


_DOCUMENTS: WeakKeyDictionary[Files, dict[tuple[str, str], Document]] = WeakKeyDictionary()
_SHADOWS: WeakKeyDictionary[Files, dict[tuple[str, str], Shadow | None]] = WeakKeyDictionary()


def document_of(project: Project, path: str, text: str) -> Document:
    """Raises `Refused`. What stage one has checked, stage two need not parse again."""
    parsed = _DOCUMENTS.setdefault(project.files, {})
    if (path, text) not in parsed:
        parsed[path, text] = Document(path, text)
    return parsed[path, text]


def shadow_of(project: Project, path: str, *, original: bool = False) -> Shadow | None:
    """None if the file is refused, which the run then reports. `original` is before stage one."""
    files = project.files
    text, parsed = (
        (files.original if original else files.text)(path),
        _SHADOWS.setdefault(files, {}),
    )
    if (path, text) not in parsed:
        try:
            parsed[path, text] = Shadow(document_of(project, path, text))
        except Refused as refusal:
            line = files.source(path).position(refusal.offset)[0]
            parsed[path, text], files.refused[path] = None, (line, f"cannot parse: {refusal}")
    return parsed[path, text]


def where_evaluated(project: Project, node: ast.AST) -> list[ast.AST]:
    """Where a Python expression that is put at this node will stand."""
    module = module_of(node)
    if not isinstance(module, Shadow):
        return [node]
    return [site.call for site in data_files(project).loaders.get(module, ())]
