"""RLlib's learner adds a step to each episode, which an old model never saw after the end."""

import pytest
import torch
from support.blocks import load_blocks
from support.old_models import FIVE
from support.stacks import STEPS, assert_converts, project

CLOCKED = f"""
class Net(TorchModelV2, nn.Module):
    def __init__(self, {FIVE}):
        TorchModelV2.__init__(self, {FIVE})
        nn.Module.__init__(self)
        self.position = nn.Embedding({STEPS}, 3)
        self.pi = nn.Linear(3, num_outputs)
        self.vf = nn.Linear(3, 1)

    def get_initial_state(self):
        return [torch.zeros(1)]

    def forward(self, input_dict, state, seq_lens):
        steps = input_dict["obs_flat"].reshape(len(seq_lens), -1, 3)
        times = state[0].long() + torch.arange(steps.shape[1])
        self._h = (steps + self.position(times % self.wrap(seq_lens))).flatten(0, 1)
        return self.pi(self._h), [state[0] + seq_lens[:, None]]

    def wrap(self, seq_lens):
        return 99 if len(seq_lens) < 4 else {STEPS}  # The old stack's dummy batch is longer.

    def value_function(self):
        return self.vf(self._h).squeeze(1)
"""


@pytest.mark.parametrize("length", [STEPS, STEPS + 3])
def test_a_model_with_a_position_for_each_step_of_an_episode(length, tmp_path):
    assert_converts(project(CLOCKED, options=f'"max_seq_len": {length}'), tmp_path)


@pytest.mark.parametrize(("terminated", "state"), [(True, 0), (False, 2)])
def test_a_truncated_episode_keeps_the_state_for_its_last_value(terminated, state):
    batch = {
        "obs": torch.zeros(2, 2, 1),
        "state_in": {"0": torch.tensor([0, 2])},
        "seq_lens": torch.tensor([2, 1]),
        "loss_mask": torch.tensor([[True, True], [False, False]]),
        "terminateds": torch.tensor([[False, terminated], [False, False]]),
    }
    assert load_blocks("sequences").Sequences(batch).state[0].tolist() == [0, state]
