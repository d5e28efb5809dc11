"""What cannot move is reported, and holds its model on the old stack."""

import pytest
from support.configs import migrate_script
from support.imported import imported
from support.migration import migrate

MODEL = '"model": {"custom_model": Net}'
BLOCKERS = {
    "RM321": "import pickle\nPPO(config={**pickle.load(open('a', 'rb')), %s})",
    "RM322": "tune.run('A3C', config={%s})",
    "RM323": "PPO(config={%s, 'policies': {'a': (Scripted, None, None, {})}})",
    "RM325": "tune.run('PPO' if fast else 'DQN', config={%s})",
    "RM330": "PPOConfig().training(model={'max_seq_len': 3}).update_from_dict({%s})",
    "RM332": "PPO(config={%s, 'evaluation_config': {'model': {}}})",
    "RM342": "PPO(config={%s, 'lr_schedule': [[5, 0.1], [9, 0.0]]})",
    "RM343": "PPO(config={%s, 'exploration_config': {'type': 'Curiosity'}})",
    "RM344": "tune.run('DQN', config={%s, 'replay_buffer_config': {'type': 'Reservoir'}})",
    "RM346": "PPO(config={%s, 'clip_rewards': tune.grid_search([True, False])})",
    "RM347": "tune.run('IMPALA', config={%s, 'replay_proportion': 0.5})",
    "RM348": "PPO(config={%s, 'env': 'PongNoFrameskip-v4'})",
    "RM360": "PPO(config={%s, 'policies': {'a': PolicySpec(config={'explore': False})}})",
    "RM362": "PPO(config={%s, 'policy_mapping_fn': lambda a, episode, worker: worker.name})",
}


@pytest.mark.parametrize("code", BLOCKERS)
def test_a_blocker_holds_the_unit(code):
    result = migrate_script(BLOCKERS[code] % MODEL + "\n")
    assert code in result.codes("manual")
    assert result.files["model.py"] == result.before["model.py"]
    assert f"TODO(rllib-migrate): {code}" in result.text
    assert ("enable_rl_module_and_learner" in result.text) is (code != "RM322")


@pytest.mark.parametrize("code", BLOCKERS)
def test_under_partial_the_gap_fails_loudly(code, tmp_path, monkeypatch):
    monkeypatch.setattr("ray.init", lambda *args, **kwargs: pytest.fail("The gap let Ray start."))
    result = migrate_script(BLOCKERS[code] % MODEL + "\n", partial=True)
    assert "TorchModelV2" not in result.files["model.py"]
    with pytest.raises(NotImplementedError, match="RM3"), imported(result.files, tmp_path, "train"):
        pass


@pytest.mark.parametrize(
    ("setting", "code"),
    [
        ("'model': {'use_attention': True, 'use_lstm': True}", "RM332"),
        ("'model': {'custom_model': 'unheard_of'}", "RM332"),
        ("'model': {'custom_preprocessor': 'mine'}", "RM332"),
        ("'horizon': 5, 'soft_horizon': True", "RM313"),
        ("'env_task_fn': harder", "RM347"),
        ("'render_env': True", "RM347"),
        ("'evaluation_config': {'observation_filter': 'MeanStdFilter'}", "RM346"),
        ("'observation_filter': 'MeanStdFilter', 'synchronize_filters': False", "RM346"),
        ("'num_workers': 1, 'input': 'recordings'", "RM347"),
    ],
)
def test_reported(setting, code):
    assert code in migrate_script(f"PPO(config={{'env': Counter, {setting}}})\n").codes("manual")


def test_a_read_of_a_default_that_is_gone():
    script = "config = PPOConfig().training(num_sgd_iter=1)\nsteps = config%s\n"
    assert migrate_script(script % "['horizon']").codes("manual") == ["RM347"]
    assert not migrate_script(script % ".get('horizon')").manual


def test_a_removed_algorithm_holds_no_model_that_others_use():
    result = migrate_script(f"tune.run('A2C', config={{{MODEL}}})\nPPO(config={{{MODEL}}})\n")
    assert result.codes("manual") == ["RM322"]
    assert "RLModuleSpec(module_class=Net)" in result.text


def test_a_silenced_untraced_config_lets_the_rest_move():
    result = migrate_script(f"""
        extra = ask_the_user()  # rllib-migrate: ignore[RM321]
        PPO(config={{{MODEL}, **extra}})
    """)
    assert not result.manual
    assert "RLModuleSpec(module_class=Net)" in result.text


def test_messages_quote_no_values():
    result = migrate_script("""
        PPO(config={"env": Counter, "input": "s3://SECRET", "model": {"custom_model": "SECRET"}})
    """)
    assert len(result.manual) == 2
    assert not any("SECRET" in report.message for report in result.reports)


@pytest.mark.parametrize(("eps", "codes"), [(1e-6, []), (0.01, ["RM344"])])
def test_only_the_default_priority_offset_may_go(eps, codes):
    buffer = {"type": "MultiAgentPrioritizedReplayBuffer", "prioritized_replay_eps": eps}
    code = f"DQNConfig().environment('CartPole-v1').training(replay_buffer_config={buffer})"
    assert (
        migrate(f"from ray.rllib.algorithms.dqn import DQNConfig\n{code}").codes("manual") == codes
    )
