"""Scripted and random opponents, and filters that go by policy."""

import numpy as np
import pytest
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from rllib_migrate.runtime.checkpoint.filters import carry_filters, find_filter
from rllib_migrate.runtime.checkpoint.reader import FilterStatistics
from rllib_migrate.runtime.checkpoint.report import Report
from support.configs import migrate_script

SCRIPT = """
    import numpy as np
    from ray.rllib.policy.policy import Policy
    from ray.rllib.utils.annotations import override

    class Table(Pair):
        def __init__(self, config=None):
            super().__init__()
            self.observation_spaces = dict.fromkeys(self.agents, %(env)s.observation_space)
            self.action_spaces = dict.fromkeys(self.agents, %(actions)s)
            self.observation_space = gym.spaces.Dict(self.observation_spaces)
            self.action_space = gym.spaces.Dict(self.action_spaces)
            self.world, self.played = %(env)s(), PLAYED

        def observe(self):
            self.world.t = self.t
            return {agent: self.world.observe() for agent in self.agents}

        def step(self, actions):
            PLAYED.append(actions["b"])
            return super().step(actions)

    PLAYED = []

    class Rule(Policy):
        def __init__(self, observation_space, action_space, config):
            Policy.__init__(self, observation_space, action_space, config)
            self.exploration = self._create_exploration()
            self.width = observation_space.shape[0]

        @override(Policy)
        def compute_actions(self, obs_batch, state_batches=None, prev_action_batch=None, **kwargs):
            return %(rule)s, [], {}

        def learn_on_batch(self, samples):
            return {}

        def get_weights(self):
            pass

        def set_weights(self, weights):
            pass

    config = PPOConfig().environment(Table).multi_agent(
        policies=%(policies)s, policy_mapping_fn=lambda agent, *args, **kwargs: agent
    )
"""
PLAIN = {
    "env": "Parts",
    "actions": "gym.spaces.Discrete(9)",
    "rule": "[int(row.argmax()) + self.width for row in obs_batch]",
    "policies": '{"a": PolicySpec(), "b": PolicySpec(policy_class=Rule)}',
}
SCALED = {
    "env": "Counter",
    "actions": "gym.spaces.Box(0.0, 10.0, (2,))",
    "rule": "obs_batch / 4",
    "policies": '{n: (Rule if n == "b" else None, None, None, {}) for n in "ab"}',
}


def runner_of(config):
    return MultiAgentEnvRunner(config=config.env_runners(num_env_runners=0))


@pytest.mark.parametrize(
    "parts",
    [PLAIN, {**SCALED, "policies": "dict(a=PolicySpec(), b=(Rule, None, None, {}))"}],
    ids=["encoded", "scaled"],
)
def test_a_script_plays_as_it_did(parts, old_worker, moved):
    worker = old_worker(SCRIPT % parts)
    worker.sample()
    old = list(worker.env.played)
    runner = runner_of(config := moved(SCRIPT % parts))
    played = config.env().played
    played.clear()
    runner.sample(num_episodes=1)
    assert len(np.unique(old)) > 2 and config.policies_to_train == ["a"]
    np.testing.assert_array_equal(played[:8], old[-9:-1])
    learner = config.build_learner(spaces=runner.get_spaces())
    result = learner.update(episodes=runner.sample(num_episodes=2))
    assert "policy_loss" in result["a"] and "policy_loss" not in result.get("b", {})


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ("prev_action_batch", "reads `prev_action_batch`"),
        ("kwargs['info_batch']", "reads `kwargs`"),
        ("self.config['move']", "reads `self.config`"),
        ("self.exploration.get()", "reads `self.exploration`"),
        ("[0], [obs_batch], {} #", "may return a state"),
    ],
)
def test_a_script_that_needs_more_is_reported(rule, reason):
    result = migrate_script(SCRIPT % {**PLAIN, "rule": rule})
    assert [reason in report.message for report in result.manual] == [True]
    assert "class Rule(Policy)" in result.text


def test_a_class_that_depends_on_the_id_is_reported():
    assert "RM323" in migrate_script(SCRIPT % SCALED).codes("manual")


SHARED_FILTER = """
    import numpy as np

    class Apart(Pair):
        def observe(self):
            return {a: np.array([self.t, 9 * (a == "b")], np.float32) for a in self.agents}

    config = PPOConfig().environment(Apart).env_runners(observation_filter="MeanStdFilter")
    config.multi_agent(
        policies={"both": (None, Counter.observation_space, Counter.action_space, {})},
        policy_mapping_fn=lambda agent, *args, **kwargs: "both",
    )
"""


def test_agents_of_one_policy_share_its_filter(old_worker, moved):
    old = old_worker(SHARED_FILTER).sample()["both"]["obs"]
    (episode,) = runner_of(moved(SHARED_FILTER)).sample(num_episodes=1)
    new = np.concatenate([episode.agent_episodes[a].get_observations()[:8] for a in "ab"])
    # Within a step the agents take their turns in any order, which early values show.
    late = [6, 7, 14, 15]
    assert np.abs(old[late, 1]).min() > 0.8
    np.testing.assert_allclose(new[late, 1], old[late, 1], atol=0.1)


def test_runners_pool_the_statistics_of_a_policy(moved):
    config = moved(SHARED_FILTER)
    local, idle, busy = (runner_of(config) for _ in range(3))
    counts = []
    for _ in range(2):
        busy.sample(num_episodes=1)
        states = [runner._env_to_module.get_state() for runner in (idle, busy)]
        merged = local._env_to_module.merge_states(states)
        for runner in local, idle, busy:
            runner._env_to_module.set_state(merged)
        stats = idle._env_to_module.connectors[0].filter_of("both", "a").running_stats
        counts.append(stats.n)
    assert counts[1] == 2 * counts[0] > 0
    assert stats.mean[1] == pytest.approx(4.5)


def test_old_statistics_are_carried_by_policy(moved):
    runner, report = runner_of(moved(SHARED_FILTER)), Report()
    old = FilterStatistics(5, np.array([1.0, 2.0]), np.array([4.0, 4.0]), None, True, True)
    carry_filters({"both": old}, runner, report)
    assert not report.problems and not report.not_carried
    filtered = find_filter(runner).filter_of("both", "b")(np.array([2.0, 0.0]), update=False)
    np.testing.assert_allclose(filtered, [1, -2], atol=1e-5)
