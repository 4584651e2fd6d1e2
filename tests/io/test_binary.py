import datetime

import duckdb
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import abstain
from tests.io.helpers import LABELS, SCORES, copied, read, refused, save

TABLE = [["y", "p"], *map(list, zip(LABELS, SCORES, strict=True))]


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(folder / "book.csv")
    return folder / "book.csv"


def parquet(path, query):
    path.parent.mkdir(parents=True, exist_ok=True)
    with duckdb.connect() as connection:
        connection.sql(query).write_parquet(str(path))
    return path


def test_a_table_anywhere_on_the_only_sheet_with_numbers(tmp_path):
    rows = [[], [], [None, "Scores"], [], *([None, *row] for row in TABLE[:3]), []]
    rows += [[None, y, str(p)] for y, p in TABLE[3:]]
    path = workbook(tmp_path, notes=[["Read me"]], empty=[], data=rows)
    assert read(path) == (SCORES, LABELS)
    assert copied(path)[0] == ["y", "p"]
    rows[8][2] = "high"
    with refused("row 9", "book.csv", "'data'"):
        read(workbook(tmp_path, notes=[["Read me"]], empty=[], data=rows))


def test_two_tables_need_a_sheet(tmp_path):
    path = workbook(tmp_path, A=TABLE[:3], B=TABLE)
    with refused("'A'", "'B'", "--sheet"):
        read(path)
    assert read(path, sheet="b") == read(path, sheet=2) == read(path, sheet="2") == (SCORES, LABELS)
    with refused("sheet", "'C'"):
        read(path, sheet="C")


@pytest.mark.parametrize(
    ("row", "facts"),
    [
        (["no", "high"], ["'high'", "'p'", "row 7"]),
        (["no", datetime.date(2024, 5, 1)], ["2024-05-01", "row 7"]),
        (["no", "#DIV/0!"], ["#DIV/0!", "'p'", "row 7"]),
        (["Total", 1.846], ["row 7", "--footer"]),
    ],
)
def test_a_fault_in_a_sheet(tmp_path, row, facts):
    with refused(*facts):
        read(workbook(tmp_path, A=[*TABLE, row]))


def test_totals_above_a_note(tmp_path):
    path = workbook(tmp_path, A=[*TABLE, ["Total", 1.846], [], ["Source: us"]])
    with refused("row 7", "--footer 2"):
        read(path)
    assert read(path, footer=2) == (SCORES, LABELS)


def test_zeros_that_a_format_adds_are_kept(tmp_path):
    book = openpyxl.Workbook()
    for row, cells in enumerate([("y", "p"), (7, 0.5), ("a", 1), (1234, "#N/A")], 2):
        book.active.cell(row, 3, cells[0]).number_format = "000"
        book.active.cell(row, 4, cells[1])
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == ([0.5, 1, None], ["007", "a", "1234"])


def test_a_formula_without_its_value_is_refused(tmp_path):
    path = workbook(tmp_path, A=[*TABLE, ["no", "=1/2"]])
    with refused("B7", "never calculated"):
        read(path)
    assert read(path, footer=1) == (SCORES, LABELS)


def test_damaged_files(tmp_path):
    whole = workbook(tmp_path, A=TABLE), parquet(tmp_path / "a", "SELECT 1 y, 2 p")
    for path, kind in zip(whole, ["workbook", "Parquet"], strict=True):
        with refused("val.csv", kind):
            read(save(tmp_path, path.read_bytes()[:-30]))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            "(true, 0.5::FLOAT), (NULL, 'nan'), (false, NULL)",
            ([0.5, None, None], [True, None, False]),
        ),
        ("(1.0::DOUBLE, 1), ('nan', 2)", ([1.0, 2.0], [1.0, None])),
        ("('1', 0.1234567890123456789), ('NA', 0.5)", ([0.1234567890123456789, 0.5], ["1", "NA"])),
        ("(2, '5%'), (3, 'NA')", ([0.05, None], [2, 3])),
    ],
)
def test_parquet_keeps_its_types(tmp_path, query, expected):
    path = parquet(tmp_path / "val.csv", f"FROM (VALUES {query}) t(y, p)")
    assert repr(read(path)) == repr(expected)


def test_many_labels(tmp_path):
    path = parquet(tmp_path / "a", "SELECT nullif(range, 5) y, range p FROM range(300)")
    assert read(path)[1] == [None if at == 5 else at for at in range(300)]


def test_a_folder_is_read_in_order_with_its_partitions_and_widest_types(tmp_path):
    folder = tmp_path / "p=9"
    parquet(folder / "y=0" / "part-2.parquet", "SELECT 1 p")
    parquet(folder / "y=0" / "part-10.parquet", "SELECT 0.25::DOUBLE p")
    parquet(folder / "y=1" / "part-0.parquet", "SELECT 0.5::DOUBLE p")
    (folder / "_SUCCESS").touch()
    assert read(folder) == read(folder / "*" / "*.parquet") == ([1, 0.25, 0.5], [0, 0, 1])
    parquet(folder / "y=1" / "part-1.parquet", "SELECT NULL::DOUBLE p")
    with refused("row 1", "part-1.parquet"):
        abstain.fit("y", "p", abstain.Budget(0), data=folder)
    save(folder, "y,p\n1,2\n")
    with refused("Parquet", "val.csv"):
        read(folder)


def test_folders_above_the_table_are_not_columns(tmp_path):
    parquet(tmp_path / "p=9" / "all" / "y=1" / "a.parquet", "SELECT 0.5::DOUBLE p")
    assert read(tmp_path / "p=9" / "all") == ([0.5], [1])


@pytest.mark.parametrize("name", ["a[1].parquet", "*.parquet", "it's ?.parquet", 'a\\b"{c}.gz'])
def test_a_name_is_not_a_pattern_if_the_file_exists(tmp_path, name):
    parquet(tmp_path / "a1.parquet", "SELECT 0 y, 0 p")
    path = parquet(tmp_path / "b", "SELECT 1 y, 2 p").rename(tmp_path / name)
    assert read(path) == ([2], [1])


@pytest.mark.parametrize("parts", [1, 2])
def test_nan_is_missing_although_parquet_statistics_leave_it_out(tmp_path, parts):
    for part in range(parts):
        table = pa.table({"p": [0.1, float("nan"), 0.9], "y": [1.0, 1.0, float("nan")]})
        pq.write_table(table, tmp_path / f"{part}.parquet")
    assert read(tmp_path) == ([0.1, None, 0.9] * parts, [1, 1, None] * parts)
