from support.configs import migrate_script

SCRIPT = "config = DQNConfig().environment(Counter).training(adam_epsilon=0.25, model={})"


def test_the_optimiser_gets_it(moved):
    config = moved(SCRIPT)
    learner = config.build_learner(env=config.env({}))
    assert [group["eps"] for group in learner.get_optimizer().param_groups] == [0.25]


def test_the_default_needs_no_learner():
    assert "learner_class" not in migrate_script(SCRIPT.replace("0.25", "1e-8")).text
