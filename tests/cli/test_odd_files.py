"""Files as people save them, and files that break other tools."""

import os
import resource
import sys

import pytest
from support.commands import MODEL, SCRIPT, git_apply, needs, run, snapshot, spawn, write


def migrated(folder, content):
    result = run("migrate", write(folder, {"net.py": content}))
    assert result.exit_code == 0, result.output
    return (folder / "net.py").read_bytes()


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return migrated(tmp_path_factory.mktemp("clean"), SCRIPT).decode()


def with_tail(tail, encoding="utf-8", head=""):
    return lambda text: (head + text + tail).encode(encoding)


# Each must commute with the migration.
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed ends": with_tail("a = 1\r\nb = 2\rc = 3\n"),
    "bom": with_tail("# größe\n", "utf-8-sig"),
    "latin-1": with_tail("# größe\n", "latin-1", "# coding: latin-1\n\n"),
    "cp932": with_tail("# 表\n", "cp932", "# coding: cp932\n\n"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "form feeds": with_tail("\f\n\fa = '\u2028\x85'\n"),
    "no final newline": lambda text: text.rstrip().encode(),
    "space before colon": with_tail("try: pass\nexcept OSError : pass\n"),
    "comment with backslash": with_tail("# the end \\\n"),
    "lone backslash": with_tail("if True:\n    \\\n    pass\n"),
    "match": with_tail("match 1:\n    case _: pass\n"),
    "500 terms": with_tail(f"a = {' + '.join(['1'] * 500)}\n"),
    "150 lists": with_tail(f"a = {'[' * 150}{']' * 150}\n"),
    "200 calls": with_tail(f"a = str(){'.strip()' * 200}\n"),
    "500 elifs": with_tail("if 0: pass\n" + "elif 0: pass\n" * 500),
    "5000 strings": with_tail("a = (" + "'x' " * 5000 + ")\n"),
}


@needs("git")
@pytest.mark.parametrize("name", SAVED)
def test_the_way_a_file_is_saved_survives(tmp_path, clean, name):
    save = SAVED[name]
    patched = write(tmp_path / "patched", {"net.py": save(SCRIPT)})
    git_apply(run("migrate", "--diff", ".", cwd=patched).stdout_bytes, patched)
    assert migrated(tmp_path / "p", save(SCRIPT)) == save(clean) == snapshot(patched)["net.py"]
    assert run("undo", tmp_path / "p").exit_code == 0
    assert snapshot(tmp_path / "p", hidden=True) == {"net.py": save(SCRIPT)}


RAY = b"import ray\n"
REFUSED = {
    "syntax error": (RAY + b"def f(:\n", "bad.py:2:1: error: cannot parse"),
    "python 2": (RAY + b"print 'x'\n", "Missing parentheses"),
    "cp1252": (RAY + b"\n\n# gr\xf6\xdfe\n", "bad.py:4:1: error: cannot read: not valid utf-8"),
    "utf-16": (RAY.decode().encode("utf-16"), "save it as UTF-8"),
    "unknown encoding": (b"# coding: klingon\n" + RAY, "klingon"),
    "binary": (bytes(range(256)) * 9, "cannot read"),
    "nul": (RAY + b"\0", "null bytes"),
    "5000 lists": (RAY + b"[" * 5000 + b"]" * 5000, "cannot parse"),
    "20000 terms": (RAY + b" + ".join([b"1"] * 20_000), "nested too deeply"),
    "huge": (RAY + b"a = 1\n" * 400_000, "limit of 2,000,000 characters"),
}
if sys.version_info < (3, 12):
    REFUSED["newer syntax"] = (RAY + b"type Pair[T] = tuple[T, T]\n", "syntax newer than Python")


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_gets_one_line_and_the_others_move(tmp_path, name):
    content, cause = REFUSED[name]
    result = run("migrate", ".", cwd=write(tmp_path, {"bad.py": content, "net.py": MODEL}))
    assert result.exit_code == 2
    assert cause in result.stderr and result.stderr.count("\n") == 1
    after = snapshot(tmp_path)
    assert after["bad.py"] == content and b"TorchRLModule" in after["net.py"]


def test_an_unreadable_config_holds_its_model_back(project):
    (project / "train.py").write_bytes((project / "train.py").read_text().encode("utf-16"))
    result = run("migrate", project)
    assert result.exit_code == 2 and "RM004" in result.stdout
    assert "TorchRLModule" not in (project / "model.py").read_text()


@pytest.mark.skipif(os.getuid() == 0, reason="root can read any file")
def test_a_file_without_permission_is_reported(project):
    write(project, {"secret.py": ""})
    (project / "secret.py").chmod(0)
    result = run("check", project)
    assert result.exit_code == 2 and "Permission denied" in result.stderr and result.stdout


def test_bytes_that_the_encoding_would_change_are_refused(tmp_path):
    # cp932 has two spellings of this sign, and Python writes the other.
    content = b"# coding: cp932\n# \x87\x90\n" + MODEL.encode()
    result = run("migrate", write(tmp_path, {"net.py": content}))
    assert result.exit_code == 2 and "save it as UTF-8" in result.stderr
    assert snapshot(tmp_path, hidden=True) == {"net.py": content}


def test_input_past_the_limits_is_refused_in_little_memory(tmp_path):
    for name in "big.py", "big.ipynb", "data.json":
        with open(tmp_path / name, "wb") as file:
            file.truncate(2**32)

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (300 * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    done = spawn("check", "-q", tmp_path, preexec_fn=cap)
    assert done.returncode == 2 and done.stderr.count(b"larger than the limit") == 2


def test_a_suffix_in_capitals_is_read(tmp_path, clean):
    assert run("migrate", write(tmp_path, {"NET.PY": SCRIPT})).exit_code == 0
    assert snapshot(tmp_path) == {"NET.PY": clean.encode()}


def test_import_cycles_end(tmp_path):
    files = {"a.py": "from b import *\nfrom b import X\n" + MODEL, "b.py": "from a import *\n"}
    assert run("migrate", write(tmp_path, files)).exit_code == 0


def test_names_cannot_steer_the_terminal(tmp_path):
    write(tmp_path, {"a\x1b[2J\n.py": MODEL, os.fsdecode(b"\xff.py"): MODEL})
    for command in "check", "migrate":
        output = run(command, ".", cwd=tmp_path).output
        assert "a\\x1b[2J\\n.py" in output and "\x1b" not in output
    assert run("undo", tmp_path).exit_code == 0
