"""What passes through a workbook, in or out, keeps its value."""

import json
from pathlib import Path

import openpyxl
import pytest

import abstain


@pytest.fixture(autouse=True)
def rule(run):
    abstain.Window(0.3, 0.7)._with(["p"]).save("rule.json")


@pytest.mark.parametrize(
    ("number", "style", "expected"),
    [
        (-5, "yyyy-mm-dd", -5),
        (-5, "mm-dd-yy", -5),
        (-0.5, "h:mm", -0.5),
        (-1e300, "d/m/yy", -1e300),
        (2e9, "[h]:mm", 2_000_000_000),
        (-2e9, "[h]:mm:ss", -2_000_000_000),
        (-5, "[h]:mm", "-5 days, 0:00:00"),
        (45000, "yyyy-mm-dd", "2023-03-15"),
    ],
)
def test_a_number_that_its_format_cannot_show_stays_a_number(run, number, style, expected):
    book = openpyxl.Workbook()
    for row in [["p", "when"], [0.1, number], [0.9, 0.5]]:
        book.active.append(row)
    book.active["B2"].number_format = book.active["B3"].number_format = style
    book.save("in.xlsx")
    run("apply rule.json in.xlsx -o out.jsonl")
    rows = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert [row["when"] for row in rows] == [expected, "12:00:00"]
