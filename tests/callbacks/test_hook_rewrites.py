import textwrap

import pytest
from support.migration import migrate
from support.snippets import PINNED

TRAIN = """
from hooks import Hooks
from ray.rllib.algorithms.ppo import PPOConfig

config = PPOConfig().environment("CartPole-v1").training(model={"fcnet_hiddens": [8]})
config.callbacks(Hooks)
"""
HEADER = "from ray.rllib.algorithms.callbacks import DefaultCallbacks\n\n\n"


def run(body, train=TRAIN, **options):
    source = HEADER + "class Hooks(DefaultCallbacks):\n"
    source += textwrap.indent(textwrap.dedent(body).strip(), "    ") + "\n"
    return migrate({"hooks.py": source, "train.py": train}, **options)


@pytest.mark.parametrize(
    "name",
    [
        "on_postprocess_trajectory",
        "on_learn_on_batch",
        "on_create_policy",
        "on_sub_environment_created",
    ],
)
def test_a_hook_that_is_never_called_holds_its_unit(name):
    moved = run(f"def {name}(self, **kwargs):\n    shape(kwargs)")
    assert moved.codes("manual") == ["RM511"]
    assert PINNED in moved.text
    idle = run(f'def {name}(self, **kwargs):\n    """Doc."""\n    super().{name}(**kwargs)')
    assert not idle.manual and name not in idle.files["hooks.py"]


def test_a_class_for_evaluation_only_holds_its_own_run():
    train = TRAIN.replace("callbacks(Hooks)", 'evaluation(evaluation_config={"callbacks": Hooks})')
    train += 'other = PPOConfig().environment("Other").training(model={"fcnet_hiddens": [4]})\n'
    moved = run("def on_learn_on_batch(self, **kwargs):\n    shape(kwargs)", train)
    assert moved.text.count(PINNED) == 1


def test_a_class_that_no_config_uses_holds_nothing():
    train = TRAIN.replace("config.callbacks(Hooks)", "").replace("from hooks import Hooks", "")
    moved = run("def on_learn_on_batch(self, **kwargs):\n    shape(kwargs)", train)
    assert moved.codes("manual") == ["RM511"]
    assert PINNED not in moved.text


@pytest.mark.parametrize(
    "line",
    [
        'episode.media["video"] = 1',
        "print(episode.rnn_state_for())",
        'policies["main"].model.reset()',
        "worker.get_policy().set_weights(w)",
        "base_env.try_render(0)",
        "library.record(episode)",
        "episode.user_data = defaultdict(list)",
        'episode.last_info_for("__common__")',
    ],
)
def test_what_has_no_counterpart_holds_the_unit(line):
    moved = run(f"def on_episode_end(self, worker, base_env, policies, episode, **kw):\n    {line}")
    assert moved.codes("manual") == ["RM512"]
    assert PINNED in moved.text
    assert "worker, base_env, policies" in moved.files["hooks.py"]


def test_trainer_becomes_algorithm():
    moved = run(
        """
        def on_trainer_init(self, *, trainer):
            print(trainer.iteration)

        def on_train_result(self, trainer, result, **kwargs):
            trainer.workers.foreach_worker(lambda w: w.foreach_env(lambda env: env.anneal()))
        """
    )
    text = "".join(moved.files["hooks.py"].split())
    assert "defon_algorithm_init(self,*,algorithm,**kwargs):print(algorithm.iteration)" in text
    assert "algorithm.env_runner_group.foreach_env_runner(lambdaw:foreach_env(w,lambda" in text


def test_several_classes_become_a_list():
    train = TRAIN.replace("callbacks(Hooks)", "callbacks(MultiCallbacks([Hooks, Hooks]))")
    train = "from ray.rllib.agents.callbacks import MultiCallbacks" + train
    body = "def on_episode_end(self, *, episode, **kwargs):\n    print(episode.length)"
    assert "callbacks([Hooks, Hooks]" in run(body, train).text
    assert "make_multi_callbacks([Hooks, Hooks])" in run(body, train, keep_old_stack=True).text


def test_old_accessors_beside_a_migrated_config_are_converted():
    train = TRAIN.replace("training(model=", "rl_module(model_config=")
    body = (
        "def on_episode_end(self, *, episode, metrics_logger, **kw):\n    episode.user_data.pop(1)"
    )
    assert "episode.custom_data.pop(1)" in run(body, train).files["hooks.py"]


@pytest.mark.parametrize(
    "body",
    [
        """
        def on_episode_end(self, *, episode, metrics_logger, env_runner, **kwargs):
            metrics_logger.log_value("x", episode.get_return() if episode.is_done else len(episode))
            library.record(episode, env_runner.env)
        """,
        """
        def on_episode_end(self, *, episode, worker=None, metrics_logger=None, **kwargs):
            if metrics_logger is None:
                episode.custom_metrics["x"] = worker.env.x
            else:
                metrics_logger.log_value("x", 1)
        """,
    ],
)
def test_hooks_for_the_new_stack_stay(body):
    moved = run(body)
    assert moved.files["hooks.py"] == moved.before["hooks.py"]
    assert not moved.manual


def test_other_libraries_callbacks_stay():
    other = """
        import ray.rllib
        from lightning import Callback

        class Log(Callback):
            def on_episode_end(self, worker, episode):
                episode.custom_metrics["x"] = episode.length

            def on_train_result(self, trainer, result):
                trainer.workers.append(trainer.save("x"))

        settings = {"callbacks": {"on_episode_end": print}}
    """
    moved = migrate(other)
    assert moved.files == moved.before
    assert not moved.reports


@pytest.mark.parametrize("other_use", ["", 'current: "RolloutWorker"\n'])
def test_an_import_goes_with_its_last_quoted_annotation(other_use):
    hooks = f"from ray.rllib.evaluation import RolloutWorker\n{HEADER}{other_use}"
    hooks += "class Hooks(DefaultCallbacks):\n"
    hooks += '    def on_episode_end(self, *, worker: "RolloutWorker", episode, **kwargs):\n'
    hooks += "        print(episode.length)\n"
    moved = migrate({"hooks.py": hooks, "train.py": TRAIN})
    assert ("import RolloutWorker" in moved.files["hooks.py"]) is bool(other_use)


def test_an_old_argument_that_a_gap_reads_stays_defined():
    body = """
    def on_episode_end(self, *, worker, policies, episode, **kwargs):
        episode.custom_metrics["count"] = len(policies)
    """
    hooks = run(body, partial=True).files["hooks.py"]
    assert "def on_episode_end(self, *, episode, metrics_logger, policies=None, **kwargs)" in hooks
    assert "raise NotImplementedError" in hooks


@pytest.mark.parametrize(
    "call",
    ["super().__init__(legacy)", "DefaultCallbacks.__init__(self, legacy_callbacks_dict=None)"],
)
def test_the_base_class_gets_no_legacy_dict(call):
    moved, scope = run(f"def __init__(self, legacy=None):\n    {call}\n    self.best = 3"), {}
    exec(moved.files["hooks.py"], scope)
    assert scope["Hooks"]().best == 3
