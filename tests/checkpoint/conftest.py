import pytest
from support.checkpoints import by_hand


@pytest.fixture
def hand_ports():
    with by_hand():
        import ported

        yield ported
