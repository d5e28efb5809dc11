import pytest
from rllib_migrate.codemods.rules.imports.tables import GONE_FROM_ALGORITHMS
from support.migration import migrate


def stage_one(project, **options):
    return migrate(project, keep_old_stack=True, select=("RM10",), **options)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "from ray.rllib.agents.ppo import PPOTrainer\nx = PPOTrainer  # why\n",
            "from ray.rllib.algorithms.ppo import PPO\nx = PPO  # why\n",
        ),
        (
            "from ray.rllib.agents.ppo import PPOTrainer as T\r\nx = T\r\n",
            "from ray.rllib.algorithms.ppo import PPO as T\r\nx = T\r\n",
        ),
        (
            "from sb3 import PPO\nfrom ray.rllib.agents.ppo import PPOTrainer\nPPO, PPOTrainer\n",
            "from sb3 import PPO\nfrom ray.rllib.algorithms.ppo import PPO as PPOTrainer\n"
            "PPO, PPOTrainer\n",
        ),
        (
            "import ray.rllib.agents.ppo as ppo\nppo.PPOTrainer.train\n",
            "import ray.rllib.algorithms.ppo as ppo\nppo.PPO.train\n",
        ),
        (
            "from ray.rllib.agents import ppo\nppo.APPOTrainer\n",
            "from ray.rllib.algorithms.appo import APPO\nAPPO\n",
        ),
        (
            "import ray.rllib.agents.dqn\nray.rllib.agents.dqn.DQNTrainer\n",
            "from ray.rllib.algorithms.dqn import DQN\nDQN\n",
        ),
        (
            "from ray.rllib.agents.sac import *\nSACTrainer\n",
            "from ray.rllib.algorithms.sac import *\n"
            "from ray.rllib.algorithms.sac import SAC\nSAC\n",
        ),
        (
            "def f():\n\tfrom ray.rllib.utils.torch_ops import FLOAT_MIN\n\treturn FLOAT_MIN\n",
            "def f():\n\tfrom ray.rllib.utils.torch_utils import FLOAT_MIN\n\treturn FLOAT_MIN\n",
        ),
        ("import ray\nfrom ray.rllib.agents import a3c\nray.init()\n", "import ray\nray.init()\n"),
    ],
)
def test_import_moves(before, after):
    done = stage_one(before)
    assert done.text == after
    assert not done.manual


def test_a_name_that_other_files_import_stays():
    done = stage_one(
        {
            "common.py": "from ray.rllib.agents import ppo\n"
            "from ray.rllib.agents.dqn import DQNTrainer\n",
            "train.py": "from common import DQNTrainer, ppo\nDQNTrainer, ppo.PPOTrainer\n",
        }
    )
    assert "import DQN as DQNTrainer" in done.files["common.py"]
    assert done.text.endswith("DQNTrainer, ppo.PPO\n")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("from ray.rllib.agents.a3c import A2CTrainer\nA2CTrainer\n", "dropped A2C"),
        ("from ray.rllib.agents import dqn\ndqn.ApexTrainer\n", "dropped Apex"),
        ("from ray.tune.logger import UnifiedLogger\nUnifiedLogger\n", "LoggerCallback"),
        ("from ray.rllib.utils import check_env\ncheck_env\n", "env_checker"),
        ("from ray.rllib.execution.replay_buffer import *\n", "training_step"),
        ("import ray\nray.no_such_thing()\n", "`ray.no_such_thing`"),
        ("import ray.no.such.module\nray.init()\n", "`ray.no.such.module`"),
    ],
)
def test_what_is_gone_is_reported(text, advice):
    (report,) = stage_one(text).manual
    assert report.code == "RM104"
    assert advice in report.message


def test_a_caught_import_error_is_a_note():
    text = "try:\n    from ray.tune import track\nexcept ImportError:\n    track = None\n"
    done = migrate(text)
    assert (done.text, done.codes("note"), done.manual) == (text, ["RM104"], [])


def test_look_alikes_stay():
    files = {
        "train.py": """
            import ray
            from mine.agents.ppo import PPOTrainer
            from transformers import Trainer
            from ray.rllib.algorithms import ppo

            "from ray.rllib.agents import ppo"
            ray.init(), ray.__version__, PPOTrainer, Trainer, ppo.PPO.anything

            def f(ppo):
                return ppo.PPOTrainer
        """,
        "pkg/a.py": "from .ray.rllib.agents import ppo\nppo.PPOTrainer\n",
    }
    done = migrate(files)
    assert done.files == done.before
    assert not done.reports


@pytest.mark.parametrize("name", GONE_FROM_ALGORITHMS)
def test_a_removed_class_attribute_is_reported(name):
    from ray.rllib.algorithms.ppo import PPO

    assert not hasattr(PPO, name)
    done = stage_one(f"from ray.rllib.agents.ppo import PPOTrainer\nPPOTrainer.{name}\n")
    assert done.codes("manual") == ["RM105"]


def test_a_lookup_that_asks_for_the_config_is_reported():
    text = "from ray.rllib.agents.registry import get_trainer_class as get\nget('PPO', True)\n"
    assert stage_one(text).codes("manual") == ["RM105"]
