"""The corners of each format, where a value could change on its way in or out without a word."""

import json
import zipfile
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import abstain
from tests.io.helpers import assert_states, copied, read, refused, save

ARFF = "@relation r\n@attribute p real\n@attribute y string\n@data\n"


@pytest.fixture
def apply(run):
    """Run `apply` on the score `p`, in an empty folder."""
    abstain.Window(0.3, 0.7)._with(["p"]).save("rule.json")
    return lambda line, **options: run(f"apply rule.json {line}", **options)


def workbook(folder, y_format="General", **sheets):
    """A workbook laid out as Excel does it. A tuple is a formula and its saved value."""
    with xlsxwriter.Workbook(folder / "book.xlsx") as book:
        first = book.add_format({"num_format": y_format})
        dated = book.add_format({"num_format": "yyyy-mm-dd hh:mm"})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    style = dated if isinstance(cell, date) else None if column else first
                    if isinstance(cell, tuple):
                        sheet.write_formula(row, column, cell[0], style, cell[1])
                    else:
                        sheet.write(row, column, cell, style)
    return folder / "book.xlsx"


def edit_sheet(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members | {sheet: change(members[sheet])}).items():
            archive.writestr(name, content)
    return path


def parquet(path, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


def written(path):
    """The columns of an output, by name."""
    if path.endswith("parquet"):
        return pq.read_table(path).to_pydict()
    if path.endswith("xlsx"):
        columns = openpyxl.load_workbook(path).active.iter_cols(values_only=True)
        return {name: cells for name, *cells in columns}
    rows = [json.loads(line) for line in Path(path).read_bytes().splitlines()]
    return {name: [row[name] for row in rows] for name in rows[0]}


def test_a_stated_header_far_down_a_sheet(tmp_path):
    path = workbook(tmp_path, A=[*[["note"]] * 299, ["y", "p"], ["no", 0.5]])
    assert read(path, header=300) == ([0.5], ["no"])


def test_a_heading_makes_a_column_and_a_title_does_not(tmp_path):
    rows = [["Scores"], [], [None, "y", "p", "note"], [None, "no", 0.5], [None, "yes", 0.75]]
    assert copied(workbook(tmp_path, A=rows))[0] == ["y", "p", "note"]


def test_sheets_count_from_one(tmp_path):
    path = workbook(tmp_path, A=[["y", "p"], ["no", 0.25]], B=[["y", "p"], ["yes", 0.75]])
    assert read(path, sheet=1) == ([0.25], ["no"])
    with refused("sheet", "'0'"):
        read(path, sheet="0")


def test_a_sheet_of_one_row_is_a_table_too(tmp_path):
    path = workbook(tmp_path, A=[["y", "p"], ["no", 0.25]], B=[["y", "p"], *[["yes", 0.75]] * 3])
    with refused("'A'", "'B'", "--sheet"):
        read(path)


def test_a_gap_in_a_sheet_of_one_column_is_a_missing_value(tmp_path):
    path = workbook(tmp_path, A=[["p"], [0.25], [], [0.75]])
    assert read(path, label="p")[0] == [0.25, None, 0.75]


def test_a_gap_in_a_wider_sheet_is_left_out_and_counted(tmp_path, apply):
    workbook(tmp_path, A=[["y", "p"], ["no", 0.25], [], [], ["yes", 0.75]])
    summary = json.loads(apply("book.xlsx -o out.parquet --json").stdout)
    assert (summary["rows"], summary["blank_rows"]) == (2, 2)


def test_false_and_huge_numbers_in_a_sheet_stay_as_they_show(tmp_path, apply):
    workbook(tmp_path, A=[["ok", "p", "n"], [False, 0.25, 1e23]])
    assert apply("book.xlsx").stdout.splitlines()[1] == "false,0.25,1e+23,0"


def test_an_error_that_a_formula_gave_is_not_a_blank_on_any_sheet(tmp_path):
    good = [["y", "p"], ["no", 0.25], ["yes", ("=3/4", 0.75)]]
    path = workbook(tmp_path, A=good, B=[*good[:2], ["yes", ("=1/0", "#DIV/0!")]])
    assert read(path, sheet="A") == ([0.25, 0.75], ["no", "yes"])
    with refused("#DIV/0!", "'p'", "row 3"):
        read(path, sheet="B")


def test_a_formula_that_gave_empty_text_was_calculated(tmp_path, recwarn):
    path = workbook(tmp_path, A=[["y", "p"], ["no", 0.25], ["yes", ('=""', "x")]])
    edit_sheet(path, lambda xml: xml.replace(b"<v>x</v>", b"<v></v>"))
    assert read(path)[0] == [0.25, None]
    assert not recwarn


@pytest.mark.parametrize(
    ("code", "cells", "expected"),
    [
        ("00000", [7, "a", 1.5], ["00007", "a", 1.5]),
        ("000", [123, 1234], [123, 1234]),
        ("00.0", [7, 8], [7, 8]),
    ],
)
def test_only_short_whole_numbers_in_a_format_of_zeros_are_padded(
    tmp_path, apply, code, cells, expected
):
    workbook(tmp_path, code, A=[["y", "p"], *([cell, 0.5] for cell in cells)])
    apply("book.xlsx --header 1 -o out.jsonl")
    assert written("out.jsonl")["y"] == expected


@pytest.mark.parametrize("cut", [2, 5], ids=["in the tag", "in the value"])
def test_a_cell_across_two_blocks_of_a_large_sheet(tmp_path, cut):
    def push(xml):
        gap = b" " * (2**20 - xml.index(b"<v>123</v>") - cut)
        return xml.replace(b"<sheetData>", b"<sheetData>" + gap)

    for code, expected in [("000", "123"), ("00000", "00123")]:
        path = workbook(tmp_path, code, A=[["y", "p"], [123, 0.25], ["a", 0.75]])
        assert read(edit_sheet(path, push))[1] == [expected, "a"]


def test_json_values_go_by_their_keys(tmp_path):
    path = save(tmp_path, '{"y": 0, "p": 0.25}\n{"p": 0.75, "y": 1}\n{"p": 0.5}\n')
    assert read(path) == ([0.25, 0.75, 0.5], [0, 1, None])


def test_lines_inside_the_items_of_an_array_are_counted(tmp_path):
    path = save(tmp_path, json.dumps([{"y": 0, "p": 0.5}, {"y": 1, "p": "high"}], indent=1))
    with refused("'high'", "'p'", "line 6"):
        read(path)


def test_json_lines_follow_the_options(tmp_path):
    path = save(tmp_path, '{"y": 0, "p": "1.250"}\n{"y": 1, "p": "2.500"}\n')
    assert read(path, footer=1) == ([1.25], [0])
    assert read(path, decimal=",") == ([1250, 2500], [0, 1])


def test_arff_escapes_and_a_string_that_a_sparse_row_leaves_out(tmp_path):
    path = save(tmp_path, ARFF + "0.25,'a\\tb\\nc\\rd'\n{0 0.75}\n")
    assert read(path) == ([0.25, 0.75], ["a\tb\nc\rd", None])


@pytest.mark.parametrize("row", ["{2 0.5}", "{0 0.75"])
def test_a_sparse_row_that_overruns_or_is_cut_short(tmp_path, row):
    with refused("line 6", "val.csv"):
        read(save(tmp_path, f"{ARFF}0.25,a\n{row}\n"))


def test_a_declared_code_is_missing_in_parquet(tmp_path):
    path = parquet(tmp_path / "a", y=[0, 1], p=[0.5, -999])
    expected = [0.5, None], [0, 1]
    assert read(path, missing=["-999"]) == expected


def test_a_late_fault_in_parquet_is_named_with_its_row(tmp_path):
    path = parquet(tmp_path / "a", y=[0] * 5001, p=["0.5"] * 5000 + ["high"])
    with refused("'high'", "'p'", "row 5,?001"):
        read(path)


def test_null_decimals_and_lists_stay_null(apply):
    parquet("in.parquet", p=[0.1, 0.9], d=[Decimal("1.5"), None], l=[None, [1]])
    apply("in.parquet -o out.jsonl")
    assert [written("out.jsonl")[name] for name in "dl"] == [[1.5, None], [None, [1]]]


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("y=above/all/y=a", "a"),
        ("all/day=b/y=a", "a"),
        ("all/y=a%2Fb%20c", "a/b c"),
        ("all/y=__HIVE_DEFAULT_PARTITION__", None),
    ],
)
def test_the_value_of_a_partition(tmp_path, folder, expected):
    parquet(tmp_path / folder / "a.parquet", p=[0.5])
    assert read(next(tmp_path.rglob("all"))) == ([0.5], [expected])


def test_a_partition_that_the_files_hold_too_is_one_column(tmp_path):
    parquet(tmp_path / "y=1" / "a.parquet", y=[1], p=[0.5])
    assert copied(tmp_path)[0] == ["y", "p"]


def test_a_partition_may_start_with_an_underscore(tmp_path):
    parquet(tmp_path / "_y=a" / "a.parquet", p=[0.5])
    assert read(tmp_path, label="_y") == ([0.5], ["a"])


def test_an_output_is_placed_by_where_it_really_lies(apply):
    parquet("ev/a.parquet", p=[0.5])
    Path("other").mkdir()
    assert_states(apply("ev -o other/../ev/out.parquet", status=2).stderr, "out.parquet", "input")
    Path("ev/_kept").mkdir()
    apply("ev -o ev/_kept/out.parquet")
    assert read("ev", label="p")[0] == [0.5]


def test_long_decimals_inside_a_struct_are_refused(apply):
    wide = pa.struct({"d": pa.decimal256(50, 2)})
    parquet("in.parquet", p=[0.5], s=pa.array([{"d": Decimal(1)}], wide))
    assert_states(apply("in.parquet", status=2).stderr, "round", "'s'")


def test_losing_the_indexes_of_several_frames_is_refused(apply):
    index = {"kind": "range", "name": "case", "start": 5, "stop": 6, "step": 1}
    metadata = {"pandas": json.dumps({"index_columns": [index], "columns": []})}
    Path("ev").mkdir()
    for name in "ab":
        pq.write_table(pa.table({"p": [0.5]}, metadata=metadata), f"ev/{name}.parquet")
    assert_states(apply("ev -o out.parquet", status=2).stderr, "reset_index", "'case'")


@pytest.mark.parametrize("output", ["out.parquet.gz", "out.xlsx.gz"])
def test_only_text_is_gzipped(apply, output):
    assert output in apply(f"- -o {output}", stdin="p\n0.5\n", status=2).stderr


@pytest.mark.parametrize("output", ["out.jsonl", "out.parquet"])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "2.5"], [1, 2.5]),
        (["007", "8"], ["007", "8"]),
        (["1.10", "2.5"], ["1.10", "2.5"]),
        (["9007199254740993", "2.5"], ["9007199254740993", "2.5"]),
    ],
)
def test_text_becomes_numbers_only_if_nothing_is_lost(apply, cells, expected, output):
    apply(f"- -o {output}", stdin="p,n\n" + "".join(f"0.5,{cell}\n" for cell in cells))
    assert written(output)["n"] == expected


def test_the_last_row_has_a_say_in_a_columns_type(apply):
    apply("- -o out.parquet", stdin="id,p,n\n" + "a,0.5,1\n" * 10_000 + "a,0.5,007\n")
    assert written("out.parquet")["n"][-2:] == ["1", "007"]


def test_an_integer_past_64_bits_becomes_text(apply):
    apply("- -o out.parquet", stdin=json.dumps({"p": 0.5, "fits": 2**63 - 1, "over": 2**63}))
    back = written("out.parquet")
    assert (back["fits"], back["over"]) == ([2**63 - 1], [str(2**63)])


def test_times_among_dates_keep_their_hours(tmp_path, apply):
    times = [datetime(2024, 5, 1), datetime(2024, 5, 2, 10, 30)]
    workbook(tmp_path, A=[["p", "at"], *([0.5, each] for each in times)])
    apply("book.xlsx -o out.parquet")
    assert written("out.parquet")["at"] == times


@pytest.mark.parametrize(
    ("output", "names", "expected"),
    [
        ("out.jsonl", "a,a_3,a", ["a", "a_3", "a_3_3"]),
        ("out.jsonl", "a %,b %s,c %%", ["a %", "b %s", "c %%"]),
        ("out.parquet", "a,b,A", ["a", "b", "A_3"]),
    ],
)
def test_every_column_keeps_a_name_of_its_own(apply, output, names, expected):
    apply(f"- -o {output}", stdin=f"{names},p\n5,6,7,0.5\n")
    assert [written(output)[name] for name in expected] == [[5], [6], [7]]


def test_a_carriage_return_is_quoted(apply):
    apply("- -o out.csv", stdin=json.dumps({"p": 0.1, "t": "a\rb"}))
    assert Path("out.csv").read_bytes() == b'p,t,decision\n0.1,"a\rb",0\n'


def test_half_a_surrogate_pair_keeps_its_escape(apply):
    apply("- -o out.jsonl", stdin=json.dumps({"p": 0.1, "t": "a\ud83d"}))
    assert written("out.jsonl")["t"] == ["a\ud83d"]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (10**15 - 1, 10**15 - 1),
        (10**15 + 1, "1000000000000001"),
        (Decimal("1.12345678901234567891"), "1.12345678901234567891"),
        (float("inf"), "inf"),
        (date(1850, 5, 1), "1850-05-01"),
    ],
)
def test_what_a_sheet_cannot_hold_as_a_number_is_text(apply, cell, expected):
    parquet("in.parquet", p=[0.5], n=[cell])
    apply("in.parquet -o out.xlsx")
    assert written("out.xlsx")["n"] == [expected]


def test_text_too_long_for_a_cell_is_refused_and_not_cut(apply):
    longest = "a" * 32_767
    apply("- -o out.xlsx", stdin=f"p,t\n0.5,{longest}\n")
    assert written("out.xlsx")["t"] == [longest]
    assert "32,768" in apply("- -o out.xlsx", stdin=f"p,t\n0.5,{longest}a\n", status=2).stderr


def test_a_decimal_without_a_whole_part_is_valid_json(apply):
    parts = pa.array([Decimal("0.25"), Decimal("-0.50")], pa.decimal128(2, 2))
    nested = pa.StructArray.from_arrays([parts], ["d"])
    pq.write_table(pa.table({"p": [0.1, 0.9], "d": parts, "s": nested}), "in.parquet")
    apply("in.parquet -o out.jsonl")
    rows = [*map(json.loads, Path("out.jsonl").read_text().splitlines())]
    assert [(row["d"], row["s"]["d"]) for row in rows] == [(0.25, 0.25), (-0.5, -0.5)]


def test_a_sheets_exact_name_wins(tmp_path):
    sheets = {"Data": [["y", "p"], ["a", 1]], "Data ": [["y", "p"], ["b", 2]]}
    assert read(workbook(tmp_path, **sheets), sheet="Data") == ([1], ["a"])


@pytest.mark.parametrize("rows", [3, 30_000])
def test_a_score_declared_missing_is_null_at_any_size(apply, rows):
    apply("- -o out.jsonl --missing -999", stdin="a,p\nx,-999\n" + "x,0.5\n" * rows)
    assert json.loads(Path("out.jsonl").read_text().splitlines()[0])["p"] is None


def test_files_that_differ_in_their_folders_names(apply):
    Path("ev/k=1").mkdir(parents=True)
    pq.write_table(pa.table({"p": [0.1]}), "ev/k=1/a.parquet")
    pq.write_table(pa.table({"p": [0.9]}), "ev/z.parquet")
    apply("ev -o out.parquet")
    assert pq.read_table("out.parquet")["k"].to_pylist() == ["1", None]
    pq.write_table(pa.table({"p": [0.9], "k": [2]}), "ev/z.parquet")
    assert "'k'" in apply("ev", status=2).stderr
