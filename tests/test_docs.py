"""The docs agree with the product."""

import re
import runpy
from pathlib import Path

import jinja2.meta
import pytest
from rllib_migrate.codemods.engine.findings import all_rules

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def test_the_rules_page_is_up_to_date():
    page = runpy.run_path(str(ROOT / "docs/make_rules.py"))["page"]()
    assert read("docs/rules.md") == page, "run python docs/make_rules.py"


def test_every_rule_has_a_reason_and_an_example():
    assert [r.code for r in all_rules().values() if not (r.summary and r.reason and r.before)] == []


@pytest.mark.parametrize(
    "template", sorted((ROOT / "templates/module").iterdir()), ids=lambda p: p.name
)
def test_every_template_variable_is_listed(template):
    sections = read("docs/templates.md").split("\n## ")
    own = next(section for section in sections if section.startswith(f"`module/{template.name}`"))
    used = jinja2.meta.find_undeclared_variables(jinja2.Environment().parse(read(template)))
    assert used - set(re.findall(r"`(\w+)", sections[0] + own)) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_codes_exist(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", read(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert set(re.findall(r"\bRM\d{3}\b", read(page))) - set(all_rules()) <= {"RM399"}


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in read("README.md")] == []
