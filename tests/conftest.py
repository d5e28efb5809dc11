import os
import random
import sys

import pytest

os.environ.update(
    RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", OMP_NUM_THREADS="1"
)


@pytest.fixture(autouse=True)
def seeded_randomness():
    """A test draws the same numbers whichever tests ran before it."""
    random.seed(0)
    if "torch" in sys.modules:
        sys.modules["numpy"].random.seed(0)
        sys.modules["torch"].manual_seed(0)


@pytest.fixture(scope="session")
def ray_cluster(tmp_path_factory):
    """A local Ray for tests that need a whole Algorithm."""
    import ray

    # With this file in HOME, Ray does not ask cloud metadata addresses who hosts it.
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        ray.init(num_cpus=2, include_dashboard=False, log_to_driver=False)
        yield
        ray.shutdown()
