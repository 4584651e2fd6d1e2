"""What passes through a workbook, in or out, keeps its value."""

import json
from datetime import date, datetime, time, timedelta
from pathlib import Path

import duckdb
import openpyxl
import pytest
from python_calamine import CalamineWorkbook

import abstain
from tests.io.helpers import assert_states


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


def through(run, cells, status=0):
    lines = "".join(json.dumps({"p": 0.1, "text": cell}) + "\n" for cell in cells)
    return run("apply rule.json - -o out.xlsx", stdin=lines, status=status)


def second_column(path):
    with CalamineWorkbook.from_path(path) as book:
        return [
            row[1] for row in book.get_sheet_by_index(0, load_merged_cells=False).to_python()[1:]
        ]


def test_text_and_numbers_come_back_as_they_were(run):
    cells = ["_x0041_x0042_", "_x0041\x01", "_x005F_", "<r>x</r>", "a\r\nb\0", " &amp; ", "\uffff"]
    cells += ["😀" * 16_383 + "a", "&" * 32_767, 0.1 + 0.2, 5e-324, -1.7976931348623157e308, True]
    through(run, cells)
    assert second_column("out.xlsx") == cells


@pytest.mark.parametrize(
    ("cell", "size"), [("😀" * 20_000, "40,000"), ("a" * 32_768, "32,768")], ids=len
)
def test_a_cell_that_excel_would_cut_is_refused(run, cell, size):
    assert_states(through(run, ["a", cell], status=2).stderr, "row 2|line 2", size, "'text'")
    assert not Path("out.xlsx").exists()


def test_times_keep_their_kind(run):
    cells = [date(2024, 2, 29), datetime(1999, 12, 31, 23, 59, 59), time(10, 30), timedelta(3, 60)]
    book = openpyxl.Workbook()
    for row in [["p", "when"], *([0.1, cell] for cell in cells)]:
        book.active.append(row)
    book.save("in.xlsx")
    run("apply rule.json in.xlsx -o out.xlsx")
    assert second_column("out.xlsx") == cells
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [cell.value for cell in sheet["B"][2:]] == cells[1:]
    assert sheet.freeze_panes == "A2"


@pytest.mark.parametrize("source", ["in.csv", "in.parquet"])
def test_more_rows_than_a_sheet_holds_are_refused(run, source):
    with duckdb.connect() as connection:
        connection.execute(f"COPY (SELECT 0.125::DOUBLE p FROM range(1048576)) TO '{source}'")
    told = run(f"apply rule.json {source} -o out.xlsx", status=2).stderr
    assert_states(told, source, "1,048,575", "1,048,576")
    assert not Path("out.xlsx").exists()
