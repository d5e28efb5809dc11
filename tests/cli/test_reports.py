import json
import os
import re
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import pytest
from markdown_it import MarkdownIt
from rllib_migrate.cli.line_diff import lines_of
from rllib_migrate.cli.outcome import Finding, Outcome
from rllib_migrate.cli.reports import FORMATS, github, markdown
from support.commands import BLOCKED, MODEL, SCRIPT, needs, notebook, run, snapshot, write

MARKUP = "</td></details><script>document.title='hit'</script><img src=x> ``` &amp;"
NAME = "<img src=x> `a` [b](c), 100%: d.py"


@pytest.fixture
def folder(tmp_path):
    script = SCRIPT.replace("seq_lens):", f"seq_lens):  # {MARKUP}")
    script = script.replace("import nn\n", 'import nn\nAPI_KEY = "SECRET"\n')
    files = {
        NAME: script,
        "old.py": BLOCKED.replace("Balancer", "Old"),
        "book.ipynb": notebook("x = 1", MODEL.replace("Balancer", "Book")),
        "bad.py": "import ray\nf(:",
    }
    return write(tmp_path / "project", files)


def report(folder, output_format):
    result = run("check", "--output-format", output_format, cwd=folder)
    assert result.exit_code == 2 and "bad.py:2:1: error" in result.stderr
    return result.stdout


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("output_format", FORMATS)
def test_no_report_quotes_the_lines_beside_a_change(folder, output_format):
    text = report(folder, output_format)
    assert "RM201" in text and "SECRET" not in text


@pytest.mark.parametrize("output_format", FORMATS)
def test_an_empty_project_has_a_report(tmp_path, output_format):
    assert run("check", tmp_path, "--output-format", output_format).exit_code == 0


def test_the_edits_in_json_give_the_migrated_files(folder):
    document, before = json.loads(report(folder, "json")), snapshot(folder)
    assert (document["version"], document["status"], document["written"]) == (1, 2, False)
    assert [error["filename"] for error in document["errors"]] == ["bad.py"]
    found = {(f["filename"], f["cell"], f["code"], f["kind"]) for f in document["findings"]}
    assert {("book.ipynb", 2, "RM200", "automatic"), ("old.py", None, "RM201", "manual")} <= found
    assert json.loads(run("migrate", folder, "--output-format", "json").stdout)["written"]

    def code(files, name, cell):
        text = files[name].decode()
        return json.loads(text)["cells"][cell - 1]["source"] if cell else lines_of(text)

    assert len(document["changes"]) >= 3
    before["rl_blocks.py"] = b""
    for change in document["changes"]:
        place = change["filename"], change["edits"][0]["cell"]
        lines = code(before, *place)
        for edit in reversed(change["edits"]):
            lines[edit["location"]["row"] - 1 : edit["end_location"]["row"] - 1] = [edit["content"]]
        assert "".join(lines) == "".join(code(snapshot(folder), *place))


def test_sarif_names_rules_and_places(folder):
    [log] = json.loads(report(folder, "sarif"))["runs"]
    rules, seen = log["tool"]["driver"]["rules"], set()
    for result in log["results"]:
        assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
        place = result["locations"][0]["physicalLocation"]
        uri = place["artifactLocation"]["uri"]
        assert re.fullmatch(r"[\w.%]+", uri)
        seen.add((unquote(uri), place["region"]["startLine"], result["level"]))
    assert {(NAME, 6, "warning"), ("old.py", 5, "error"), ("book.ipynb", 1, "warning")} <= seen
    assert not log["invocations"][0]["executionSuccessful"]


@pytest.mark.skipif("SARIF_SCHEMA" not in os.environ, reason="SARIF_SCHEMA names no schema file")
def test_sarif_is_valid(folder):
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_bytes())
    log = json.loads(report(folder, "sarif"))
    jsonschema.validate(log, schema)
    log["runs"][0]["results"][0]["level"] = "fatal"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(log, schema)


def test_github_annotations_stay_one_command_each(folder):
    assert "file=<img src=x> `a` [b](c)%2C 100%25%3A d.py,line=6," in report(folder, "github")
    finding = Finding(Path("a\n::b.py"), None, 1, 2, "RM200", "manual", "x\n::stop-commands::y")
    assert github.render(Outcome(findings=[finding])) == (
        "::error title=rllib-migrate (RM200),file=a%0A%3A%3Ab.py,line=1,col=2"
        "::x%0A::stop-commands::y\n"
    )


def test_markdown_keeps_markup_as_text(folder):
    page = Page(MarkdownIt().render(report(folder, "markdown")))
    assert page.tags.isdisjoint({"script", "img", "a", "td"})
    assert MARKUP in page.text and NAME in page.text
    message = "See <b>a</b>, [x](y), *z* `<i>` and ` @all"
    finding = Finding(Path("a.py"), None, 1, 2, "RM200", "manual", message)
    page = Page(MarkdownIt().render(markdown.render(Outcome(findings=[finding]))))
    assert page.tags.isdisjoint({"a", "b", "i", "em"}) and "<b>a</b>, [x](y), *z*" in page.text


def test_markdown_fits_a_comment():
    findings = [Finding(Path("a.py"), None, n, 1, "RM200", "manual", "x" * 99) for n in range(999)]
    text = markdown.render(Outcome(findings=findings))
    assert len(text) < 65_536 and "left out for length" in text


def check_page(html):
    page = Page(html)
    assert page.tags.isdisjoint({"script", "img", "link"})
    assert MARKUP in page.text and NAME in page.text
    assert page.text.index("Needs a person") < page.text.index("RM201") < page.text.index(MARKUP)


def test_html_keeps_markup_as_text(folder):
    html = report(folder, "html")
    check_page(html)
    assert "http" not in html.replace("http-equiv", "") and str(folder) not in html


@needs("chromium")
def test_html_in_a_browser(folder, tmp_path):
    (tmp_path / "report.html").write_text(report(folder, "html"), "utf-8")
    command = [
        *("chromium", "--headless", "--disable-gpu", "--dump-dom"),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"),
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "report.html").as_uri(),
    ]
    env = {**os.environ, "HOME": str(tmp_path)}
    html = subprocess.run(command, env=env, capture_output=True, timeout=120).stdout.decode()
    check_page(html)
    assert "<title>project: migration" in html
