"""A PPO policy that only swaps in a centralised critic, converted and run beside the old one."""

import sys
from pathlib import Path

import numpy as np
import pytest
from ray.rllib.core import Columns
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.evaluation.rollout_worker import RolloutWorker
from support.migration import migrate
from support.rollouts import train_batches
from support.stacks import loaded_config
from support.verify import compare

pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding environment")

SOURCE = (Path(__file__).parents[2] / "fixtures" / "central_critic" / "train.py").read_text()
GATHER = "crew = [rower for _, _, rower in others.values()]"
FRAGMENT = (
    8  # Episodes have 5 steps: one ends, one is cut and then truncated, one ends, one is cut.
)


def edited(old, new):
    assert old in SOURCE
    return SOURCE.replace(old, new)


def old_samples(files, folder):
    with loaded_config(files, folder) as config:
        config.api_stack(
            enable_rl_module_and_learner=False, enable_env_runner_and_connector_v2=False
        )
        config.env_runners(
            explore=False, rollout_fragment_length=FRAGMENT, batch_mode="truncate_episodes"
        )
        worker = RolloutWorker(
            env_creator=config.env,
            config=config,
            default_policy_class=sys.modules["train"].CrewPolicy,
        )
        weights = {name: policy.model.state_dict() for name, policy in worker.policy_map.items()}
        return weights, [worker.sample().policy_batches for _ in range(2)]


@pytest.mark.parametrize(
    "gather",
    [
        GATHER,
        "crew = [others[seat][-1] for seat in sorted(others)]",
    ],
)
def test_same_value_targets_and_the_loss_trains_the_central_critic(gather, tmp_path):
    migration = migrate(edited(GATHER, gather))
    assert not migration.manual
    assert "Policy" not in migration.text and "evaluation" not in migration.text
    weights, expected = old_samples(migration.before, tmp_path / "old")
    with loaded_config(migration.files, tmp_path / "new") as config:
        config = sys.modules["train"].CrewPPO.with_critic_inputs(config)
        config.env_runners(batch_mode="truncate_episodes", episodes_to_numpy=gather == GATHER)
        config.environment(disable_env_checking=True)
        runner = MultiAgentEnvRunner(config=config)
        learner = config.build_learner(spaces=runner.get_spaces())
        for name, values in weights.items():
            runner.module[name].load_state_dict(values)
            learner.module[name].load_state_dict(values)
        for old in expected:
            new = train_batches(learner, runner.sample(num_timesteps=FRAGMENT, explore=False))
            for name, batch in old.items():
                real = new[name][Columns.LOSS_MASK].bool()
                found = {"vf_preds": learner.module[name].compute_values(new[name]).detach()}
                # Ray 2.49 marks its extra step as terminal, and so bootstraps for no model.
                if not new[name][Columns.TERMINATEDS][~real].any():
                    found["value_targets"] = new[name]["value_targets"]
                for column, values in found.items():
                    np.testing.assert_allclose(
                        np.sort(values[real]), np.sort(batch[column]), atol=1e-5
                    )
        learner.update(episodes=runner.sample(num_timesteps=20), timesteps={}, minibatch_size=7)
        moved = learner.module["port"].state_dict()
        changed = {key for key, before in weights["port"].items() if not before.equal(moved[key])}
        assert {key.partition(".")[0] for key in changed} == {"stroke", "together"}


def test_verify_compares_the_central_values(tmp_path):
    migration = migrate(edited("PPOConfig()", "PPOConfig(algo_class=CrewPPO)"))
    after = migration.write(tmp_path / "after")
    (tmp_path / "train.py").write_text(migration.before["train.py"])

    def results():
        return {(c.name, c.result) for c in compare(tmp_path, after, "config", steps=16).checks}

    assert ("central values", "equal") in (found := results())
    assert not [name for name, result in found if result == "differs"]
    (after / "train.py").write_text(
        migration.text.replace("others.values()", "[*others.values()][::-1]")
    )
    assert ("central values", "differs") in results()


def test_whole_algorithm_trains_and_restores(ray_cluster, tmp_path):
    with loaded_config(migrate(SOURCE).files, tmp_path) as config:
        config.training(train_batch_size_per_learner=20, minibatch_size=10, num_epochs=1)
        cls = sys.modules["train"].CrewPPO
        algorithm = cls(config=config)
        saved = algorithm.save_to_path(tmp_path / "saved")
        algorithm.stop()
        algorithm = cls.from_checkpoint(saved)
        before = algorithm.get_module("port").together.weight.clone()
        algorithm.train()
        assert not before.equal(algorithm.get_module("port").together.weight)
        algorithm.stop()


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('rower["actions"]', 'rower["rewards"]', "the column `rewards`"),
        (GATHER, GATHER + '; batch["rewards"] = 0', "overwrites"),
        (GATHER, GATHER + '; batch["obs"][:, 0] = 0', "changes the column"),
        (GATHER, GATHER + '; np.asarray(batch["obs"])[:] = 0', "changes the column"),
        (GATHER, GATHER + '; batch["obs"].fill(0)', "changes the column"),
        (GATHER, GATHER + '; np.copyto(batch["obs"], 0)', "changes the column"),
        (GATHER, GATHER + '; np.random.shuffle(batch["obs"])', "changes the column"),
        (GATHER, GATHER + "; log(crew)", "hands the other"),
        (GATHER, GATHER + "; log(batch)", "as a whole"),
        (GATHER, GATHER + "; print(episode.length)", "uses `episode`"),
        (GATHER, "crew = [p.mix(rower) for _, p, rower in others.values()]", "policies"),
        ("else batch[SampleBatch.VF_PREDS][-1]", "else 0.0", "GAE"),
        ('policy.config["gamma"]', "0.5", "GAE"),
        ("    after = 0.0", "    batch['rewards'] *= 2\n    after = 0.0", "more than compute"),
        ("gamma=0.9,", "use_gae=False,", "turns GAE"),
        ("return total", "return 2 * total", "loss does more"),
        ("        total = s", "        model.value_function = own\n        total = s", "other inputs"),
        ("batch[CREW_OBS], batch[CREW_ACTIONS]\n", "batch[CREW_ACTIONS], batch[CREW_OBS]\n", "other"),
        ("    def loss(", "    def stats_fn(self, batch): ...\n    def loss(", "not PPO's"),
        ("        self.crew_value =", "        self.kl_coeff = 0\n        self.crew_value =", "constructor"),
        ("def side_of", "print(CrewPolicy)\ndef side_of", "elsewhere"),
        ("        return CrewPolicy", "        return CrewPolicy\n    def step(self): ...", "algorithm"),
    ],
)  # fmt: skip
def test_a_policy_that_does_more_is_reported(old, new, reason):
    migration = migrate(edited(old, new))
    assert any(r.code == "RM323" and reason in r.message for r in migration.manual)
    assert "CrewPolicy" in migration.text and "TorchModelV2" in migration.text


def test_a_recurrent_model_is_reported():
    migration = migrate(edited('"custom_model": Rower', '"custom_model": Rower, "use_lstm": True'))
    assert "RM208" in migration.codes("manual")
    assert "class CrewPolicy" in migration.text


def test_a_critic_that_nothing_calls_holds_nothing():
    text = SOURCE[: SOURCE.index("def look_at_crew")] + SOURCE[SOURCE.index("def side_of") :]
    migration = migrate(text.replace("CrewPPO", "PPO"))
    assert not migration.manual
    assert "critic_inputs" not in migration.text
