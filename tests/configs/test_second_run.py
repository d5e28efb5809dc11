"""Shapes on which a second run once changed more. `migrate` itself checks for that."""

from support.migration import migrate


def test_a_config_that_is_only_made_beside_a_policy_class_holds_no_other():
    done = migrate(
        """
        from ray.rllib.algorithms.ppo import PPO, PPOConfig, PPOTorchPolicy

        def plain():
            PPOConfig().rollouts(num_rollout_workers=1).build()

        def train(given=None):
            (PPOConfig() if given is None else given).training(lr=0.1).build()

        def with_own_policy():
            class Own(PPO):
                def get_default_policy_class(self, config):
                    return PPOTorchPolicy

            train(PPOConfig(algo_class=Own))

        if __name__ == "__main__":
            with_own_policy()
        """
    )
    plain, _, rest = done.text.partition("def train")
    assert "api_stack" not in plain and rest.count("api_stack") == 2


def test_a_removed_algorithms_default_stays_old_without_a_pin():
    done = migrate(
        """
        from ray.rllib.agents.marwil import BCTrainer
        from ray.rllib.agents.pg import DEFAULT_CONFIG

        config = DEFAULT_CONFIG.copy()
        config["input"] = "recorded"
        BCTrainer(config)
        """
    )
    assert "RM347" in done.codes("manual")


def test_workers_that_an_algorithm_makes_itself_are_renamed_at_once():
    done = migrate(
        """
        from ray.rllib.algorithms import Algorithm
        from ray.rllib.evaluation.worker_set import WorkerSet

        class Own(Algorithm):
            def setup(self, config):
                self.workers = WorkerSet(config=config)

            def step(self):
                return self.workers.foreach_worker(print)
        """
    )
    assert "self.env_runner_group.foreach_env_runner(print)" in done.text


def test_a_removed_algorithm_is_old_in_every_run():
    done = migrate(
        """
        from ray.rllib.agents.pg import PGTrainer

        trainer = PGTrainer({"num_workers": 1})
        trainer.workers.foreach_worker(lambda worker: worker.rollout_fragment_length)
        """
    )
    assert "RM612" in done.codes("manual")


def test_the_path_of_an_example_env_that_moved():
    done = migrate(
        """
        from ray.rllib.algorithms.ppo import PPOConfig

        PPOConfig().environment("ray.rllib.examples.env.random_env.RandomEnv")
        """
    )
    assert "from ray.rllib.examples.envs.classes.random_env import RandomEnv" in done.text


def test_a_default_that_is_only_asked_gets_no_pin():
    source = """
        from ray import tune

        experiments = {"a": {"run": "PPO", "config": {"num_workers": 1, "input": "recorded"}}}
        for experiment in experiments.values():
            print(experiment.get("config", {}).get("env"))
        tune.run_experiments(experiments)
    """
    assert 'experiment.get("config", {}).get("env")' in migrate(source).text
