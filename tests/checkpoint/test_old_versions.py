"""Checkpoints that real Ray versions wrote give the same policy after conversion."""

import numpy as np
import pytest
from support.checkpoints import (
    CASES,
    VERSIONS,
    assert_same_outputs,
    expected,
    learner_state,
    old_checkpoint,
    open_module,
    ported,
    run_command,
)


def moments_by_weight(new, policy):
    """Each optimizer state, found by the values of its weight: no name mapping is involved."""
    module = open_module(new, policy)
    groups = {"default_optimizer": [module]}
    if hasattr(module, "qf_twin"):
        groups = {
            "policy": [module.pi_encoder, module.pi],
            "qf": [module.qf_encoder, module.qf],
            "qf_twin": [module.qf_twin_encoder, module.qf_twin],
        }
    found = {}
    for name, parts in groups.items():
        stored = learner_state(new)["optimizer"][f"{policy}_{name}"]["state"]["state"]
        for index, weight in enumerate(p for part in parts for p in part.parameters()):
            if index in stored:
                found[weight.detach().numpy().tobytes()] = stored[index]
    return found


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("case", CASES)
def test_same_outputs_and_moments(case, version, tmp_path, hand_ports):
    new = tmp_path / "new"
    result = run_command(old_checkpoint(case, version), new, ported(case))
    assert result.exit_code == 0, result.output
    assert_same_outputs(new, case, version)

    old = expected(case, version)
    assert f"2 iterations, {old['env_steps']} env steps sampled" in result.stdout
    for policy in ("hounds", "hare") if case == "agents" else ("default_policy",):
        carried = moments_by_weight(new, policy)
        names = [n for n in old if n.startswith(f"{policy}/moments/") and "log_alpha" not in n]
        assert len(carried) == len(names) > 0
        for name in names:
            weight, mean, square = old[name]
            state = carried[weight.tobytes()]
            np.testing.assert_array_equal(state["exp_avg"].ravel(), mean.ravel())
            np.testing.assert_array_equal(state["exp_avg_sq"].ravel(), square.ravel())
            assert state["step"] == old[f"{policy}/updates"]


@pytest.mark.parametrize("version", VERSIONS)
def test_spaces_from_the_checkpoint(version, tmp_path, hand_ports, monkeypatch):
    def no_simulator(self, config=None):
        raise ConnectionError("no simulator")

    monkeypatch.setattr(hand_ports.Walk, "__init__", no_simulator)
    arguments = old_checkpoint("custom", version), tmp_path / "new", ported("custom")
    refused = run_command(*arguments)
    assert refused.exit_code == 2
    assert "no simulator" in refused.stderr and "--no-env" in refused.stderr
    assert run_command(*arguments, "--no-env").exit_code == 0
    assert_same_outputs(tmp_path / "new", "custom", version)


@pytest.mark.parametrize(
    "version, inner",
    [
        ("1.13", "checkpoint-2"),
        ("2.2", "algorithm_state.pkl"),
        ("2.9", "policies/default_policy"),
        ("2.61", "policies/default_policy/policy_state.pkl"),
    ],
)
def test_state_files_and_single_policies(version, inner, tmp_path, hand_ports):
    old = old_checkpoint("custom", version) / inner
    result = run_command(old, tmp_path / "new", ported("custom"))
    assert result.exit_code == 0, result.output
    assert_same_outputs(tmp_path / "new", "custom", version)


@pytest.mark.parametrize(
    "case, said",
    [
        ("custom", ["kl_coeff=0.05"]),
        ("dqn", ["replay buffer", "target networks", "value branches"]),
        ("sac", ["initial_alpha=0.9", "replay buffer"]),
    ],
)
def test_says_what_was_not_carried(case, said, tmp_path, hand_ports):
    result = run_command(old_checkpoint(case, "2.2"), tmp_path / "new", ported(case))
    left = result.stdout.partition("Not carried")[2]
    assert all(words in left for words in said), result.output
