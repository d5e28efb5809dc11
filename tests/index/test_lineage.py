import pytest
from rllib_migrate.codemods.engine.plan import Plan
from rllib_migrate.codemods.index.lineage import lineage
from rllib_migrate.codemods.index.project import Options
from rllib_migrate.codemods.index.texts import Texts


def lineage_of_part(texts):
    return lineage(Texts({"use.py": "from part import Part", **texts}), "use.py", "Part")


@pytest.mark.parametrize(
    ("texts", "paths", "libraries"),
    [
        ({"part.py": "class Part: ..."}, {"part.py"}, set()),
        ({"part.py": "class Part(dict): ..."}, {"part.py"}, set()),
        ({"part.py": "import gym\nclass Part(\n    gym.Env,\n): ..."}, {"part.py"}, {"gym"}),
        ({"part.py": "from a import A\nclass Part(A): ...", "a.py": "from enum import Enum\nclass A(Enum): ..."}, {"part.py", "a.py"}, {"enum"}),
        ({"part/__init__.py": "from .a import Part", "part/a.py": "class Part: ..."}, {"part/a.py"}, set()),
        ({"part.py": "from a import A\nclass Part(A): ...", "a.py": "from part import Part\nclass A(Part): ..."}, {"part.py", "a.py"}, set()),
    ],
)  # fmt: skip
def test_ancestors_are_followed_through_files(texts, paths, libraries):
    assert lineage_of_part(texts) == (paths, libraries)


@pytest.mark.parametrize(
    "text",
    [
        "def Part(): ...",
        "class Part(base()): ...",
        "from gym import Env as Base\nclass Part(Base): ...",
        "from other import *\nclass Part(Env): ...",
        "import other\nclass Part(other.Env): ...",
        "class Part: ...\nPart = wrapped(Part)",
        "class Part: ...\nclass Part(Env): ...",
        "if a:\n    class Part: ...",
    ],
)
def test_any_doubt_gives_no_answer(text):
    assert lineage_of_part({"part.py": text, "other.py": "class Env: ..."}) is None


TRAIN = """\
from ray.tune import register_env
from part import Part
register_env("maze", lambda config: build(Part))
"""
METHODS = (
    "\n    def reset(self): return np.float(0)\n    def step(self, action): return 0, 0, 0, {}"
)


@pytest.mark.parametrize(
    ("part", "base", "is_converted"),
    [
        ("class Part:" + METHODS, "", True),
        ("from base import Base\nclass Part(Base):\n    size = np.float(0)", "class Base:" + METHODS, True),
        ("import gym\nclass Part(gym.Env):\n    size = np.float(0)", "", True),
        ("class Part:\n    size = np.float(0)", "", False),
    ],
)  # fmt: skip
def test_only_a_class_that_is_no_environment_is_passed_over(part, base, is_converted):
    texts = {"train.py": TRAIN, "part.py": f"import numpy as np\n{part}\n", "base.py": base}
    plan = Plan(texts, Options())
    assert plan.reports == Plan(texts, Options(skip_nothing=True)).reports
    assert ("part.py" in plan.render()) == is_converted
    files = plan._analysis._project.files
    assert ("part.py" in {*files.changed, *files._sources}) == is_converted
