import ast

from rllib_migrate.codemods.index import lexical

TEXT = '''
"""import nothing"""
import a.b as c, d  # import e
from . import f
from..g.h import(i as j,  # (k)
    l,)
from m \\
    import *
if x: import n; from o import p
def important():
    yield from q
    import r
    reimport = "from s import t"
'''


def test_imports_are_found_as_the_parser_finds_them():
    statements = (
        n for n in ast.walk(ast.parse(TEXT)) if isinstance(n, ast.Import | ast.ImportFrom)
    )
    expected = {
        ("." * s.level + (s.module or "") if isinstance(s, ast.ImportFrom) else None, alias.name)
        for s in statements
        for alias in s.names
    }
    assert len(expected) == 9
    for text in TEXT, TEXT.replace("\n", "\r\n"):
        statements = lexical.imports(text)
        assert {
            (s, n) for s, names in statements for n in lexical.imported_names(names)
        } == expected
