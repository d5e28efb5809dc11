"""Where a class and its ancestors stand, by the text alone."""

import builtins
from typing import NamedTuple

from .texts import Texts


class Lineage(NamedTuple):
    paths: set[str]
    libraries: set[str]
    """The packages of the ancestors that are not the project's."""


def lineage(texts: Texts, path: str, name: str) -> Lineage | None:
    """Of the class that a file has under this name; None if the text leaves any doubt."""
    found, queue = Lineage(set(), set()), [(path, name)]
    for path, dotted in queue:
        outline, (word, dot, _) = texts.outline(path), dotted.partition(".")
        imports = outline.imports_of(word)
        steps: list[tuple[str, str]] = []
        if word in outline.assigned:
            return None
        if word in outline.defined:
            if (bases := outline.defined[word]) is None or dot or imports:
                return None
            found.paths.add(path)
            steps += ((path, base) for base in bases)
        elif not imports and not hasattr(builtins, word):
            return None
        for source, imported in imports:
            if (source, imported) not in outline.own_imports:
                found.libraries.add((source or imported).partition(".")[0])
                continue
            homes = texts.layout.imported_path(path, source, imported)
            if dot or not source or len(homes) != 1:
                return None
            steps.append((homes[0], word))
        queue += (step for step in steps if step not in queue)
    return found
