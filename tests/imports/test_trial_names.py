import pytest
from support.migration import migrate


@pytest.mark.parametrize(
    "body, reported",
    [
        ('return trial.config["env"].__name__', True),
        ('env = trial.config.get("env")\n    return env.__name__', True),
        ('return trial.config["env"] + name.__name__', False),
        ("return trial.get_trainable_cls().__name__", False),
    ],
)
@pytest.mark.parametrize("launcher", ['tune.run("PPO", ', "tune.TuneConfig("])
def test_a_name_taken_from_an_object_in_the_config_is_reported(launcher, body, reported):
    source = f"from ray import tune\n\ndef name(trial):\n    {body}\n\n"
    moved = migrate(f"{source}{launcher}trial_name_creator=name)\n")
    assert moved.codes("manual") == ["RM133"] * reported
