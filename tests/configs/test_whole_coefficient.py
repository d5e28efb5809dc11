import pytest
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from support.configs import migrate_script
from support.migration import migrate

CONFIG = 'config = PPOConfig().environment(Counter).training(model={"fcnet_hiddens": [4]}, %s)\n'


@pytest.mark.parametrize("script", [CONFIG % "kl_coeff=1", "KL = 1\n" + CONFIG % "kl_coeff=KL"])
def test_the_learner_can_adapt_the_coefficient(script, moved):
    config = moved(script).env_runners(num_env_runners=0)
    learner = config.build_learner(spaces=SingleAgentEnvRunner(config=config).get_spaces())
    learner._update_module_kl_coeff(module_id="default_policy", config=config, kl_loss=1.0)
    assert learner.curr_kl_coeffs_per_module["default_policy"] == 1.5


def test_choices_of_a_search_become_floats():
    result = migrate_script(CONFIG % "kl_coeff=tune.grid_search([0, 0.2, 1])")
    assert "tune.grid_search([0.0, 0.2, 1.0])" in result.text


def test_an_experiment_file_gets_a_float():
    text = (
        "run-1:\n  run: PPO\n  env: CartPole-v1\n  config:\n    num_sgd_iter: 2\n    kl_coeff: 0\n"
    )
    assert "kl_coeff: 0.0\n" in migrate({"ppo.yaml": text}).files["ppo.yaml"]


def test_a_config_for_the_new_stack_is_left_alone():
    result = migrate("""
        from ray.rllib.algorithms.ppo import PPOConfig

        config = PPOConfig().api_stack(enable_rl_module_and_learner=True)
        config.training(kl_coeff=0, vf_share_layers=True)
    """)
    assert result.files == result.before and not result.manual
