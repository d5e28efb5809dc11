import gymnasium
import pytest
from rllib_migrate.codemods.rules.envs.tables import REMOVED_WRAPPERS
from support.migration import migrate

RUN = "from ray import tune\nimport ray.rllib\ntune.register_env('a', lambda c: make())\n"


@pytest.mark.parametrize("name", REMOVED_WRAPPERS)
def test_a_removed_wrapper_is_reported_beside_rllib_only(name):
    assert not hasattr(gymnasium.wrappers, name)
    for use in (
        f"from gymnasium.wrappers import {name}",
        f"import gymnasium as g\ng.wrappers.{name}",
    ):
        assert migrate(f"{use}\n{RUN}").codes("manual") == ["RM154"]
        assert not migrate({"train.py": RUN, "other.py": use}).manual
