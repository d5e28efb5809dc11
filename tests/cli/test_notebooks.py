import json
import os
import subprocess
import sys

import nbformat
import pytest
from support.commands import MODEL, TRAIN, git_apply, needs, notebook, run, snapshot, write

IMPORTS, CLASS = MODEL.rstrip().split("\n\n\n")
CONFIG = TRAIN.replace("from model import Balancer\n\n", "").partition("\n\nif __name__")[0]
MARKDOWN = {"cell_type": "markdown", "metadata": {}, "source": ["# TorchModelV2 größe"]}
WITH_OUTPUT = {
    "cell_type": "code",
    "execution_count": 3,
    "metadata": {"tags": ["source"]},
    "outputs": [{"name": "stdout", "output_type": "stream", "text": ['"source": [SECRET]\n']}],
    "source": ["# größe <\n", *CLASS.splitlines(keepends=True)],
}
MAGICS = """\
%load_ext autoreload
files = !echo one \\
  two
if files:
    !echo "it's (here"
rest = (7
        % 4)
text = '''
%not a magic
'''
%time total = rest + 1
len?"""
CELLS = [
    MARKDOWN,
    f"!echo start\n{IMPORTS}",
    MAGICS,
    WITH_OUTPUT,
    "%%bash\necho (",
    f"%%time\n{CONFIG}",
]


def sources(data):
    return ["".join(cell["source"]) for cell in json.loads(data)["cells"]]


def migrated(folder, text):
    result = run("migrate", write(folder, {"a.ipynb": text}))
    assert result.exit_code == 0, result.output
    assert run("check", folder).exit_code == 0
    return snapshot(folder)["a.ipynb"].decode()


@pytest.mark.parametrize(
    "save",
    [
        notebook,
        lambda *cells: notebook(*cells, indent=None, separators=(",", ":")).rstrip(),
        lambda *cells: notebook(*cells, indent=2, ensure_ascii=True).replace("<", "\\u003c"),
        lambda *cells: "\ufeff" + notebook(*cells, indent="\t").replace("\n", "\r\n"),
    ],
)
def test_only_the_sources_change(tmp_path, save):
    after = migrated(tmp_path, save(*CELLS))
    cells, new = json.loads(notebook(*CELLS))["cells"], sources(after.lstrip("\ufeff"))
    pairs = zip(cells, new, strict=True)
    assert after == save(*({**cell, "source": text.splitlines(True)} for cell, text in pairs))
    nbformat.validate(json.loads(after.lstrip("\ufeff")))
    assert new[1].startswith("!echo start\n") and "import TorchRLModule" in new[1]
    assert (new[2], new[4]) == (MAGICS, CELLS[4])
    assert new[3].startswith("# größe <\nclass Balancer(TorchRLModule")
    assert new[5].startswith("%%time\n") and "RLModuleSpec(" in new[5]


def test_a_source_that_is_one_string_stays_one(tmp_path):
    after = migrated(tmp_path, notebook({**WITH_OUTPUT, "source": MODEL}))
    assert "class Balancer(TorchRLModule" in json.loads(after)["cells"][0]["source"]


def test_findings_name_cell_and_line(tmp_path):
    write(
        tmp_path, {"a.ipynb": notebook(*CELLS), "b.ipynb": notebook("import ray", "%%time\n\nf(:")}
    )
    result = run("check", cwd=tmp_path)
    assert "a.ipynb:cell 4:2:1: RM200" in result.stdout
    assert "b.ipynb:cell 2:3:1: error: cannot parse" in result.stderr


@needs("git")
@pytest.mark.parametrize("in_repository", [False, True])
def test_the_preview_shows_code_and_applies(tmp_path, in_repository):
    text = notebook(*CELLS, {**MARKDOWN, "source": ["x" * 70_000]})
    folder = write(
        tmp_path / "repo/sub dir", {"a b.ipynb": text, "z.py": MODEL.replace("Bal", "Z")}
    )
    if in_repository:
        subprocess.run(["git", "init", "-q", tmp_path / "repo"], check=True)
    patch = run("migrate", "--diff", ".", cwd=folder).stdout
    assert "@@ cell 4 " in patch and "\n+class Balancer(TorchRLModule" in patch
    assert '\\n",' not in patch and "SECRET" not in patch
    git_apply(patch.encode(), folder)
    assert snapshot(folder)["a b.ipynb"].decode() == migrated(tmp_path / "written", text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"cells": [\n', "not valid JSON"),
        ("[]", "not a notebook"),
        ('{"nbformat": 3, "worksheets": []}', "notebook format 3"),
        (notebook(f"%%writefile net.py\n{MODEL}"), "cell 1:1:1: error: cannot examine"),
    ],
)
def test_what_cannot_be_examined_is_reported(tmp_path, text, cause):
    result = run("migrate", write(tmp_path, {"a.ipynb": text}))
    assert result.exit_code == 2 and cause in result.stderr
    assert snapshot(tmp_path, hidden=True) == {"a.ipynb": text.encode()}


def test_a_migrated_notebook_runs_from_top_to_bottom(tmp_path):
    sample = """\
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
runner = SingleAgentEnvRunner(config=config)
steps = sum(map(len, runner.sample(num_timesteps=20)))
print(type(runner.module).__name__, runner.module.pi.in_features, steps, total)"""
    cells = [cell for cell in CELLS if cell != CELLS[4]]
    migrated(tmp_path, notebook(*cells, sample))
    execute = (
        "import nbclient, nbformat, traitlets.config as c;"
        "book = nbformat.read('a.ipynb', 4);"
        "nbclient.execute(book, config=c.Config(KernelManager={'transport': 'ipc'}));"
        "print(book.cells[-1].outputs[-1].text)"
    )
    env = {**os.environ, "IPYTHONDIR": str(tmp_path), "JUPYTER_DATA_DIR": str(tmp_path)}
    command = [sys.executable, "-c", execute]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, timeout=300)
    assert done.stdout.split() == [b"Balancer", b"32", b"20", b"4"], done.stderr.decode()
