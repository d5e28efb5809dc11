"""Right ports are accepted, and each wrong one is rejected at its place."""

import pytest
import yaml
from support.verify import FIXTURES, compare, write_side

pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding environment")

WRONG_PORTS = yaml.safe_load((FIXTURES / "wrong_ports.yaml").read_bytes())


@pytest.fixture
def verified(tmp_path):
    def run(name, *edits, old_edits=(), **options):
        before = write_side("before", tmp_path / "before", *old_edits)
        return compare(before, write_side("after", tmp_path / "after", *edits), name, **options)

    return run


def results(report, result):
    return {check.name: check.detail for check in report.having(result)}


@pytest.mark.parametrize(
    ("name", "checks"),
    [
        ("shop", {"logits", "actions", "values", "extra loss", "learner and env runner"}),
        ("diary", {"logits", "actions", "values", "state", "learner and env runner"}),
        ("duel", {"logits", "actions", "values", "state", "policy mapping"}),
        ("plain", {"logits", "actions", "values"}),
        ("greedy", {"Q-values", "actions"}),
    ],
)
def test_right_port_is_equal(verified, name, checks):
    report = verified(name)
    assert results(report, "differs") == {}
    assert checks | {"settings", "environment", "gradients"} <= set(results(report, "equal"))
    assert report.status == 0


@pytest.mark.parametrize("fault", WRONG_PORTS)
def test_wrong_port_is_rejected_at_its_place(verified, fault):
    port = WRONG_PORTS[fault]
    report = verified(port["config"], (port["replace"], port["with"]))
    assert report.status == 1
    assert port["place"] in results(report, "differs")[port["check"]]


def test_every_policy_is_compared_even_one_that_never_acts(verified):
    report = verified("duel")
    compared = {check.policy for check in report.having("equal") if check.name == "gradients"}
    assert compared == {"left", "right", "bench"}


def test_mapping_by_lot_is_followed(verified):
    lot = ("**kwargs: agent,", '**kwargs: __import__("random").choice(["left", "right"]),')
    assert verified("duel", lot, old_edits=[lot]).status == 0


def test_lost_reward_clipping(verified):
    clipped = (".environment(Shop)", ".environment(Shop, clip_rewards=1.0)")
    report = verified("shop", clipped, old_edits=[clipped])
    assert list(results(report, "differs")) == ["rewards"]


def test_environment_that_ignores_seeds_is_replayed(verified):
    unseeded = ("self.t / 2", "np.random.default_rng().random()")
    report = verified("shop", unseeded, old_edits=[unseeded])
    assert report.status == 0
    assert "does not repeat" in results(report, "unchecked")["environment"]
    assert verified("shop", unseeded, ('{"gain": 2.0}', "{}"), old_edits=[unseeded]).status == 1


def test_noisy_model_is_compared_with_its_noise(verified):
    def noise(scale):
        return ("torch.tanh(goods + ", f"torch.tanh({scale} * torch.randn_like(goods) + goods + ")

    assert verified("shop", noise(0.1), old_edits=[noise(0.1)]).status == 0
    assert verified("shop", noise(0.2), old_edits=[noise(0.1)]).status == 1


def test_spaces_stand_in_for_an_environment_that_cannot_be_built(verified):
    broken = ("self.length = ", "import simulator_that_is_not_here; self.length = ")
    spaces = {"observation_spaces": ("Box(-inf, inf, (3,))",), "action_spaces": ("Discrete(3)",)}
    report = verified("diary", broken, old_edits=[broken], **spaces)
    assert report.status == 0
    assert "made-up observations" in results(report, "unchecked")["environment"]
    stale = ('{"memory": memory[0]}', "batch[Columns.STATE_IN]")
    assert verified("diary", broken, stale, old_edits=[broken], **spaces).status == 1


def test_spaces_can_be_given_for_each_policy(verified):
    report = verified(
        "duel",
        observation_spaces=("Box(0, 1, (3,))", "right=Box(0, 1, (5,))"),
        action_spaces=("Discrete(2)",),
    )
    assert report.status == 0
    assert {check.policy for check in report.having("equal")} == {None, "left", "right", "bench"}


def test_report_names_a_setting_and_never_its_value(verified):
    report = verified("diary", ("old-secret", "new-secret"))
    assert results(report, "differs") == {"settings": "env_config.api_key"}
    assert "secret" not in report.as_json() + report.as_table()


def with_policy_class(definition):
    """Edits that give the policy "right" a class, which the new stack ignores."""
    policies = '{"left": (None,) * 4, "bench": (None,) * 4, "right": (Own, None, None, {})}'
    return [
        ("def duel():", f"{definition}\n\ndef duel():"),
        ('{"left", "right", "bench"}', policies),
    ]


def test_lost_policy_loss(verified):
    edits = with_policy_class(
        "from ray.rllib.algorithms.ppo.ppo_torch_policy import PPOTorchPolicy\n"
        "class Own(PPOTorchPolicy):\n"
        "    def loss(self, *args): return 2 * super().loss(*args)"
    )
    report = verified("duel", old_edits=edits)
    assert results(report, "differs") == {"loss": "nothing replaces Own.loss"}


def test_heuristic_that_became_a_default_network(verified):
    edits = with_policy_class(
        "from ray.rllib.policy.policy import Policy\n"
        "class Own(Policy):\n"
        "    def compute_actions(self, obs, *args, **kwargs): return [1] * len(obs), [], {}\n"
        "    def get_weights(self): return {}\n"
        "    def set_weights(self, weights): pass"
    )
    default = (
        'RLModuleSpec(module_class=Diary), model_config={"max_seq_len": 3}',
        'MultiRLModuleSpec(rl_module_specs={"left": RLModuleSpec(Diary), "right": RLModuleSpec(),'
        '"bench": RLModuleSpec(Diary)}), model_config={"max_seq_len": 3}',
    )
    imports = ("import RLModuleSpec", "import MultiRLModuleSpec, RLModuleSpec")
    report = verified("duel", imports, default, old_edits=edits)
    assert [(c.policy, c.name) for c in report.having("differs")] == [("right", "weights")]


def test_lost_optimizer_option(verified):
    report = verified("greedy", old_edits=[("hiddens=[5]", "adam_epsilon=0.01, hiddens=[5]")])
    assert results(report, "differs") == {"settings": "optimizer"}


def test_spaces_from_a_checkpoint(verified):
    checkpoint = FIXTURES.parent / "checkpoint" / "ray-2.9" / "mlp" / "checkpoint"
    missing = ('"CartPole-v1"', '"NotInstalled-v0"')
    assert verified("plain", missing, old_edits=[missing], spaces_from=checkpoint).status == 0


def test_batch_norm_is_compared_in_both_modes(verified):
    norm = ("nn.Linear(4, 6)", "nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1d(6))")
    assert verified("shop", norm, old_edits=[norm]).status == 0
    stuck = (
        "        obs = batch[Columns.OBS]\n",
        "        obs = batch[Columns.OBS]\n        self.goods.eval()\n",
    )
    assert "gradients" in results(verified("shop", norm, stuck, old_edits=[norm]), "differs")


def test_model_that_caches_from_its_weights_on_the_first_call(verified):
    cache = (
        "        goods = self.goods(",
        "        self.first = vars(self).get('first', self.worth.bias.item())\n"
        "        goods = self.first + self.goods(",
    )
    assert verified("shop", cache, old_edits=[cache]).status == 0


def test_old_model_that_forgets_its_state_in_training_is_no_difference(verified):
    old = ("state[0][None]", "state[0][None] * (inputs.shape[1] == 1)")
    new = ('["memory"][None]', '["memory"][None] * (batch[Columns.OBS].shape[1] == 1)')
    report = verified("diary", new, old_edits=[old])
    assert report.status == 0
    assert "learner and env runner" in results(report, "unchecked")


def test_old_lstm_with_previous_actions_runs_on_todays_torch(verified):
    lstm = (
        '{"fcnet_hiddens": [8], "max_seq_len": 5, "use_lstm": True, "lstm_use_prev_action": True}'
    )
    edit = ('{"fcnet_hiddens": [8]}', lstm)
    # The new stack's default module accepts the option and ignores it.
    assert "weights" in results(verified("plain", edit, old_edits=[edit]), "differs")


@pytest.mark.parametrize(
    ("minibatch", "differing"), [(64, {}), (128, {"settings": "minibatch_size"})]
)
def test_batch_sizes_count_over_all_learners(verified, minibatch, differing):
    old = (".environment(Shop)", ".environment(Shop).resources(num_gpus=2)")
    new = (
        ".training(lr=0.001)",
        f".training(lr=0.001, train_batch_size_per_learner=2000, minibatch_size={minibatch})"
        ".learners(num_learners=2, num_gpus_per_learner=1)",
    )
    assert results(verified("shop", new, old_edits=[old]), "differs") == differing


def test_padding_must_work_only_if_it_did_before(verified):
    old = (
        "        self.seen, memory =",
        "        assert len(set(seq_lens.tolist())) == 1\n        self.seen, memory =",
    )
    lengths = 'batch.get("seq_lens", torch.ones(1)).tolist()'
    new = (
        "        return self.gru(",
        f"        assert len(set({lengths})) == 1\n        return self.gru(",
    )
    assert verified("diary", new, old_edits=[old]).status == 0
    with pytest.raises(AssertionError):
        verified("diary", new)


def test_module_class_may_be_a_factory(verified):
    factory = "class Chosen:\n    def __new__(cls, **kwargs): return Buyer(**kwargs)\n\ndef shop():"
    report = verified(
        "shop", ("def shop():", factory), ("module_class=Buyer", "module_class=Chosen")
    )
    assert report.status == 0


@pytest.mark.parametrize(("name", "has_values"), [("BC", False), ("MARWIL", True)])
def test_offline_algorithms(verified, name, has_values):
    config = (
        f"def plain():\n    from ray.rllib.algorithms.{name.lower()} import {name}Config\n"
        f"    c = {name}Config().offline_data(input_='unread', dataset_num_iters_per_learner=1)\n"
        "    c.environment(observation_space=Drifting.observation_space)\n"
        "    c.environment(action_space=Drifting.action_space)\n"
        "    return c.%s={'fcnet_hiddens': [8], 'vf_share_layers': False})\n\ndef unused():"
    )
    old = ("def plain():", config % "training(model")
    new = ("def plain():", config % "rl_module(model_config")
    report = verified("plain", new, old_edits=[old], no_env=True)
    assert results(report, "differs") == {}
    assert "gradients" in results(report, "equal")
    assert ("values" in results(report, "equal")) == has_values
