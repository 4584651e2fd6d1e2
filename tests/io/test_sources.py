"""Folders, JSON documents, numpy's files, workbooks and streams: their corners and their limits."""

import gzip
import io
import json
import re
import tracemalloc
import zipfile
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import abstain
from abstain import Costs, File, InputError, Window
from tests.io.helpers import columns_in, copied, read, refused, save
from tests.io.test_shapes import ods

COSTS = Costs(error=4, abstain=1)


def numbers(folder, *cells, **options):
    content = "y\tp\n" + "".join(f"0\t{cell}\n" for cell in cells)
    return read(save(folder, content), **options)[0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$20.00", "$1,200.50", "-$3", "$-4", "($5.25)", "$(6)"], [20, 1200.5, -3, -4, -5.25, -6]),
        (["1.200,50 €", "€3", "(2,5 €)", "4"], [1200.5, 3, -2.5, 4]),
        (["USD 20", "1 200.5 USD", "usd3"], [20, 1200.5, 3]),
        (["Rs.500", "Rs 20"], [500, 20]),
        (["(0.5)", "(12.5%)", "(0.5,)", "[[0.25]]"], [-0.5, -0.125, 0.5, 0.25]),
        (["array([0.5], dtype=float32)", "tensor(nan)", "[None]"], [0.5, None, None]),
        (["<tf.Tensor: shape=(), dtype=float32, numpy=0.25>"], [0.25]),
    ],
)
def test_numbers_as_they_are_printed(tmp_path, cells, expected):
    assert numbers(tmp_path, *cells) == expected


@pytest.mark.parametrize(
    ("cell", "facts"),
    [
        ("$1,200", ["1,200", "--decimal"]),
        ("(-5)", []),
        ("-($5)", []),
        ("$5 EUR", []),
        ("1$50", []),
        ("ABC123", []),
        ("log(0.5)", []),
        ("[1,000]", []),
        ("[0.9 0.1]", [r"p\[0\]", r"p\[1\]"]),
        ("[0.1 ... 0.9]", ["left out"]),
    ],
)
def test_a_cell_that_could_mean_two_things_is_refused(tmp_path, cell, facts):
    with refused("line 2", "'p'", *facts) as caught:
        numbers(tmp_path, cell)
    assert "--missing" not in str(caught.value)


@pytest.mark.parametrize("cell", ["[0,9 0,1]", "[0,9]", "0,5", "[0.1 ... 0.9]"])
def test_a_doubtful_list_has_no_elements(tmp_path, cell):
    with refused("line 3"):
        read(save(tmp_path, f"y;w;p\n0;0,5;[0.9 0.1]\n1;0,5;{cell}\n"), score="p[1]")


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("a'\"\\é ,]"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab:'"), inner, max_size=3),
    max_leaves=8,
)


def quoted(folder, cell):
    cell = cell.replace('"', '""')
    return save(folder.getbasetemp(), f'y,p\n0,"{cell}"\n', "printed.csv")


@settings(max_examples=50)
@given(st.lists(values, max_size=3), st.floats(allow_nan=False))
def test_what_python_prints_is_read_back(tmp_path_factory, before, score):
    path = quoted(tmp_path_factory, repr([*before, {"s": score}]))
    assert read(path, f"p[{len(before)}].s")[0] == [score]


@settings(max_examples=30)
@given(st.lists(st.floats(width=32, allow_nan=False), min_size=1, max_size=30))
def test_what_numpy_prints_is_read_back(tmp_path_factory, floats):
    for show in (str, repr):
        with np.printoptions(floatmode="unique"):
            path = quoted(tmp_path_factory, show(np.array(floats)))
        assert read(path, f"p[{len(floats) - 1}]")[0] == floats[-1:]


@settings(max_examples=60)
@given(st.text("[](){},:'\"=. 01ac\\", max_size=14))
def test_any_text_has_a_first_element_or_is_refused(tmp_path_factory, cell):
    with suppress(InputError):
        [score] = read(quoted(tmp_path_factory, cell), "p[0]")[0]
        assert score is None or any(map(str.isdigit, cell))


@settings(max_examples=60)
@given(values.filter(lambda value: isinstance(value, list | dict)), st.sampled_from([None, 0, 2]))
def test_valid_json_is_never_called_broken(tmp_path_factory, value, indent):
    content = json.dumps(value, indent=indent)
    path = save(tmp_path_factory.getbasetemp(), content, "any.json")
    try:
        outcome = str(read(path, "a", "a"))
    except InputError as error:
        outcome = str(error)
    assert not re.search("JSON.* line", outcome)


def test_one_object_is_a_row_if_no_table_in_it_has_the_column(tmp_path):
    row = {"y": 1, "p": 0.5, "spans": [{"at": 1}, {"at": 2}], "v": [0.25, 0.75], "w": [1, 2]}
    for indent in (None, 2):
        path = save(tmp_path, json.dumps(row, indent=indent))
        assert read(path) == ([0.5], [1])
        assert read(path, score="v[1]") == ([0.75], [1])
        assert read(path, score="at", label="at") == ([1, 2], [1, 2])


def test_a_fault_in_a_document_has_its_place(tmp_path):
    path = save(tmp_path, json.dumps({"a": {"b": [{"y": 0, "p": 1}, {"y": 1, "p": "x"}]}}))
    with refused("row 2", "'a.b'", "'x'"):
        read(path)
    with refused("JSON.* line 3"):
        read(save(tmp_path, '{\n"a": [\n{"y": 0 "p": 1}]}'))
    with refused("'c'", "'a'"):
        read(save(tmp_path, '{"a": [{"y": 0, "p": 1}]}'), sheet="c")


def test_a_header_in_square_brackets_is_not_json(tmp_path):
    assert read(save(tmp_path, "[y],[p]\n0,0.5\n"), "[p]", "[y]") == ([0.5], [0])
    assert read(save(tmp_path, "[0.5],1\n[0.25],0\n"), "1", "2") == ([0.5, 0.25], [1, 0])


@pytest.fixture
def days(tmp_path):
    """Daily files in either order of columns, the later of which have few labels or none."""
    rng, frames = np.random.default_rng(0), []
    for day, labelled in enumerate([1, 1, 0.5, 0, 0.5], 8):
        p = rng.random(300).round(3)
        y = pd.array((rng.random(300) < p).astype(int), "Int64")
        y[rng.random(300) >= labelled] = None
        frames.append(pd.DataFrame({"p": p, "y": y}))
        frames[-1][["p", "y"][:: (-1) ** day]].to_csv(tmp_path / f"day-{day}.csv", index=False)
    return pd.concat(frames, ignore_index=True)


def test_a_folder_of_days_with_labels_still_to_come(tmp_path, days):
    expected = days["p"].tolist(), [None if pd.isna(y) else y for y in days["y"]]
    assert read(tmp_path) == read(tmp_path / "day-*.csv") == expected
    line = int(days["y"].isna().argmax()) - 600 + 2
    with refused(f"line {line}", "day-10.csv", "--drop-unlabelled"):
        abstain.fit("y", "p", COSTS, data=tmp_path)
    with pytest.warns(UserWarning, match=f"{days['y'].isna().sum()} of 1,500"):
        rule = abstain.fit("y", "p", COSTS, data=File(tmp_path, drop_unlabelled=True))
    assert rule == abstain.fit("y", "p", COSTS, data=days.dropna())


@pytest.mark.parametrize(
    ("content", "facts"),
    [
        ("y,p\n0,0.5\n1,high\n", ["line 3", "'high'"]),
        ("y,p\n0,0.5\n1,0,\n0,0.5\n", ["line 3"]),
        ("y,p\n0,0.5\n1\n0,0.5\n", ["line 3"]),
        ("y,q\n0,0.5\n", ["'p'"]),
        ("1,0.5\n0,0.7\n", []),
        ('{"y": 0, "p": 1}\n', []),
        ("y,p\n0,0.5\nTotal,0.5\n", ["line 3", "--footer"]),
    ],
)
def test_a_fault_in_a_folder_names_the_file(tmp_path, content, facts):
    for name, each in zip("abc", ["y,p\n0,0.25\n", content, "y,p\n1,0.75\n"], strict=True):
        save(tmp_path, each, f"{name}.csv")
    with refused("b.csv", *facts):
        read(tmp_path)


def test_folders_names_are_columns_and_a_column_may_come_later(tmp_path):
    for folder, content in [("y=a%20b", "id,p\n1,0.25\n"), ("y=c", "p,note,id\n0.75,x,2\n")]:
        (tmp_path / folder).mkdir()
        save(tmp_path / folder, content)
    assert read(tmp_path) == ([0.25, 0.75], ["a b", "c"])
    assert copied(tmp_path) == [
        ["id", "p", "note", "y"],
        ["1", "0.25", "", "a b"],
        ["2", "0.75", "x", "c"],
    ]


def test_a_key_that_only_a_later_file_has(tmp_path):
    save(tmp_path, '{"y": 0}\n' * 300 + '{"y": 0, "p": 0.25}\n', "a.jsonl")
    save(tmp_path, '{"y": 1}\n', "b.jsonl")
    assert read(tmp_path) == ([None] * 300 + [0.25, None], [0] * 301 + [1])


def test_objects_in_numpys_files_are_never_unpickled(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    np.save(tmp_path / "a.npy", np.array([Touch()]))
    with refused("a.npy", "objects"):
        read(tmp_path / "a.npy")
    np.savez(tmp_path / "a.npz", y=["a"], p=np.float32([0.5]), ids=np.array([Touch()]))
    with pytest.warns(UserWarning, match="'ids'"):
        assert read(tmp_path / "a.npz") == ([0.5], ["a"])
    assert not (tmp_path / "ran").exists()


def stated_array(shape):
    stream = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue()


def zipped(**members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def repeated(folder, attributes, inside=""):
    cell = f'<table:table-cell office:value-type="string" {attributes}><text:p>a{inside}</text:p>'
    ods([["y", "p"], [(cell + "</table:table-cell>",)]], folder / "a.ods")
    return (folder / "a.ods").read_bytes()


@pytest.mark.parametrize(
    ("make", "facts"),
    [
        (lambda _: stated_array((10**12,)), ["limit"]),
        (lambda _: stated_array((10**12, 0)), ["limit"]),
        (lambda _: zipped(**{"p.npy": stated_array((10**6, 10**6))}), ["limit"]),
        (lambda _: stated_array((9,)), ["damaged|incomplete"]),
        (lambda f: repeated(f, 'table:number-columns-repeated="99999999"'), ["50,000,000"]),
        (lambda f: repeated(f, "", '<text:s text:c="9999999999"/>'), ["limit"]),
        (lambda _: b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}", ["nest"]),
        (lambda _: b"y\tp\n0\t" + b"[" * 1_000_000 + b"\n", ["line 2", "'p'"]),
        (lambda _: b"y\tp\n0\t(2000000000,[1],[0.5])\n", ["line 2", "'p'"]),
    ],
)
def test_the_limits_hold_in_bounded_memory(tmp_path, make, facts):
    path = save(tmp_path, make(tmp_path))
    tracemalloc.start()
    try:
        with refused(*facts):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_an_endless_document_is_refused_at_the_limit(tmp_path):
    path = save(tmp_path, gzip.compress(b'{"a": [') + gzip.compress(b"0," * 2**19) * 2000)
    with refused("val.csv", "30,000,000"):
        read(path)


def stata():
    stream = io.BytesIO()
    pd.DataFrame({"p": [0.5]}).to_stata(stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "facts"),
    [
        (gzip.compress(b"X\n\0\0\0\x03\0\x04\x03\x01"), ["write.csv"]),
        (gzip.compress(b"RDX3\nX\n\0\0\0\x03"), ["write.csv"]),
        (stata(), ["Stata", "read_stata"]),
        (b"<stata_dta><header>", ["Stata"]),
        (bytes(12) + b"\xc2\xea\x81\x60" + bytes(99), ["SAS", "read_sas"]),
        (b"HEADER RECORD*******LIBRARY HEADER RECORD", ["SAS"]),
        (b"$FL2@(#) SPSS DATA FILE", ["SPSS", "read_spss"]),
        (zipped(**{"model/data.pkl": b""}), ["PyTorch", "savez"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_another_programs_file_is_named(tmp_path, content, facts):
    with refused(*facts):
        read(save(tmp_path, content))


def test_a_hidden_sheet_is_read_only_by_name_and_units_are_passed(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "shown"
    for name, rows in [("shown", [["-", "%"], [0, 0.25]]), ("old", [[1, 0.75]])]:
        sheet = book[name] if name in book else book.create_sheet(name)
        for row in [["y", "p"], *rows]:
            sheet.append(row)
    book["old"].sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    with refused("--subheader 1"):
        read(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx", subheader=1) == ([0.25], [0])
    assert read(tmp_path / "a.xlsx", sheet="old") == ([0.75], [1])


@pytest.mark.parametrize("kind", ["plain", "array", "given"])
def test_the_zero_that_xlsxwriter_stores_for_a_formula_is_no_score(tmp_path, kind):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["y", "p"])
        sheet.write_column(1, 0, [-7, 7, -1234], book.add_format({"num_format": "000"}))
        if kind == "plain":
            sheet.write_column(1, 1, ["=1/2", 0, "=3/4"])
        elif kind == "array":
            sheet.write_array_formula("B2:B4", "{=A2:A4/9}")
        else:
            for row, value in enumerate([0, 0.5, 0], 1):
                sheet.write_formula(row, 1, f"={value}", None, value)
    if kind == "given":
        assert read(tmp_path / "a.xlsx") == ([0, 0.5, 0], ["-007", "007", "-1234"])
    else:
        with refused("B2", "never calculated"):
            read(tmp_path / "a.xlsx")


def test_a_sparse_row_of_arff_may_end_in_a_comment(tmp_path):
    head = "@relation r\n@attribute p real\n@attribute y string\n@data\n"
    rows = "{0 0.25, 1 'a} % b'} % a note }\n{0 0.75, 1 it's}%\n"
    assert read(save(tmp_path, head + rows)) == ([0.25, 0.75], ["a} % b", "it's"])


@pytest.mark.filterwarnings("ignore:Dropped")
def test_labels_stay_integers_though_pandas_made_room_for_a_missing_one(tmp_path):
    frame = pd.DataFrame({"y": [0, 1, None, 0, 1], "p": [0.1, 0.4, 0.5, 0.6, 0.9]})
    frame.to_parquet(tmp_path / "a")
    kept, file = frame.dropna(), File(tmp_path / "a", drop_unlabelled=True)
    rules = [abstain.fit("y", "p", COSTS, data=data) for data in (kept, file)]
    rules.append(abstain.fit(kept["y"], kept["p"], COSTS))
    assert {repr(rule.labels) for rule in rules} == {"(0, 1)"}
    for data in (frame, frame.astype({"y": "Int64"}), pl.from_pandas(frame)):
        assert repr(columns_in(data)[1]) == "[0, 1, None, 0, 1]"
    assert columns_in(frame.assign(y=[0.5, None, 1, 1, 1]))[1] == [0.5, None, 1, 1, 1]


START = datetime(2024, 9, 30, 9, 30)


@pytest.mark.parametrize(
    "times",
    [
        [START.date() + timedelta(days) for days in (9, 0, 100, 1)],
        [START + timedelta(seconds=seconds) for seconds in (3600, 0, 10**7, 0.5)],
        [START.replace(tzinfo=UTC) + timedelta(hours=hours) for hours in (9, 0, 100, 1)],
    ],
    ids=["dates", "times", "zones"],
)
def test_times_read_as_labels_keep_their_order(tmp_path, times):
    table = pa.table({"t": times, "p": [0.5] * 4})
    pq.write_table(table, tmp_path / "a.parquet")
    table.to_pandas().to_csv(tmp_path / "a.csv", index=False)
    sources = [table, table.to_pandas(), pl.from_arrow(table).lazy(), *tmp_path.iterdir()]
    if isinstance(times[0], date):
        sources.append(duckdb.connect().from_arrow(table))
    for data in sources:
        found = columns_in(data, label="t")[1]
        assert sorted(range(4), key=found.__getitem__) == [1, 3, 0, 2], data


class Stream:
    """A second pass over this finds no rows, and gives no error."""

    def __init__(self, reader):
        self.reader = reader

    def __arrow_c_stream__(self, requested_schema=None):
        return self.reader.__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize("wrap", [lambda reader: reader, Stream])
def test_a_relation_that_can_be_read_only_once_is_never_read_in_part(wrap):
    table = pa.table({"y": [0, 1] * 50, "p": np.linspace(0, 1, 100)})

    def once():
        return duckdb.connect().from_arrow(wrap(table.to_reader(10)))

    rule = Window(0.2, 0.8)
    for ask in (
        lambda data: abstain.fit("y", "p", COSTS, data=data),
        lambda data: rule.decide("p", data=data),
        lambda data: abstain.evaluate(rule, "y == 1", "p", data=data),
    ):
        with refused("once", "to_arrow_table"):
            ask(once())
        ask(once().to_arrow_table())
        ask(duckdb.connect().from_arrow(table))
    assert abstain.evaluate(rule, "y", "p", data=once()).rows == 100
    assert len(rule.assign(once(), "p").fetchall()) == 100


def test_an_old_polars_is_told_what_it_needs(monkeypatch):
    monkeypatch.setattr(pl, "__version__", "1.20.0")
    frame = pl.LazyFrame({"y": [0, 1], "p": [0.25, 0.75]})
    with refused("Polars 1.30", "collect"):
        abstain.fit("y", "p", COSTS, data=frame)
    assert abstain.fit("y", "p", COSTS, data=frame.collect()) == Window(0.5, 0.5)
