import pytest
from support.migration import migrate

SCRIPT = """
from ray import tune

def report(info):
    {read}

tune.run("{run}", config={{"num_workers": 1, "callbacks": {{"on_train_result": report}}}})
"""


@pytest.mark.parametrize("run", ["PPO", "PG"])
@pytest.mark.parametrize(
    "read",
    [
        'print(info["result"]["episodes_this_iter"])',
        'result = info["result"]\n    print(result["episodes_this_iter"])',
    ],
)
def test_a_result_in_the_old_info_dict_moves_in_the_first_run(read, run):
    text = migrate(SCRIPT.format(read=read, run=run)).text
    assert 'result["env_runners"]' in text and "episodes_this_iter" not in text
