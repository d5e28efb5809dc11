"""Reading runs nothing from a checkpoint, and explains a file that it cannot use."""

import base64
import collections
import enum
import io
import os
import pickle
import shutil
import subprocess
import sys
import zlib

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from ray import cloudpickle
from ray.rllib.utils.serialization import space_to_dict
from rllib_migrate.runtime.checkpoint import unpickling
from rllib_migrate.runtime.checkpoint.errors import CheckpointError
from rllib_migrate.runtime.checkpoint.reader import read_checkpoint
from rllib_migrate.runtime.checkpoint.spaces import rebuild_space
from support.checkpoints import VERSIONS, old_checkpoint, ported, run_command

POLICY = "policies/default_policy/policy_state.pkl"


def read(data):
    return unpickling.load(io.BytesIO(data), "file")


class Calls:
    def __init__(self, function, *args):
        self.call = function, args

    def __reduce__(self):
        return self.call


def in_object_array(payload):
    array = np.empty(1, object)
    array[0] = payload
    return array


@pytest.mark.parametrize(
    "payload",
    [
        lambda trace: Calls(os.mkdir, str(trace)),
        lambda trace: Calls(exec, f"open({str(trace)!r}, 'w').close()"),
        lambda trace: Calls(np.savetxt, str(trace), [1]),
        lambda trace: Calls(pickle.loads, pickle.dumps(Calls(os.mkdir, str(trace)))),
        lambda trace: Calls(lambda: trace.touch()),
        lambda trace: in_object_array(Calls(os.mkdir, str(trace))),
    ],
)
@pytest.mark.parametrize("nested", [False, True])
def test_named_callables_leave_no_trace(payload, nested, tmp_path):
    trace = tmp_path / "trace"
    policy = {"weights": {"w": np.arange(3.0)}, "note": payload(trace)}
    inner = cloudpickle.dumps({"state": {"p": policy}, "filters": {}} if nested else policy)
    (tmp_path / "checkpoint-1").write_bytes(pickle.dumps({"worker": inner}) if nested else inner)

    (policy,) = read_checkpoint(tmp_path).policies.values()
    assert policy.weights()["w"].tolist() == [0, 1, 2]
    assert not trace.exists()
    pickle.loads(inner)  # The payload is live: an ordinary load does leave the trace.
    assert trace.exists()


def test_named_modules_are_not_imported(tmp_path, monkeypatch):
    (tmp_path / "leaves_trace.py").write_text("class Model: pass")
    monkeypatch.syspath_prepend(tmp_path)
    assert isinstance(read(b"\x80\x02cleaves_trace\nModel\n)R."), unpickling.Inert)
    assert "leaves_trace" not in sys.modules


def test_pickles_inside_text_arrays_are_refused(tmp_path):
    stored = io.BytesIO()
    np.save(stored, in_object_array(Calls(os.mkdir, str(tmp_path / "trace"))))
    state = {"weights": {}}
    text = base64.b64encode(zlib.compress(stored.getvalue())).decode()
    box = {"space": {"space": "box", "low": text, "high": text, "dtype": "<f4"}}
    state["policy_spec"] = {"observation_space": box, "action_space": box}
    (tmp_path / "policy_state.pkl").write_bytes(pickle.dumps(state))
    with pytest.raises(CheckpointError, match="A space in the checkpoint"):
        read_checkpoint(tmp_path).policies["default_policy"].spaces()
    assert not (tmp_path / "trace").exists()


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    arrays.arrays(
        arrays.floating_dtypes() | arrays.integer_dtypes() | arrays.boolean_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0, max_side=4),
    ),
    st.sampled_from([3, 4, 5]),
    st.data(),
)
def test_arrays_read_back_equal(array, protocol, data):
    array = array.transpose(data.draw(st.permutations(range(array.ndim))))
    if array.ndim and data.draw(st.booleans()):
        array = array[::2]
    found = read(pickle.dumps(array, protocol))
    assert found.shape == array.shape
    np.testing.assert_array_equal(found, array)


def test_whatever_users_keep_in_configs_is_skipped():
    class Level(enum.Enum):
        EASY = 1

    class Settings(dict):
        __slots__ = ("depth",)

    settings = Settings(a=1)
    settings.depth = 2
    point = collections.namedtuple("Point", "x y")(1, 2)
    clutter = [Level.EASY, settings, point, collections.deque([1]), np.array(["a"]), range(3)]
    clutter += [np.random.default_rng(0), np.zeros(1, [("x", "f4")]), np.datetime64("2020")]
    found = read(cloudpickle.dumps({"env_config": clutter, np.str_("lr"): np.float32(0.5)}))
    assert found["lr"] == 0.5


@pytest.mark.parametrize("as_stored", [space_to_dict, lambda space: space])
def test_spaces_are_rebuilt(as_stored):
    parts = [
        ("z", spaces.Tuple([spaces.Discrete(3, start=1), spaces.MultiBinary(2)])),
        ("a", spaces.Box(0, 255, (2, 2), np.uint8)),
        ("m", spaces.MultiDiscrete([2, 3])),
    ]
    flat = spaces.Box(-1, 1, (14,))
    flat.original_space = spaces.Dict(parts)
    rebuilt = rebuild_space(read(pickle.dumps(as_stored(flat))))
    assert list(rebuilt.items()) == parts


@pytest.mark.parametrize("version", VERSIONS)
def test_every_truncation_is_an_error(version, tmp_path):
    old = shutil.copytree(old_checkpoint("custom", version), tmp_path / "old")
    for file in [old / "checkpoint-2"] if version == "1.13" else old.rglob("*.pkl"):
        whole = file.read_bytes()
        for size in [*range(0, len(whole), 397), len(whole) - 1]:
            file.write_bytes(whole[:size])
            with pytest.raises(CheckpointError, match=rf"{file.name} is (empty|truncated)"):
                read_checkpoint(old)
        file.write_bytes(whole)


@pytest.mark.parametrize(
    "name, content, said",
    [
        ("algorithm_state.pkl", b"PK\x03\x04 a zip file", "not a pickle"),
        ("algorithm_state.pkl", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("algorithm_state.pkl", pickle.dumps([1, 2]), "not as RLlib's old stack stores it"),
        ("algorithm_state.pkl", pickle.dumps({"worker": {"filters": {}}}), "policies"),
        ("algorithm_state.msgpck", b"", "msgpack"),
        ("notes.txt", b"", "not an RLlib checkpoint"),
        ("checkpoint_000010/x", b"", "Name one checkpoint"),
        ("learner_group/state.pkl", b"", "already a checkpoint of the new stack"),
    ],
)
def test_foreign_folders_are_explained(name, content, said, tmp_path):
    file = tmp_path / "old" / name
    file.parent.mkdir(parents=True)
    file.write_bytes(content)
    result = run_command(tmp_path / "old", tmp_path / "new", ported("custom"))
    assert result.exit_code == 2
    assert said in result.stderr
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("weights", [{"default_policy/fc_1/kernel": np.ones(2)}, [np.ones(2)]])
def test_tensorflow_weights_are_explained(weights, tmp_path):
    (tmp_path / "policy_state.pkl").write_bytes(pickle.dumps({"weights": weights}))
    with pytest.raises(CheckpointError, match="TensorFlow"):
        read_checkpoint(tmp_path).policies["default_policy"].weights()


def test_a_lone_ray_2_2_policy_lacks_its_filter():
    (policy,) = read_checkpoint(old_checkpoint("custom", "2.2") / POLICY).policies.values()
    with pytest.raises(CheckpointError, match="whole checkpoint"):
        policy.filter()


def test_reading_and_help_import_neither_ray_nor_torch():
    code = (
        "import sys, rllib_migrate.cli.checkpoint, rllib_migrate.runtime.checkpoint.command as c;"
        f"c.read_checkpoint({str(old_checkpoint('custom'))!r});"
        "print({'ray', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
