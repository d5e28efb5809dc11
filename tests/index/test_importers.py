import pytest
from rllib_migrate.codemods.index.files import Files
from rllib_migrate.codemods.index.project import Options, Project
from rllib_migrate.codemods.index.syntax import module_of
from rllib_migrate.templates import Templates

HOME = {"pkg/__init__.py": "", "pkg/nets.py": "class Net: ...\nclass Other: ..."}


def readers(texts, skip_nothing=False):
    """The files that read `Net`, and those that were parsed to tell."""
    files = Files({**HOME, **texts}, skip_nothing)
    project = Project(files, Options(), Templates())
    cls = files.source("pkg/nets.py").tree.body[0]
    return {module_of(use).path for use in project.flow.uses(cls)}, set(files._sources)


@pytest.mark.parametrize(
    "texts",
    [
        {"pkg/use.py": "from pkg.nets import Net as N\nN()"},
        {"pkg/use.py": "from .nets import (Other,  # a comment\n    Net)\nNet()"},
        {"pkg/use.py": "from . import nets\nnets.Net()"},
        {"pkg/use.py": "import pkg.nets as n\nn.Net()"},
        {"pkg/use.py": "import pkg\nm = pkg.nets\nm.Net()"},
        {"pkg/use.py": "def f():\n    from nets import Net\n    return Net()"},
        {"pkg/use.py": "from .nets import*\nNet()"},
        {"pkg/use.py": "from . import Net\nNet()", "pkg/__init__.py": "from .nets import *"},
        {"pkg/use.py": "import b\nb.Net()", "b.py": "from a import *", "a.py": "from pkg.nets import *\nfrom b import *"},
        {"pkg/use.py": "from a import *\nnets.Net()", "a.py": "from pkg import nets"},
        {"pkg/use.py": "from a import n\nn.Net()", "a.py": "import pkg.nets as n"},
        {"pkg/use.py": "import a\na.nets.Net()", "a.py": "from pkg import nets"},
        {"pkg/use.py": "from a import n\nn.Net()", "a.py": "from pkg import nets\nn = nets"},
        {"pkg/use.py": "from . import nets\n(nets.\n    Net())"},
        {"pkg/use.py": "from .__init__ import Net\nNet()", "pkg/__init__.py": "from .nets import Net"},
    ],
)  # fmt: skip
def test_each_way_to_reach_a_name_is_found(texts):
    found = readers(texts)[0]
    assert "pkg/use.py" in found
    assert found == readers(texts, skip_nothing=True)[0]


def test_a_file_that_takes_another_name_is_not_parsed():
    texts = {"use.py": "from pkg.nets import Other\nfrom torch import Net\nNet()"}
    assert readers(texts) == ({"pkg/nets.py"}, {"pkg/nets.py"})


def test_a_file_that_imports_everything_from_ray_can_be_held_whole():
    texts = {"a.py": "from ray.tune import *\nrun()", "b.py": "import a\nprint(2 * 3)"}
    project = Project(Files(texts), Options(), Templates())
    assert len(project.calls_to("ray.tune.run")) == 1


def test_an_import_that_an_edit_adds_is_found_once_the_importers_are_forgotten():
    files = Files({**HOME, "use.py": "pass\n"})
    assert files.importers.of("pkg/nets.py", "Net") == set()
    files.source("use.py")
    files.replace("use.py", new := "from pkg.nets import Net\n", [(0, 5)], [(0, len(new))])
    files.forget_importers()
    assert files.importers.of("pkg/nets.py", "Net") == {"use.py"}
