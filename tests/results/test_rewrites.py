import pytest
from support.migration import migrate
from support.snippets import PINNED, run, stays

MEAN = '["env_runners"].get("episode_return_mean", float("nan"))'
NAME = "env_runners/episode_return_mean"


def squeezed(text):
    return "".join(text.split()).replace(",)", ")").replace(",}", "}")


@pytest.mark.parametrize(
    "before, after",
    [
        ('x = algo.train()["episode_reward_mean"]', f"x = algo.train(){MEAN}"),
        ('x = algo.train()["sampler_results"]["episode_reward_mean"]', f"x = algo.train(){MEAN}"),
        (
            'x = algo.evaluate()["evaluation"]["episode_reward_mean"]',
            f"x = algo.evaluate(){MEAN}",
        ),
        (
            'rs = [algo.train() for _ in "ab"]\nx = [r["episode_reward_mean"] for r in rs]',
            f'rs = [algo.train() for _ in "ab"]\nx = [r{MEAN} for r in rs]',
        ),
        (
            'rs = []\nrs.append(algo.train())\nx = rs[-1]["episode_reward_mean"]',
            f"rs = []\nrs.append(algo.train())\nx = rs[-1]{MEAN}",
        ),
        (
            'def f(trainer):\n    return trainer.train()["timesteps_total"] // 2',
            "def f(trainer):\n"
            '    return int(trainer.train()["num_env_steps_sampled_lifetime"]) // 2',
        ),
        (
            'KEY = "episode_reward_mean"\nx = algo.train()[KEY]\ntune.run("PPO", metric=KEY)',
            f'KEY = "{NAME}"\nx = algo.train(){MEAN}\ntune.run("PPO", metric=KEY)',
        ),
        (
            'r = algo.train()\nx = [r[k] for k in ("episode_reward_mean", "timesteps_total")]',
            "r = algo.train()\n"
            f'x = [read_result(r, k, moved={{"episode_reward_mean": "{NAME}",'
            ' "timesteps_total": "num_env_steps_sampled_lifetime"})'
            ' for k in ("episode_reward_mean", "timesteps_total")]',
        ),
        (
            'x = algo.train().get("info", {}).get("learner", {}).get("p", {}).get("learner_stats")',
            'x = algo.train().get("learners", {}).get("p")',
        ),
        (
            'x = algo.train()["timers"]["sample_time_ms"]',
            'x = (1000 * algo.train()["timers"]["env_runner_sampling_timer"])',
        ),
        (
            'r = algo.train()\nr["custom_metrics"]["lr"] = 1',
            'r = algo.train()\nr["env_runners"].setdefault("custom_metrics", {})["lr"] = 1',
        ),
        (
            'r = algo.train()\nr.pop("sampler_perf", None)',
            "r = algo.train()\npass",
        ),
        (
            'x = algo.train()["hist_stats"]["episode_reward"]',
            'x = hist_stats(algo.train()["env_runners"])["episode_reward"]',
        ),
        (
            'stop = dict(timesteps_total=5, episode_reward_mean=9)\ntune.run("PPO", stop=stop)',
            f'stop = dict(num_env_steps_sampled_lifetime=5, **{{"{NAME}": 9}})\n'
            'tune.run("PPO", stop=stop)',
        ),
        (
            'stop = {}\nstop["episode_reward_mean"] = 9\ntune.RunConfig(stop={**stop})',
            f'stop = {{}}\nstop["{NAME}"] = 9\ntune.RunConfig(stop={{**stop}})',
        ),
        (
            'tune.run("PPO", stop=lambda trial, r: r["episode_reward_mean"] > 9)',
            f'tune.run("PPO", stop=lambda trial, r: r{MEAN} > 9)',
        ),
        (
            'tune.schedulers.ASHAScheduler(time_attr="timesteps_total",'
            ' metric="episode_reward_mean")',
            'tune.schedulers.ASHAScheduler(time_attr="num_env_steps_sampled_lifetime",'
            f' metric="{NAME}")',
        ),
        (
            'tune.stopper.TrialPlateauStopper("episode_reward_mean")',
            f'FlatStopper(tune.stopper.TrialPlateauStopper("{NAME}"))',
        ),
        (
            'tune.run("PPO", checkpoint_score_attr="min-episode_len_mean")',
            'tune.run("PPO", checkpoint_score_attr="min-env_runners/episode_len_mean")',
        ),
        (
            'tune.CLIReporter(metric_columns={"custom_metrics/x_mean": "x"})',
            'tune.CLIReporter(metric_columns={"env_runners/custom_metrics/x_mean": "x"})',
        ),
        (
            'x = tune.run("PPO").get_best_trial("episode_reward_mean")'
            '.last_result["episodes_total"]',
            f'x = int(tune.run("PPO").get_best_trial("{NAME}")'
            '.last_result["env_runners"].get("num_episodes_lifetime", 0))',
        ),
        (
            'df = pd.read_csv("run/progress.csv").dropna()\n'
            'df.plot(x="timesteps_total", title="episode_reward_mean")\n'
            'x = df.episode_reward_mean, df[[f"info/learner/{df.name}/learner_stats/kl"]]',
            'df = pd.read_csv("run/progress.csv").dropna()\n'
            'df.plot(x="num_env_steps_sampled_lifetime", title="episode_reward_mean")\n'
            f'x = df["{NAME}"], df[[f"learners/{{df.name}}/mean_kl_loss"]]',
        ),
        (
            'def get(r, key):\n    return r[key]\nx = get(algo.train(), "episode_reward_mean")',
            "def get(r, key):\n"
            f'    return read_result(r, key, moved={{"episode_reward_mean": "{NAME}"}})\n'
            'x = get(algo.train(), "episode_reward_mean")',
        ),
        (
            'stop = {"episode_reward_mean": 9}\ntune.run("PPO", stop=stop)\n'
            "x = [algo.train()[k] > v for k, v in stop.items()]",
            f'stop = {{"{NAME}": 9}}\ntune.run("PPO", stop=stop)\n'
            "x = [read_result(algo.train(), k) > v for k, v in stop.items()]",
        ),
        (
            'x = max([algo.train()], key=lambda r: r["episode_reward_mean"])'
            '["episode_reward_mean"]',
            f"x = max([algo.train()], key=lambda r: r{MEAN}){MEAN}",
        ),
        (
            'x = [r.metrics["episode_reward_mean"] for r in tune.Tuner("PPO").fit()]',
            f'x = [r.metrics{MEAN} for r in tune.Tuner("PPO").fit()]',
        ),
        (
            'x = algo.train()["info"]["learner"]["p"]["kl"]',
            'x = algo.train()["learners"]["p"]["mean_kl_loss"]',
        ),
        (
            'parser.add_argument("--goal", default="episode_reward_mean")\n'
            "tune.TuneConfig(metric=parser.parse_args().goal)",
            f'parser.add_argument("--goal", default="{NAME}")\n'
            "tune.TuneConfig(metric=parser.parse_args().goal)",
        ),
    ],
)
def test_rewrite(before, after):
    moved, text = run(before)
    assert squeezed(text) == squeezed(after)
    assert not moved.manual


@pytest.mark.parametrize(
    "source",
    [
        'own = {"episode_reward_mean": 1, "timesteps_total": 2}\nx = own["episode_reward_mean"]',
        'print("episode_reward_mean")\nplt.ylabel("timesteps_total")',
        'print("{episode_reward_mean}".format(episode_reward_mean=1))',
        'r = algo.train()\nx = r["env_runners"]'
        '.get("episode_return_mean", r.get("episode_reward_mean"))',
        'wandb.log({"episode_reward_mean": 1})',
        "def f(timesteps_total=5):\n    return args.timesteps_total + f(timesteps_total=3)",
        "class Own:\n    def train(self):\n        return dict(timesteps_total=1)\n"
        'x = Own().train()["timesteps_total"]',
        "def objective(settings):\n    tune.report(dict(episode_reward_mean=1))\n"
        'tune.run(objective, stop={"episode_reward_mean": 9}, metric="episode_reward_mean")',
        'x = algo.train()["training_iteration"], algo.train()["time_total_s"]',
        'def go(stop):\n    return stop["timesteps_total"]\ngo(stop={"timesteps_total": 3})',
    ],
)
def test_look_alikes_stay(source):
    assert stays(source)


def test_a_project_on_the_new_stack_stays():
    source = """
        from ray.rllib.algorithms.ppo import PPOConfig

        algo = PPOConfig().environment("CartPole-v1").build_algo()
        result = algo.train()
        print(result["env_runners"]["episode_len_mean"], result["env_runners"]["custom_metrics"])
        print("evaluation" in result, result["learners"]["default_policy"]["total_loss"])
        algo.save("here")
    """
    moved = migrate(source)
    assert moved.files == moved.before
    assert not moved.reports


@pytest.mark.parametrize(
    "source, code",
    [
        ('print("{episode_reward_mean:.2f}".format(**algo.train()))', "RM431"),
        ('r = algo.train()\nprint("%(timesteps_total)d" % r)', "RM431"),
        ('x = {k: v for k, v in algo.train().items() if k in ("timesteps_total",)}', "RM431"),
        ("def log(episode_reward_mean, **rest): ...\nlog(**algo.train())", "RM431"),
        ('x = algo.train()["sampler_perf"]["mean_inference_ms"]', "RM410"),
        ('x = algo.train()["info"]["learner"]["p"]["learner_stats"]["grad_gnorm"]', "RM410"),
        ('x = algo.train()["info"]["learner"]["p"]["td_error"]', "RM410"),
        ('tune.run("PPO", config=config, stop={"timers/sample_time_ms": 5})', "RM411"),
    ],
)
def test_a_value_without_successor_holds_the_unit(source, code):
    moved, _ = run(source)
    assert moved.codes("manual") == [code]
    assert PINNED in moved.text


def test_an_untraced_reader_is_reported_and_holds_nothing():
    moved, _ = run('def plot(data):\n    return data["episode_reward_mean"]')
    assert moved.codes("manual") == ["RM430"]
    assert PINNED not in moved.text


def test_stage_one_leaves_what_the_old_stack_still_reports():
    source = (
        'r = algo.train()\nx = r["episode_reward_mean"], r["timesteps_total"], r["episodes_total"]'
    )
    moved, text = run(source, keep_old_stack=True)
    assert squeezed(MEAN) in squeezed(text) and 'r["timesteps_total"]' in text
    assert moved.codes("manual") == ["RM440"]


def test_callbacks_supply_what_is_read():
    moved, _ = run(
        'x = algo.train()["policy_reward_mean"]["main"]\n'
        'tune.run("PPO", config=config, metric="episode_reward_mean")'
    )
    assert "on_episode_end=log_returns" in moved.text
    assert "on_train_result=fill_episode_results" in moved.text


def test_keys_in_an_experiment_file():
    moved = migrate(
        {
            "train.py": """
                import yaml
                from ray import tune

                tune.run_experiments(yaml.safe_load(open("ppo.yaml")))
            """,
            "ppo.yaml": """
                cartpole:
                  run: PPO
                  env: CartPole-v1
                  checkpoint_score_attr: episode_reward_mean
                  stop:
                    episode_reward_mean: 150  # solved
                    timesteps_total: 1000
                  config:
                    num_sgd_iter: 2
            """,
        }
    )
    text = moved.files["ppo.yaml"]
    assert f"checkpoint_score_attribute: {NAME}\n" in text
    assert f"    {NAME}: 150  # solved\n    num_env_steps_sampled_lifetime: 1000\n" in text


def test_reports_name_no_ids_or_metrics():
    moved, _ = run('x = algo.train()["custom_metrics"]["secret_mean"]')
    assert moved.reports and not any("secret" in report.message for report in moved.reports)


def test_dqns_count_of_target_updates_is_reported():
    source = """
    from ray.rllib.algorithms.dqn import DQN
    algo = DQN(config={"env": "CartPole-v1", "num_workers": 0})
    print(algo.train()["info"]["num_target_updates"])
    """
    assert migrate(source).codes("manual") == ["RM410"]
