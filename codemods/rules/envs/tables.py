"""What gymnasium kept of gym. Names are relative to the package."""

import re
from functools import cache

WRAPPER_BASES = ("Wrapper", "ObservationWrapper", "ActionWrapper", "RewardWrapper")
# Wrappers that take the same arguments and do the same.
KEPT_WRAPPERS = (
    *("ClipAction", "FilterObservation", "FlattenObservation", "NormalizeObservation"),
    *("NormalizeReward", "RecordEpisodeStatistics", "RescaleAction", "TimeLimit"),
    "TransformReward",
)
_BY_ITSELF = "Give the environment gymnasium's `reset` and `step`, and drop the wrapper."
REMOVED_WRAPPERS = {
    "EnvCompatibility": _BY_ITSELF,
    "StepAPICompatibility": _BY_ITSELF,
    "AutoResetWrapper": "Use `Autoreset`, which resets one step later.",
    "FrameStack": "Use `FrameStackObservation`.",
    "GrayScaleObservation": "Use `GrayscaleObservation`.",
    "PixelObservationWrapper": "Use `AddRenderObservation`.",
}
_CLASSIC = {
    "acrobot": "AcrobotEnv",
    "cartpole": "CartPoleEnv",
    "mountain_car": "MountainCarEnv",
    "pendulum": "PendulumEnv",
}
KEPT = (
    *(f"{module}{name}" for module in ("", "core.") for name in ("Env", *WRAPPER_BASES)),
    *(f"wrappers.{name}" for name in KEPT_WRAPPERS),
    *(f"envs.classic_control.{name}" for name in _CLASSIC.values()),
    *(f"envs.classic_control.{module}.{name}" for module, name in _CLASSIC.items()),
    *("Space", "spaces", "error.Error", "error.DependencyNotInstalled", "error.InvalidAction"),
    *("error.ResetNeeded", "make", "spec", "register", "envs.register", "envs.make"),
    *("envs.registration.register", "envs.registration.EnvSpec"),
    *("core.ObsType", "core.ActType", "core.RenderFrame", "logger.warn", "logger.error"),
    *("utils.EzPickle", "utils.ezpickle.EzPickle", "utils.colorize", "utils.seeding.np_random"),
    "__version__",
)

# Ids under which gymnasium has the same task that gym had.
KEPT_IDS = re.compile(
    r"CartPole-v[01]|MountainCar(Continuous)?-v0|Pendulum-v1|Acrobot-v1|Taxi-v3|Blackjack-v1"
    r"|FrozenLake(8x8)?-v1|BipedalWalker(Hardcore)?-v3"
    r"|(Ant|HalfCheetah|Hopper|Humanoid|Inverted(Double)?Pendulum|Reacher|Swimmer|Walker2d)-v4"
)
# Ids that gymnasium refuses, and the nearest that it has.
RETIRED_IDS = {
    "Blackjack-v0": "Blackjack-v1",
    "BipedalWalker-v2": "BipedalWalker-v3",
    "CarRacing-v0": "CarRacing-v3",
    "CarRacing-v2": "CarRacing-v3",
    "CliffWalking-v0": "CliffWalking-v1",
    "FrozenLake-v0": "FrozenLake-v1",
    "LunarLander-v2": "LunarLander-v3",
    "LunarLanderContinuous-v2": "LunarLanderContinuous-v3",
    "Pendulum-v0": "Pendulum-v1",
    "Taxi-v2": "Taxi-v3",
}

# All that a gymnasium wrapper still passes on to the environment inside it.
FORWARDED = (
    *("action_space", "observation_space", "metadata", "render_mode", "spec", "np_random"),
    *("unwrapped", "reset", "step", "render", "close", "env", "class_name", "get_wrapper_attr"),
)

# `RandomState` -> `Generator`; True where the sizes now go into one tuple.
RANDOM_METHODS = {
    "randint": ("integers", False),
    "random_sample": ("random", False),
    "rand": ("random", True),
    "randn": ("standard_normal", True),
}

PETTING_ZOO_WRAPPERS = ("ray.rllib.*.PettingZooEnv", "ray.rllib.*.ParallelPettingZooEnv")
OTHER_TRAINERS = ("stable_baselines", "stable_baselines3", "sb3_contrib", "baselines", "tianshou")


@cache
def is_kept(name: str) -> bool:
    """Whether a dotted name of gym's, or the module on the way to one, is in gymnasium too."""
    relative = name.partition(".")[2]
    return not relative or any(
        f"{relative}.".startswith(f"{kept}.") or kept.startswith(f"{relative}.") for kept in KEPT
    )
