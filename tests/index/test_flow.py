import ast

import pytest
from rllib_migrate.codemods.index.flow import UNKNOWN
from support.migration import index


def probed(files):
    """The project, and the argument of its call of `probe`."""
    project = index(files)
    module = project.files.source("train.py")
    return project, next(c for c in module.nodes(ast.Call) if ast.unparse(c.func) == "probe").args[
        0
    ]


@pytest.mark.parametrize(
    ("source", "values"),
    [
        ("x = 1\nx = 2\nprobe(x)\nx = 3", [2]),
        ("x = 1\nif c:\n    x = 2\nprobe(x)", [1, 2]),
        ("x = 1\nfor i in r:\n    probe(x)\n    x = 2", [1, 2]),
        ("x = 1\nx += 1\nprobe(x)", [UNKNOWN]),
        ("x = 1\ndef f():\n    global x\n    x = 2\ndef g():\n    probe(x)", [1, 2]),
        ("def f(a, b=2):\n    probe(b)\nf(0)\nf(0, b=3)", [2, 3]),
        ("def f():\n    return 1, 2\na, b = f()\nprobe(b)", [2]),
        ("d = {'k': 1, 'j': 5}\nd['k'] = 2\nprobe(d['k'])", [1, 2]),
        ("d = {'k': 1}\nd.update(other)\nprobe(d['k'])", [UNKNOWN]),
        ("s = [1, 2]\ns.reverse()\nprobe(s)", [UNKNOWN]),
        ("s = [1]\ns.append(2)\nprobe(s)", [UNKNOWN]),
        ("for k, v in {'a': 1, 'b': 2}.items():\n    probe(k)", ["a", "b"]),
        ("class A:\n    def __init__(self, v):\n        self.v = v\nprobe(A(4).v)", [4]),
        ("def f(x):\n    return f(x)\nprobe(f(1))", [UNKNOWN]),
    ],
)
def test_constants(source, values):
    project, node = probed(source)
    assert project.flow.constants(node) == values


@pytest.mark.parametrize(
    "files",
    [
        {"train.py": "import ray.rllib as r\nprobe(r.models.Net)"},
        {"train.py": "from ray.rllib.models import Net as N\nM = N\nprobe(M)"},
        {"train.py": "from ray.rllib.models import *\nprobe(Net)"},
        {"train.py": "from pkg import Net\nprobe(Net)", "pkg/__init__.py": "from .a import *", "pkg/a.py": "from ray.rllib.models import Net"},
        {"train.py": "import lib.a\nprobe(lib.a.Net)", "src/lib/a.py": "from ray.rllib.models import Net"},
    ],
)  # fmt: skip
def test_library_names_are_found_under_any_spelling(files):
    project, node = probed(files)
    assert project.names.qualified(node) == "ray.rllib.models.Net"
    assert node in project.references("ray.rllib.*Net")


def test_a_shadowed_import_is_not_the_library():
    project, node = probed("from ray import tune\ndef f(tune):\n    probe(tune)")
    assert project.names.qualified(node) is None


def test_import_cycles_end():
    project, node = probed({"train.py": "from b import x\nprobe(x)", "b.py": "from train import x"})
    assert project.flow.constant(node) is UNKNOWN


def test_a_variable_that_a_loop_replaces_with_its_own_attribute():
    project = index(
        "def inner(env):\n    while env.env:\n        env = env.env\n    return env.spec"
    )
    assert [project.names.qualified(node) for node in project.attributes("spec")] == [None]


@pytest.mark.parametrize(
    ("source", "values"),
    [
        ("x = 1\ndef f(x=probe(x)):\n    x = 2", [1]),
        ("x = 1\n@probe(x)\ndef f(x): ...", [1]),
        ("x = [1]\n[x for x in probe(x)]", [[1]]),
        ("x = 1\n[y for x in [2] for y in probe(x)]", [2]),
        ("x = 1\nclass A:\n    x = 2\n    def f(self):\n        probe(x)", [1]),
        ("x = 1\nclass A:\n    probe(x)\n    x = 2", [1]),
        ("def f():\n    x = 1\n    def g():\n        nonlocal x\n        x = 2\n    return lambda: probe(x)", [1, 2]),
    ],
)  # fmt: skip
def test_a_name_is_looked_up_in_the_scope_that_evaluates_it(source, values):
    project, node = probed(source)
    assert project.flow.constants(node) == values
