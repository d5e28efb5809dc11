"""Shared by the tests of the `checkpoint` command."""

import contextlib
import pickle
import sys
from pathlib import Path

import numpy as np
import torch
from click.testing import CliRunner
from ray.rllib.connectors.env_to_module import EnvToModulePipeline
from ray.rllib.core.rl_module.rl_module import RLModule
from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from rllib_migrate.cli.checkpoint import checkpoint

FIXTURES = Path(__file__).parents[2] / "fixtures" / "checkpoint"
VERSIONS = ["1.13", "2.2", "2.9", "2.61"]
CASES = ["custom", "mlp", "conv", "lstm", "agents", "dqn", "sac"]
AGENTS = {"hound_1": "hounds", "hound_2": "hounds", "hare": "hare"}


def old_checkpoint(case, version="2.9"):
    return FIXTURES / f"ray-{version}" / case / "checkpoint"


def expected(case, version="2.9"):
    return np.load(FIXTURES / f"ray-{version}" / case / "expected.npz")


@contextlib.contextmanager
def importable(*folders):
    """Other tests' projects have modules of the same names, so none may stay imported."""
    names = {file.stem for folder in folders for file in folder.glob("*.py")}
    hidden = {name: sys.modules.pop(name) for name in names & sys.modules.keys()}
    path = list(sys.path)
    sys.path[:0] = map(str, folders)
    try:
        yield
    finally:
        sys.path[:] = path
        for name in names:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)


def by_hand():
    return importable(FIXTURES / "by_hand", FIXTURES / "project")


def run_command(old, new, spec, *options):
    return CliRunner().invoke(checkpoint, [str(old), "-o", str(new), "--config", spec, *options])


def ported(case):
    return f"{FIXTURES / 'by_hand' / 'ported.py'}:{case}"


def learner_state(new):
    return pickle.loads((new / "learner_group" / "learner" / "state.pkl").read_bytes())


def open_module(new, module_id="default_policy"):
    return RLModule.from_checkpoint(new / "learner_group" / "learner" / "rl_module" / module_id)


def normalised(pipeline, observation, agent=None):
    """What the pipeline's filter, if it has one, makes of an observation."""
    episode = SingleAgentEpisode(
        observations=[observation], agent_id=agent, module_id=AGENTS.get(agent)
    )
    for connector in pipeline.connectors:
        if hasattr(connector, "_update_stats"):
            updating, connector._update_stats = connector._update_stats, False
            connector(rl_module=None, batch={}, episodes=[episode])
            connector._update_stats = updating
    return episode.get_observations(-1)


def outputs(module, pipeline, observations, agent=None, values=True):
    """Logits (Q-values for DQN) and values over one episode."""
    obs = torch.from_numpy(np.stack([normalised(pipeline, one, agent) for one in observations]))
    batch = {"obs": obs}
    if module.is_stateful():
        state = module.get_initial_state()
        batch = {
            "obs": obs[None],
            "state_in": {key: torch.as_tensor(part)[None] for key, part in state.items()},
        }
    with torch.no_grad():
        if hasattr(module, "epsilon_schedule"):
            return module.compute_q_values(batch)["qf_preds"].numpy(), None
        logits = module.forward_inference(batch)["action_dist_inputs"].reshape(len(obs), -1)
        if not (values and hasattr(module, "compute_values")):
            return logits.numpy(), None
        return logits.numpy(), module.compute_values(batch).reshape(-1).numpy()


def assert_same_outputs(new, case, version, module_ids=None):
    old = expected(case, version)
    pipeline = EnvToModulePipeline.from_checkpoint(new / "env_runner" / "env_to_module_connector")
    for agent, policy in (AGENTS if case == "agents" else {None: "default_policy"}).items():
        module = open_module(new, (module_ids or {}).get(policy, policy))
        logits, values = outputs(module, pipeline, old[f"{policy}/observations"], agent)
        np.testing.assert_allclose(logits, old[f"{policy}/logits"], atol=1e-5, rtol=0)
        if not np.isnan(old[f"{policy}/values"]).all():
            np.testing.assert_allclose(values, old[f"{policy}/values"], atol=1e-5, rtol=0)
