"""Converted environments are run on real gymnasium and RLlib."""

import runpy
import textwrap

import pytest
from support.migration import migrate

HEAD = """
import gym
import numpy as np
from gym import spaces
from ray.tune import register_env
"""
CORRIDOR = """
class Corridor(gym.Env):
    def __init__(self, config=None):
        self.observation_space = spaces.Box(0.0, 9.0, (1,))
        self.action_space = spaces.Discrete(2)
        self.goal = 4

    def seed(self, seed=None):
        self.seeded = seed

    def reset(self):
        self.at = 0
        return self.look()

    def look(self):
        return np.array([self.at], np.float32)

    def step(self, action):
        self.at += 1
        return self.look(), 1.0, self.at == self.goal, None
"""
DOUBLED = """
class Doubled(gym.Wrapper):
    def reset(self):
        return 2 * self.env.reset()

    def step(self, action):
        obs, reward, done, info = self.env.step(action)
        return 2 * obs, reward * self.goal, done, info
"""
PLAY = """
def play(env):
    seen, done = [env.reset()[0]], False
    while not done:
        obs, reward, done, info = env.step(0)
        seen.append((obs[0], reward))
    return seen
"""
PLAIN = [0, (1, 1), (2, 1), (3, 1), (4, 1)]


def converted(*parts, **files):
    text = "".join(map(textwrap.dedent, parts))
    return migrate({"train.py": text, **{f"{k}.py": v for k, v in files.items()}}, select=("RM1",))


@pytest.fixture
def run(tmp_path):
    def run(*parts):
        done = converted(*parts)
        assert not done.manual
        return runpy.run_path(str(done.write(tmp_path) / "train.py"), run_name="__main__")

    return run


def test_an_env_passes_gymnasiums_own_check(run):
    from gymnasium.utils.passive_env_checker import (
        env_reset_passive_checker,
        env_step_passive_checker,
    )

    env = run(HEAD, CORRIDOR, 'register_env("c", Corridor)\n')["Corridor"]()
    assert env_reset_passive_checker(env, seed=3)[1] == {}
    assert env.seeded == 3
    assert [env_step_passive_checker(env, 0)[2:] for _ in range(4)][2:] == [
        (False, False, {}),
        (True, False, {}),
    ]


def test_rllib_samples_a_wrapped_env_and_callers_see_what_they_saw(run):
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

    scope = run(
        *(HEAD, CORRIDOR, DOUBLED, PLAY),
        """
        def make(config):
            return Doubled(gym.wrappers.TimeLimit(Corridor(), 3))

        register_env("doubled", make)
        plain, cut = play(Corridor()), play(make({}))
        """,
    )
    assert scope["plain"] == PLAIN
    assert scope["cut"] == [0, (2, 4), (4, 4), (6, 4)]
    runner = SingleAgentEnvRunner(config=PPOConfig().environment("doubled"))
    (episode,) = runner.sample(num_episodes=1)
    assert (episode.get_return(), episode.is_terminated) == (12, True)


@pytest.mark.parametrize(
    "use",
    [
        "result = env.step(0)\nobs, reward, done, info = result",
        "obs, reward, done, info = list(env.step(0))",
        "[obs, reward, done, info] = env.step(0)",
        "obs, *rest = env.step(0)\nreward, done, info = rest",
        "def go():\n    return env.step(0)\nobs, reward, done, info = go()",
        "envs = [env for _ in 'a']\nobs, reward, done, info = envs[0].step(0)",
        "for i, e in enumerate([env]):\n    obs, reward, done, info = e.step(0)",
        "reward, done, info = 1, env.step(0)[2], env.step(0)[3]",
    ],
)
def test_every_way_to_take_a_step_sees_the_time_limit(run, use):
    made = "env = gym.wrappers.TimeLimit(Corridor(), 1)\nregister_env('c', lambda c: env)\n"
    scope = run(HEAD, CORRIDOR, made, "env.reset()\n", use)
    assert (scope["reward"], scope["done"], scope["info"]) == (1, True, {})


def test_an_env_registered_with_gym_moves_with_its_id(run):
    scope = run(
        *(HEAD, CORRIDOR, PLAY),
        """
        gym.register(id="Corridor-v0", entry_point=Corridor)
        register_env("c", lambda config: gym.make("Corridor-v0"))
        env = gym.make("Corridor-v0")
        env.seed(5)
        seen, goal, seeded, asked = play(env), env.goal, env.seeded, hasattr(env, "goal")
        """,
    )
    assert [scope[name] for name in ("seen", "goal", "seeded", "asked")] == [PLAIN, 4, 5, True]


def test_a_loop_over_a_built_in_env(run):
    scope = run(
        """
        import gym
        import ray.rllib

        env = gym.make("MountainCar-v0")
        env.seed(1)
        obs, done, steps = env.reset(), False, 0
        first = obs.shape
        while not done:
            obs, reward, done, _ = env.step(1)
            steps += 1
        """
    )
    assert (scope["first"], scope["steps"]) == ((2,), 200)


def test_a_duck_typed_env_gets_a_base(run):
    import gymnasium

    scope = run(HEAD, CORRIDOR.replace("(gym.Env)", ""), 'register_env("c", Corridor)\n')
    assert issubclass(scope["Corridor"], gymnasium.Env)


def test_a_family_with_a_helper_and_a_tuple_observation(run):
    scope = run(
        HEAD,
        """
        from gym.utils import seeding
        seed = 7

        class Base(gym.Env):
            def reset(self):
                self.np_random, _ = seeding.np_random(seed)
                return self.np_random.randint(1), self.np_random.rand(2, 3).shape

            def step(self, action): return self._step(action)

        class Leaf(Base):
            def reset(self, **kwargs):
                return super().reset()

            def _step(self, action):
                return 0, 1.0, True, {"a": action}

        register_env("leaf", lambda config: Leaf())
        """,
    )
    env = scope["Leaf"]()
    assert env.reset(seed=None, options=None) == ((0, (2, 3)), {})
    assert env.step(2) == (0, 1.0, True, False, {"a": 2})


def test_a_model_tests_for_the_spaces_that_rllib_gives_it():
    done = converted(
        "import ray.rllib\nfrom shapes import is_box\n",
        shapes="from gym.spaces import Box\n\ndef is_box(s):\n    return isinstance(s, Box)\n",
    )
    assert done.files["shapes.py"].startswith("from gymnasium.spaces import Box\n")


BASELINES = """
import gym
from stable_baselines3 import PPO
from {module} import {name}

env = {name}()
PPO("MlpPolicy", env).learn(1)
obs, reward, done, info = env.step(env.reset())
"""


def test_a_stable_baselines_env_stays_byte_for_byte():
    done = converted(
        *(HEAD, CORRIDOR, "import other\nregister_env('c', Corridor)\n"),
        other=HEAD.replace("from ray.tune import register_env\n", "") + CORRIDOR,
        learn=BASELINES.format(module="other", name="Corridor"),
    )
    assert [path for path in done.files if done.files[path] != done.before[path]] == ["train.py"]
    assert not done.manual


def test_it_stays_even_beside_one_that_moves():
    theirs = CORRIDOR.replace("Corridor", "Theirs")
    done = converted(
        *(HEAD, CORRIDOR, theirs, "register_env('c', Corridor)\n"),
        learn=BASELINES.format(module="train", name="Theirs"),
    )
    assert theirs in done.text
    assert "import gym\nimport gymnasium\n" in done.text
    assert "class Corridor(gymnasium.Env)" in done.text
    assert done.files["learn.py"] == done.before["learn.py"]


@pytest.mark.parametrize(
    ("parts", "files", "code"),
    [
        (
            (CORRIDOR, DOUBLED, "register_env('c', lambda c: Doubled(Corridor()))\n"),
            {"learn": BASELINES.format(module="train", name="Corridor")},
            "RM150",
        ),
        ((DOUBLED, "register_env('c', lambda c: Doubled(gym.make('Vendor-v0')))\n"), {}, "RM145"),
        (
            (
                DOUBLED,
                "import pettingzoo\nregister_env('c', lambda c: Doubled(pettingzoo.game()))\n",
            ),
            {},
            "RM150",
        ),
        ((CORRIDOR, "register_env('c', lambda c: globals()[c['name']]())\n"), {}, "RM150"),
    ],
)
def test_what_cannot_be_converted_is_reported_and_left(parts, files, code):
    done = converted(HEAD, *parts, **files)
    assert done.codes("manual") == [code]
    assert all(part in done.text for part in parts[:-1] if "class Corridor" not in part)
    assert "seed=None, options" not in done.text


def test_an_untraced_caller_and_a_retired_id_are_reported():
    done = converted(
        """
        from ray.rllib.algorithms.ppo import PPOConfig

        config = PPOConfig().environment("Pendulum-v0")
        obs, reward, done, info = worker.env.step(0)
        """
    )
    assert done.codes("manual") == ["RM151", "RM144"]


def test_look_alikes_stay():
    done = converted(
        """
        import gymnasium as gym
        import torch
        from ray.tune import register_env

        class Clock:
            def reset(self):
                return 0

            def step(self, dt):
                return 1, 2, 3, 4

        class Modern(gym.Env):
            def reset(self, *, seed=None, options=None):
                self.clock = Clock()
                return self.clock.reset(), {}

            def step(self, action):
                a, b, c, d = self.clock.step(1)
                loss = torch.optim.SGD().step()
                return a, b, c, False, {}

        register_env("m", lambda config: Modern())
        obs, info = Modern().reset()
        """
    )
    assert (done.files, done.manual) == (done.before, [])


def test_the_tables_agree_with_gymnasium():
    import pydoc

    import gymnasium
    import numpy as np
    from rllib_migrate.codemods.rules.envs import tables

    assert [name for name in tables.KEPT if pydoc.locate(f"gymnasium.{name}") is None] == []
    assert sum(bool(tables.KEPT_IDS.fullmatch(name)) for name in gymnasium.registry) == 21
    for old, new in tables.RETIRED_IDS.items():
        assert old not in gymnasium.registry
        assert new in gymnasium.registry
    wrapper = gymnasium.Wrapper(gymnasium.make("CartPole-v1"))
    assert all(hasattr(wrapper, name) for name in tables.FORWARDED)
    generator = np.random.default_rng(0)
    for old, (new, _) in tables.RANDOM_METHODS.items():
        assert not hasattr(generator, old)
        assert hasattr(generator, new)


def test_a_horizon_does_not_draw_in_other_registered_envs():
    done = migrate(
        {
            "train.py": "from ray import tune\n"
            "tune.run('PPO', config={'env': 'CartPole-v1', 'horizon': 5, 'framework': 'torch'})\n",
            "other.py": f"import gym\n{CORRIDOR}gym.register('C-v0', entry_point=Corridor)\n",
        }
    )
    assert "time_limited" in done.text
    assert done.files["other.py"] == done.before["other.py"]


def test_a_wrapper_that_only_an_evaluation_uses_moves_with_the_env(run):
    scope = run(
        *(HEAD, CORRIDOR, DOUBLED, PLAY),
        "register_env('c', Corridor)\nseen = play(Doubled(Corridor()))\n",
    )
    assert scope["seen"] == [0, (2, 4), (4, 4), (6, 4), (8, 4)]
