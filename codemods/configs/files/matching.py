"""Which files a load site reads."""

import posixpath

from ...index.project import Project
from ...index.syntax import module_of
from . import shapes
from .document import Node, Shape
from .known import shadow_of
from .paths import ANYTHING, fits, named_by
from .roles import Role, Use
from .shadow import Shadow
from .sites import EVERY, Path, Site, overlaps


def nodes_at(shadow: Shadow, site: Site | None, path: Path) -> list[Node]:
    """Without a site, paths start in each document."""
    found = shadow.document.roots
    if site and site.many:
        path = path[1:]
    elif site and len(found) > 1:
        return []
    for key in path:
        found = [child for node in found for child in nodes_under(node, key)]
    return list(dict.fromkeys(found))


def nodes_under(node: Node, key: object) -> list[Node]:
    node = node.target
    if key is not EVERY:
        return [child] if (child := node.entries.get(key)) else []
    children = node.children if node.shape is Shape.SEQUENCE else node.entries.values()
    return [child.target for child in children]


def is_open(site: Site) -> bool:
    return any(ANYTHING in pattern for pattern in site.patterns)


class Matcher:
    """`paths` are the data files that pass the word test."""

    def __init__(self, project: Project, paths: list[str], uses: dict[Site, list[Use]]) -> None:
        self._project = project
        self._paths = paths
        self._uses = uses
        self._named = {site: self._named_by(site) for site in uses}
        self._running: dict[str | None, list[Site]] = {}
        for site, its in uses.items():
            for algorithm in {name for use in its for name in use.algorithms}:
                self._running.setdefault(algorithm, []).append(site)
        self._settings_files = {p for site in uses if not uses[site] for p in self._named[site]}

    def _named_by(self, site: Site) -> list[str]:
        reader, paths = module_of(site.call).path, self._project.files.paths
        literal = (pattern for pattern in site.patterns if ANYTHING not in pattern)
        return list(dict.fromkeys(p for one in literal for p in named_by(one, reader, paths)))

    def may_read(self, site: Site, path: str) -> bool:
        open_ones = (pattern for pattern in site.patterns if ANYTHING in pattern)
        return path in self._named[site] or (
            path.endswith(site.suffixes)
            and any(fits(pattern, path) for pattern in open_ones)
            and not shapes.is_run_output(path, self._project.files.text(path))
        )

    def files_of(self, site: Site, uses: list[Use]) -> list[Shadow]:
        """Of a site that reaches RLlib. None at all, if that would be a guess."""
        named = [path for path in self._named[site] if path.endswith(site.suffixes)]
        if any(map(self._is_record, named)):
            return []
        shadows = [shadow_of(self._project, path) for path in named]
        found = [shadow for shadow in shadows if shadow]
        # Several names mean that one helper may load a config and other things as well.
        fitting = [s for s in found if any(self._fits(s, site, u, len(named) == 1) for u in uses)]
        if len(fitting) < len(named):
            return []
        unsure = []
        for path in self._paths:
            if path in named or not self.may_read(site, path) or not self._has_keys(path, uses):
                continue
            shadow = None if self._is_for_another(path, uses) else shadow_of(self._project, path)
            if shadow and any(self._fits(shadow, site, use, False) for use in uses):
                fitting.append(shadow)
            elif shadow and path not in self._settings_files:
                configs = (use.path for use in uses if use.role is Role.CONFIG)
                nodes = (node for keys in configs for node in nodes_at(shadow, site, keys))
                unsure += [shadow] * any(map(shapes.has_only_config_keys, nodes))
        # Keys such as `lr` and `num_epochs` could be anyone's, so the company decides.
        folders = {posixpath.dirname(shadow.path) for shadow in fitting}
        return fitting + [
            shadow
            for shadow in unsure
            if posixpath.dirname(shadow.path) in folders
            or not (fitting or "num_workers" in shadow.document.text)
        ]

    def _is_for_another(self, path: str, uses: list[Use]) -> bool:
        """`sac.yaml` belongs to the script that runs SAC, though the one for PPO takes any file."""
        name = shapes.algorithm_in_name(path)
        if not all(use.algorithms and name not in use.algorithms for use in uses):
            return False
        return any(self.may_read(site, path) for site in self._running.get(name, ()))

    def _is_record(self, path: str) -> bool:
        beside = posixpath.join(posixpath.dirname(path), "result.json")
        is_trial = shapes.is_run_output(path) and beside in self._project.files.paths
        return is_trial or shapes.in_output_folder(path)

    def _has_keys(self, path: str, uses: list[Use]) -> bool:
        text = self._project.files.text(path)
        return any(all(key in text for key in use.path if key is not EVERY) for use in uses)

    def _fits(self, shadow: Shadow, site: Site, use: Use, sure: bool) -> bool:
        # Stage one renames the very keys that tell most.
        before = shadow_of(self._project, shadow.path, original=True) or shadow
        nodes = nodes_at(before, site, use.path)
        if use.role is Role.PART:
            is_alone = all(other.role is Role.PART for other in self._uses[site])
            is_named = bool(use.path) and use.path[-1] is not EVERY
            return (sure or (is_alone and is_named)) and any(map(shapes.is_part, nodes))
        if sure or not nodes:
            return bool(nodes)
        at_top = all(key is EVERY for key in use.path)
        if use.role is Role.MODEL:
            return any(map(shapes.is_model, nodes))
        if use.role is Role.EXPERIMENT:
            named = not at_top and any(map(shapes.is_tune_arguments, nodes))
            return named or any(map(shapes.algorithm_of, nodes))
        if at_top and shadow.path in self._settings_files:
            nodes = [node for node in nodes if "env" in node.entries]
        return any(shapes.is_config(node, at_top=at_top) for node in nodes)

    def also_reads(self, site: Site, shadow: Shadow, uses: list[Use]) -> bool:
        """Whether a site that does not reach RLlib looks into this experiment file."""
        if shadow.path in self._named[site] or not self.may_read(site, shadow.path):
            return shadow.path in self._named[site]
        configs = [use.path for use in uses if use.role in (Role.CONFIG, Role.MODEL)]
        read = {step.path for step in site.steps if step.path and step.path[-1] is not EVERY}
        present = {path for path in read if nodes_at(shadow, site, path)}
        inside = [p for p in present for c in configs if len(p) > len(c) and overlaps(p, c)]
        return 2 * len(present) > len(read) and len(inside) > (() in configs)
