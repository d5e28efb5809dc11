"""A league that grows by frozen copies, after a scripted opponent that is picked at run time."""

import os

import numpy as np
import pytest
from support.configs import migrate_script
from support.imported import imported

SCRIPT = """
    import os

    import numpy as np
    from ray.rllib.algorithms.callbacks import DefaultCallbacks
    from ray.rllib.policy.policy import Policy

    class Left(Policy):
        def compute_actions(self, obs_batch, *args, **kwargs):
            return np.zeros(len(obs_batch), int), [], {}

    class Right(Policy):
        def compute_actions(self, obs_batch, *args, **kwargs):
            return np.ones(len(obs_batch), int), [], {}

    class League(DefaultCallbacks):
        def on_train_result(self, *, algorithm, result, **kwargs):
            name = f"v{algorithm.iteration}"

            def seat(agent_id, episode, worker, **kwargs):
                return "main" if agent_id == "a" else name

            main = algorithm.get_policy("main")
            rival = algorithm.add_policy(
                policy_id=name, policy_cls=type(main), policy_mapping_fn=seat, config=main.config
            )
            state = main.get_state()
            rival.set_state(state)
            algorithm.workers.sync_weights()

    first = Left if os.environ.get("LEFT") else Right
    config = (
        PPOConfig()
        .environment(Pair)
        .rollouts(num_rollout_workers=0)
        .training(model={"custom_model": Net}, train_batch_size=16, sgd_minibatch_size=8, lr=0.1)
        .callbacks(League)
        .multi_agent(
            policies={"main": PolicySpec(), "first": PolicySpec(first)},
            policy_mapping_fn=lambda agent, *args, **kwargs: "main" if agent == "a" else "first",
            policies_to_train=["main"],
        )
    )

    def saved_weights(checkpoint, name):
        path = os.path.join(checkpoint, "policies", name)
        return Policy.from_checkpoint(path).get_weights() if os.path.exists(path) else None
"""


def same(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)


def test_copies_play_and_stay_frozen(ray_cluster, tmp_path):
    moved = migrate_script(SCRIPT)
    assert not moved.manual
    with imported(moved.files, tmp_path, "train") as train:
        algo = train.config.build_algo()
        (episode,) = algo.env_runner.sample(num_episodes=1)
        assert set(episode.agent_episodes["b"].get_actions()) == {1}
        algo.train()
        then = {k: np.copy(v) for k, v in algo.get_module("main").get_state().items()}
        algo.train()
        now = algo.get_module("main").get_state()
        assert same(algo.get_module("v1").get_state(), then) and not same(then, now)
        assert same(algo.get_module("v2").get_state(), now)
        (episode,) = algo.env_runner.sample(num_episodes=1)
        assert episode.module_for("b") == "v2"
        folder = algo.save(os.fspath(tmp_path / "saved")).checkpoint.path
        algo.stop()
        assert same(train.saved_weights(folder, "v1"), then)
        assert train.saved_weights(folder, "v9") is None


@pytest.mark.parametrize(
    "change, code",
    [
        (('policies_to_train=["main"],', ""), "RM615"),
        (("config=main.config", 'policies_to_train=["main", name]'), "RM615"),
        (("config=main.config", 'config={"explore": False}'), "RM615"),
        (("workers=0", 'workers=0, observation_filter="MeanStdFilter"'), "RM615"),
        (("rival.set_state(state)", 'rival.set_state(state); print(state["weights"])'), "RM611"),
        (("else Right", "else None"), "RM323"),
        (("        path = os", '        os.listdir("old/policies")\n        path = os'), "RM611"),
    ],
)
def test_what_is_more_than_a_frozen_copy_is_reported(change, code):
    assert code in migrate_script(SCRIPT.replace(*change)).codes("manual")
