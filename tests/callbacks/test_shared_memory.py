import pytest
from support.migration import migrate

SCRIPT = """\
import numpy as np
import torch
from ray.rllib.algorithms.callbacks import DefaultCallbacks
from ray.rllib.algorithms.ppo import PPOConfig

class Watch(DefaultCallbacks):
    def {hook}(self, *, {batch}, **kwargs):
        rewards = {batch}["rewards"]
        {body}

PPOConfig().environment("CartPole-v1").rollouts(num_rollout_workers=0).callbacks(Watch).build()
"""


@pytest.mark.parametrize(
    ("body", "writes"),
    [
        ("own = np.asarray(rewards); own[:] = 0", True),
        ("own = rewards.reshape(-1); own *= 2", True),
        ("rewards.ravel().fill(0)", True),
        ("own = rewards[1:]; np.clip(own, 0, 1, out=own)", True),
        ("torch.from_numpy(rewards).clamp_(0, 1)", True),
        ("own = np.array(rewards); own[:] = 0", False),
        ("own = rewards.copy(); own *= 2", False),
        ("print((lambda: rewards)())", False),
        ("print(np.asarray(rewards).mean())", False),
    ],
)
@pytest.mark.parametrize(
    ("hook", "batch"),
    [("on_postprocess_trajectory", "postprocessed_batch"), ("on_learn_on_batch", "train_batch")],
)
def test_a_hook_that_writes_through_a_view_is_reported(hook, batch, body, writes):
    done = migrate(SCRIPT.format(hook=hook, batch=batch, body=body))
    assert done.codes("manual") == (["RM511"] if writes else [])
