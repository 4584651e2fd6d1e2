import re
from pathlib import Path
from pkgutil import resolve_name

TESTS = Path(__file__).parents[1]
PAGE = (TESTS.parent / "docs" / "papers" / "coverage.md").read_text(encoding="utf-8")
ROWS = [
    line.split(" | ")
    for line in PAGE.splitlines()
    if line.startswith("| ") and not line.startswith("| In the paper")
]


def test_every_row_names_functions_that_exist():
    assert len(ROWS) > 40
    for place, _, functions, _ in ROWS:
        names = re.findall(r"`((?:abstain|experiments)\.[\w.]+)`", functions)
        assert names, place
        for name in names:
            assert resolve_name(name) is not None


def test_every_row_names_tests_that_exist():
    for place, _, _, tests in ROWS:
        named = re.findall(r"`([\w/]+\.py)::(\w+)`", tests)
        assert len(named) == tests.count("`") / 2 > 0, place
        for file, name in named:
            source = (TESTS / file).read_text(encoding="utf-8")
            assert f"\ndef {name}(" in source, f"docs/papers/coverage.md names {file}::{name}"
