import pytest
from rllib_migrate.codemods.rules.imports.numpy_names import BUILT_IN, RENAMED
from support.migration import migrate

HEAD = "import numpy as np\nimport ray.rllib\nray\n"


def value_after(text, **scope):
    done = migrate(text, keep_old_stack=True)
    assert not done.manual
    exec(done.text, scope)
    return scope["x"]


@pytest.mark.parametrize(("old", "new"), RENAMED.items())
def test_a_removed_numpy_name_is_replaced(old, new):
    import numpy as np

    assert value_after(f"{HEAD}x = np.{old}\n") is getattr(np, new)
    assert value_after(f"{HEAD}from numpy import {old}\nx = {old}\n") is getattr(np, new)


@pytest.mark.parametrize("old", BUILT_IN)
def test_an_alias_of_a_built_in_type_is_that_type(old):
    import numpy as np

    plain = value_after(f"{HEAD}x = np.{old}\n")
    assert plain is eval(old)
    assert np.dtype(value_after(f"{HEAD}{old} = 0\nx = np.{old}\n")) == np.dtype(plain)


def test_negative_infinity():
    assert value_after(f"{HEAD}x = np.NINF ** 2\n") == float("inf")


def test_look_alikes_and_other_files_stay():
    done = migrate(
        {
            "train.py": f"{HEAD}import itertools, torch\nitertools.product, torch.int, np.int64\n",
            "plot.py": "import numpy as np\nnp.product\n",
        }
    )
    assert done.files == done.before


@pytest.mark.parametrize(
    "arguments", ["seq_lens, 'np'", "max_seq_len=rows.shape[0] // len(seq_lens), framework='np'"]
)
def test_add_time_dimension_runs_on_the_old_stack(arguments):
    text = (
        f"{HEAD}from ray.rllib.policy.rnn_sequencing import add_time_dimension\n"
        f"def f(rows, seq_lens):\n    return add_time_dimension(rows, {arguments})\n"
        "x = f(np.zeros((6, 1)), np.array([3, 2]))\n"
    )
    assert value_after(text).shape == (2, 3, 1)
