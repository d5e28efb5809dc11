import sys

import pytest
from support.blocks import load_blocks
from support.checkpoints import by_hand


@pytest.fixture
def hand_ports(monkeypatch):
    monkeypatch.setitem(sys.modules, "rl_blocks", load_blocks("sac"))
    with by_hand():
        import ported

        yield ported
