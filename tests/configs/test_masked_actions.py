"""The new stack's check of an environment must not play an illegal move."""

from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from support.configs import migrate_script

GAME = """
    class Game(Pair):
        action_mask = [0, 0]

        def step(self, actions):
            assert all(self.action_mask[action] for action in actions.values()), "illegal"
            return super().step(actions)

    config = PPOConfig().environment(Game).training(model={"custom_model": Net})
    config.multi_agent(policies={"a", "b"}, policy_mapping_fn=lambda agent, *a, **k: agent)
"""


def test_a_game_with_a_mask_is_not_stepped_at_random(moved):
    runner = MultiAgentEnvRunner(config=moved(GAME))
    assert runner.env.envs[0].unwrapped.t == 0


def test_other_environments_are_still_checked():
    assert "disable_env_checking" not in migrate_script(GAME.replace("action_mask", "open")).text
