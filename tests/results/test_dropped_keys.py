import pytest
from support.migration import migrate
from support.snippets import HEADER, PINNED, run, stays


@pytest.mark.parametrize(
    "source",
    [
        'print(algo.train()["experiment_id"])',
        'print(algo.train().get("timesteps_since_restore"))',
        'r = algo.train()\nfor key in "pid", "warmup_time":\n    del r[key]',
        'tune.run(PPO, config=config, stop={"timesteps_since_restore": 9})',
        'print(tune.run(PPO, config=config).results_df["experiment_id"])',
        'print(tune.run(PPO, config=config).best_result["experiment_id"])',
        'print(algo.train()["config"]["num_workers"])',
        'used = algo.train()["config"]\nprint(used["sgd_minibatch_size"])',
        'print(tune.run(PPO, config=config).dataframe()["config/num_workers"])',
    ],
)
@pytest.mark.parametrize("keep_old_stack", [False, True])
def test_what_both_stacks_lack_is_reported_and_holds_nothing(source, keep_old_stack):
    moved, _ = run(source, keep_old_stack=keep_old_stack)
    assert moved.codes("manual") == ["RM432"]
    assert (PINNED in moved.text) is keep_old_stack


def test_what_only_the_new_stack_lacks_holds_the_run():
    moved, _ = run('print(algo.train()["num_env_steps_sampled_throughput_per_sec"])')
    assert moved.codes("manual") == ["RM432"] and PINNED in moved.text


def test_a_helper_without_ray_that_gets_a_result():
    files = {"train.py": f"{HEADER}import log\nlog.show(algo.train())\n"}
    files["log.py"] = 'def show(result):\n    print(result["experiment_id"])\n'
    assert [(found.path, found.code) for found in migrate(files).manual] == [("log.py", "RM432")]


@pytest.mark.parametrize(
    "source",
    [
        'own = {"experiment_id": 1}\nprint(own["experiment_id"])',
        'def show(options):\n    return options["experiment_id"], options["config"]["num_workers"]',
        'algo.train().pop("experiment_id", None)',
        'print("experiment_id" in algo.train())',
        'r = algo.train()\nr["experiment_id"] = 1\nprint(r["experiment_id"])',
        'print(algo.train()["config"]["gamma"])',
    ],
)
def test_look_alikes_stay(source):
    assert stays(source)
