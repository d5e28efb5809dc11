import re

import pathspec
from hypothesis import given, settings
from hypothesis import strategies as st
from rllib_migrate.cli.files.patterns import matcher

PARTS = [
    "a",
    "b",
    "ab",
    ".",
    ".py",
    "/",
    "*",
    "**",
    "?",
    "[ab]",
    "[!a]",
    "[",
    "]",
    "\\",
    " ",
    "!",
    "#",
]
LINES = st.lists(st.sampled_from(PARTS), max_size=4).map("".join)
NAMES = st.sampled_from(["a", "b", "ab", "a.py", "b.py", "[a", "a]", "a b", "#a", "!a", "[ab]"])
PATHS = st.tuples(st.lists(NAMES, min_size=1, max_size=3).map("/".join), st.sampled_from(["", "/"]))


def is_valid(line):
    try:
        return bool(pathspec.GitIgnoreSpec.from_lines([line]))
    except (ValueError, re.error):
        return False


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.lists(LINES, max_size=4), st.lists(PATHS.map("".join), min_size=5, max_size=12))
def test_waiting_patterns_match_as_if_all_were_compiled(lines, paths):
    whole = pathspec.GitIgnoreSpec.from_lines(filter(is_valid, lines))
    assert list(map(matcher(lines), paths)) == [whole.check_file(path).include for path in paths]
