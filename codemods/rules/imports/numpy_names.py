import ast
from collections.abc import Iterator

from ...engine.edits import code, move_import, rename, replace
from ...engine.findings import Finding, Stage, automatic, rule
from ...index.imports import imported_name
from ...index.project import Project
from ...index.syntax import is_read
from ..envs.reach import reach

RENAMED = {
    "product": "prod",
    "cumproduct": "cumprod",
    "alltrue": "all",
    "sometrue": "any",
    "round_": "round",
    "row_stack": "vstack",
    "bool8": "bool_",
    "int0": "intp",
    "float_": "float64",
    "complex_": "complex128",
    "string_": "bytes_",
    "unicode_": "str_",
    **dict.fromkeys(("Inf", "Infinity", "infty", "PINF"), "inf"),
    **dict.fromkeys(("NaN", "NAN"), "nan"),
}
# These were Python's own types, and are the second name as a dtype.
BUILT_IN = {
    "int": "int_",
    "float": "float64",
    "complex": "complex128",
    "object": "object_",
    "str": "str_",
}


@rule(
    "RM131",
    Stage.ONE,
    before="size = np.product(space.shape).astype(np.int)",
    after="size = np.prod(space.shape).astype(int)",
)
def numpy_name(project: Project) -> Iterator[Finding]:
    """A name that NumPy removed gives way to the one that it stood for.

    Installing today's Ray brings NumPy 2. Only files that use RLlib or its environments change.
    """
    found = reach(project)
    for module in found.modules:
        for alias in module.nodes(ast.alias):
            if alias.name in RENAMED and imported_name(alias) == f"numpy.{alias.name}":
                new = f"numpy.{RENAMED[alias.name]}"
                yield automatic(alias, f"NumPy 2 calls this `{new}`.", [move_import(alias, new)])
        for old in sorted(module.attributes.keys() & {*RENAMED, *BUILT_IN, "NINF"}):
            for node in filter(is_read, module.attributes[old]):
                if not project.names.matches(node, f"numpy.{old}") or found.is_foreign(node):
                    continue
                stored = (name for name in module.names.get(old, ()) if not is_read(name))
                if old == "NINF":
                    change = replace(node, f"(-{code(node.value)}.inf)")
                elif old in BUILT_IN and old not in module.declarations and not any(stored):
                    change = replace(node, old)
                else:
                    change = rename(node, RENAMED.get(old) or BUILT_IN[old])
                yield automatic(node, f"NumPy 2 has no `{old}`.", [change])
