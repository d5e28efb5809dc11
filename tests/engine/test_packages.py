"""The building blocks go where the file that needs them can import them."""

import pytest
from rllib_migrate.codemods.engine.packages import blocks_path, import_spelling
from support.migration import index

PACKAGE = {"pkg/__init__.py": "", "pkg/nets/__init__.py": "", "pkg/util.py": "import ray"}


@pytest.mark.parametrize(
    ("files", "path", "spelling"),
    [
        ({"a/model.py": "", "a/train.py": "import model"}, "a/rl_blocks.py", "rl_blocks"),
        ({"a/model.py": "", "train.py": "import a.model"}, "a/rl_blocks.py", "a.rl_blocks"),
        (
            {"src/a/model.py": "", "t.py": "from a import model"},
            "src/a/rl_blocks.py",
            "a.rl_blocks",
        ),
        (
            {"pkg/nets/model.py": "from .. import util", **PACKAGE},
            "pkg/rl_blocks.py",
            "..rl_blocks",
        ),
        ({"pkg/nets/model.py": "register()", **PACKAGE}, "pkg/rl_blocks.py", "..rl_blocks"),
        ({"pkg/nets/model.py": "train()", **PACKAGE}, "pkg/nets/rl_blocks.py", "rl_blocks"),
        ({"run/model.py": "import pkg.util", **PACKAGE}, "pkg/rl_blocks.py", "pkg.rl_blocks"),
        (
            {"a/spare.py": "", "a/model.py": "", "train.py": "from a.model import Net"},
            "a/rl_blocks.py",
            "a.rl_blocks",
        ),
        (
            {
                "a/model.py": "",
                "a/rl_blocks.py": "",
                "a/demo.py": "import rl_blocks",
                "train.py": "import a.model",
            },
            "a/rl_blocks.py",
            "a.rl_blocks",
        ),
        ({"run/model.py": "import lib", "lib/__init__.py": ""}, "run/rl_blocks.py", "rl_blocks"),
    ],
)
def test_place_of_the_blocks(files, path, spelling):
    project = index(files)
    module = project.files.source(next(iter(files)))
    assert blocks_path(project, module) == path
    assert import_spelling(project, module, path) == spelling
