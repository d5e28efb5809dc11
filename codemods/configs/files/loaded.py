"""Connects data files to the code that loads them, before any rule looks at the project."""

import ast
from collections.abc import Iterator
from functools import cache
from weakref import WeakKeyDictionary

from ...index.files import Files
from ...index.module import Module
from ...index.project import Project
from ...index.syntax import argument, call_of
from ..algorithms import algorithm_named
from ..tracing import tracer
from . import shapes
from .document import Node
from .inlets import takes_loaded_data
from .known import SUFFIXES, Experiment, data_files, shadow_of
from .matching import Matcher, is_open, nodes_at, nodes_under
from .roles import RESULT_ARGUMENTS, Role, Use, uses_of
from .shadow import Shadow
from .sites import EVERY, WRAPPER, Path, Site, Step, load_sites, overlaps

_FEEDING: WeakKeyDictionary[Files, set[str]] = WeakKeyDictionary()
"""The files whose loads reached RLlib in stage one. Stage two need not follow the others again."""


_CANDIDATES: WeakKeyDictionary[Files, list[str]] = WeakKeyDictionary()


def candidates(project: Project) -> list[str]:
    """The data files that are worth parsing, by their text before stage one."""
    files = project.files
    if files not in _CANDIDATES:
        paths = (p for p in files.paths if p.endswith(SUFFIXES) and not shapes.in_output_folder(p))
        _CANDIDATES[files] = [p for p in paths if shapes.may_hold_settings(files.original(p))]
    return _CANDIDATES[files]


def attach(project: Project) -> None:
    paths = candidates(project)
    if not paths:
        return
    _skip_wrappers(project)
    experiments = [path for path in paths if _may_be_experiment(project, path)]
    among = None if project.options.skip_nothing else _FEEDING.get(project.files)
    # Tracing caches its answers, so the look at the unconnected code needs a project of its own.
    plain = project.twin()
    if not (experiments or among or project.options.skip_nothing):
        if among is not None or not takes_loaded_data(plain):
            _FEEDING[project.files] = set()
            return
    sites = load_sites(plain, paths, among) if project.ray_modules else []
    helpers = [site for site in sites if plain.flow.sources(site.result)]
    for site in helpers:
        plain.flow.connect(site.result, [])
    if helpers:
        plain.facts.clear()
    uses = uses_of(plain, sites) if sites else {}
    if not (experiments or helpers or any(uses.values()) or project.options.skip_nothing):
        _FEEDING[project.files] = set()
        return  # Nothing is connected, so what has been traced still holds.
    project.forget()
    _skip_wrappers(project)
    known, matcher = data_files(project), Matcher(project, paths, uses)
    read: dict[Site, list[Shadow]] = {}
    roles: dict[Shadow, list[Use]] = {}
    for site in sites:
        if any(use.role is Role.MODEL_NAME for use in uses[site]):
            known.only_names.update(path for path in paths if matcher.may_read(site, path))
        wanted = [use for use in uses[site] if use.role is not Role.MODEL_NAME]
        for shadow in matcher.files_of(site, wanted) if wanted else ():
            read.setdefault(site, []).append(shadow)
            roles.setdefault(shadow, []).extend(wanted)
            known.loaders.setdefault(shadow, []).append(site)
            _note_experiments(project, shadow, site, wanted)
    known.open_sites = list(filter(is_open, read))
    for shadow, found in _without_loader(project, experiments):
        roles[shadow] = found
    for site in (site for site in sites if site not in read and not uses[site]):
        for shadow in (s for s in roles if matcher.also_reads(site, s, roles[s])):
            read.setdefault(site, []).append(shadow)
            if not any(uses[loader] for loader in known.loaders.get(shadow, ())):
                known.loaders.setdefault(shadow, []).append(site)
    taken = {use.node for site in read for use in uses[site]}
    for site in (site for site in sites if site not in read and is_open(site)):
        # The JSON branch of a loader whose files are all YAML.
        if not taken.isdisjoint(site.held) or any(_joins(site, other) for other in read):
            read[site] = []
    feeding = (site for site in sites if site in read or uses[site])
    _FEEDING[project.files] = {path for site in feeding for path in site.loaded_in}
    known.shadows = {shadow.path: shadow for shadow in roles}
    _connect(project, plain, read, roles)


def _skip_wrappers(project: Project) -> None:
    """The insides of the generated wrapper tell nothing about one file."""
    for module in project.mentioning(WRAPPER):
        for call in filter(None, map(call_of, module.names.get(WRAPPER, ()))):
            if not module.functions.get(WRAPPER):
                project.flow.connect(call, [])


def _may_be_experiment(project: Project, path: str) -> bool:
    text = project.files.text(path)
    return shapes.may_hold_experiment(text) and not shapes.is_run_output(path, text)


def _joins(site: Site, other: Site) -> bool:
    return any(() in paths and () in other.held.get(n, ()) for n, paths in site.held.items())


def _without_loader(project: Project, paths: list[str]) -> Iterator[tuple[Shadow, list[Use]]]:
    """Files that are plainly experiments, such as those for the removed `rllib train`."""
    for path in paths:
        shadow = shadow_of(project, path)
        if shadow is None or shadow in data_files(project).loaders:
            continue
        uses = []
        for root in shadow.document.roots:
            for node in shapes.experiments_in(root):
                _add_experiment(project, shadow, node, None)
                top = () if node is root else (EVERY,)
                uses += (Use(Role.CONFIG, (*top, "config"), shadow.call),)
        if uses:
            yield shadow, uses


def _note_experiments(project: Project, shadow: Shadow, site: Site, uses: list[Use]) -> None:
    for use in uses:
        if use.role is Role.EXPERIMENT and isinstance(use.node, ast.Call):
            for node in nodes_at(shadow, site, use.path):
                _add_experiment(project, shadow, node, use.node)
        elif use.role is Role.CONFIG:
            for owner in nodes_at(shadow, site, use.path[:-1]):
                names = {_algorithm(value) for value in owner.entries.values()} - {None}
                config = owner.entries.get(use.path[-1]) if use.path else owner
                name = str(*names) if len(names) == 1 else shapes.algorithm_in_name(shadow.path)
                if name and config in shadow.expression_of:
                    data_files(project).algorithms[shadow.expression_of[config]] = name


def _algorithm(node: Node) -> str | None:
    return algorithm_named(node.value) if isinstance(node.value, str) else None


def _add_experiment(project: Project, shadow: Shadow, node: Node, call: ast.Call | None) -> None:
    found = shadow.expression_of
    values = {key: found[value] for key, value in node.entries.items() if value in found}
    run = node.entries.get("run") or node.entries.get("run_or_experiment")
    if values:
        experiment = Experiment(found[node], values, run and _algorithm(run), call)
        data_files(project).experiments.append(experiment)


def _connect(
    project: Project, plain: Project, read: dict[Site, list[Shadow]], roles: dict[Shadow, list[Use]]
) -> None:
    flow = project.flow
    nothing = Module("", "None").nodes(ast.Constant)
    for site, shadows in read.items():
        roots = [_roots(shadow, site) for shadow in shadows]
        flow.connect(site.result, [root for some in roots for root in some] or list(nothing))
    for shadow, sites in data_files(project).loaders.items():
        for name, marker in shadow.objects():
            given = (argument(site.wrapper, None, name) for site in sites if site.wrapper)
            flow.connect(marker, list(filter(None, given)))
    exact: set[ast.AST] = {site.result for site in read}
    steps: dict[ast.AST, list[tuple[Site, Step]]] = {}
    for site in read:
        for step in site.steps:
            steps.setdefault(step.node, []).append((site, step))

    def through(node: ast.AST) -> list[ast.AST] | None:
        return [] if node in exact or node in steps else tracer(plain).copied(node)

    @cache
    def values_at(site: Site, path: Path) -> list[tuple[Shadow, Node]]:
        if len(path) <= site.many:
            return [(s, root) for s in read[site] for root in nodes_at(s, site, path)]
        above = values_at(site, path[:-1])
        return [(shadow, found) for shadow, node in above for found in nodes_under(node, path[-1])]

    used = {site: {use.path for s in some for use in roles[s]} for site, some in read.items()}
    for node, taken in steps.items():
        paths = set[Path]().union(*(used[site] for site, _ in taken))
        values = [value for site, step in taken for value in values_at(site, step.path)]
        path = taken[0][1].path
        on_the_way = any(len(path) <= len(p) and overlaps(path, p) for p in paths)
        names_algorithm = bool(values) and all(_algorithm(found) for _, found in values)
        is_argument = path[-1:] == ("env",) and any(len(p) == len(path) for p in paths)
        if not (on_the_way or names_algorithm or is_argument or _is_about_results(path)):
            # The user's own settings: what they are today must not end up in the code.
            if not any(overlaps(path, p) for p in paths) and "stop" not in path:
                flow.connect(node, [])
            continue
        origins = (o for _, step in taken for o in plain.flow.origins(step.container, through))
        if values and all(o in exact or isinstance(o, ast.Constant) for o in origins):
            exact.add(node)
            sources = [shadow.expression_of[found] for shadow, found in values]
            flow.connect(node, [*dict.fromkeys(sources), *_from_code(taken, read)])


def _is_about_results(path: Path) -> bool:
    return bool(path) and path[-1] in RESULT_ARGUMENTS


def _roots(shadow: Shadow, site: Site) -> list[ast.expr]:
    return [shadow.documents] if site.many else shadow.documents.elts[:1]


def _from_code(taken: list[tuple[Site, Step]], read: dict[Site, list[Shadow]]) -> Iterator[ast.AST]:
    """What the code may have put in the file's place."""
    for site, step in taken:
        for path, stored in site.stores:
            if len(path) == len(step.path) and overlaps(path, step.path):
                yield stored
        if step.default and not all(nodes_at(shadow, site, step.path) for shadow in read[site]):
            yield step.default
