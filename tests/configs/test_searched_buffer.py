"""A search over `prioritized_replay` picks the buffer's type."""

from ray.tune.search.variant_generator import generate_variants
from support.configs import as_object, migrate_script
from support.imported import imported

SCRIPT = """
    config = {
        "env": Counter,
        "num_workers": 0,
        "learning_starts": 0,
        "timesteps_per_iteration": 8,
        "train_batch_size": 4,
        "min_iter_time_s": 0,
        "prioritized_replay": tune.grid_search([True, False]),
    }

    def main():
        tune.run("SAC", config=config)
"""


def test_each_trial_gets_its_kind_of_buffer(ray_cluster, tmp_path):
    moved = migrate_script(SCRIPT)
    assert not moved.manual
    kinds = []
    with imported(moved.files, tmp_path, "train") as train:
        for _, trial in generate_variants({"config": train.config}):
            algo = as_object(trial["config"], "SAC").build_algo()
            assert "qf_loss" in algo.train()["learners"]["default_policy"]
            kinds.append(type(algo.local_replay_buffer).__name__)
            algo.stop()
    assert kinds == ["PrioritizedEpisodeReplayBuffer", "EpisodeReplayBuffer"]


def test_another_searcher_cannot_follow_it():
    text = SCRIPT.replace("config=config", "config=config, search_alg=searcher()")
    assert "RM344" in migrate_script(text).codes("manual")
