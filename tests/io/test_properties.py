"""The parsers against independent writers, and DuckDB's reading against Python's."""

import csv
import gzip
import io
import json
import warnings
from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abstain import InputError
from abstain._io.files import open_table, text
from abstain._io.files.arff import split_values
from abstain._io.files.cells import number_in
from tests.io.helpers import CLEAN, plain, read, save, through_relation

floats = st.floats(allow_nan=False, allow_infinity=False)
notes = st.text(st.sampled_from("ab1 ,;|\t\"'\n\r\\%#=é中\u2028"), max_size=8)
rows = st.lists(st.tuples(notes, st.sampled_from(["no", "yes"]), floats), min_size=1, max_size=8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@given(st.decimals(-(10**9), 10**9, places=4), st.sampled_from(["", ".", " ", "\xa0", "'"]))
def test_any_notation_gives_the_nearest_float(value, group):
    english = f"{value:,f}"
    assert number_in(english, ".") == float(value)
    assert number_in(english.translate({44: group, 46: ","}), ",") == float(value)
    assert number_in(f"{value * Decimal(100):f}%", ".") == float(value)


@given(st.text("0123456789.eE+-", max_size=7))
def test_plain_numbers_are_those_of_float(spelt):
    expected = None
    with suppress(ValueError):
        expected = float(spelt)
    assert number_in(spelt, ".") == expected


@settings(max_examples=400)
@given(
    rows,
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "Scores of 2024\r\n", "A title\n\n"]),
    st.permutations(range(3)),
)
def test_what_csv_writes_is_read_back(folder, rows, separator, quoting, encoding, title, order):
    stream = io.StringIO()
    table = [[row[at] for at in order] for row in [("t", "y", "p"), *rows]]
    csv.writer(stream, delimiter=separator, quoting=quoting).writerows(table)
    path = save(folder, (title + stream.getvalue()).encode(encoding))
    assert read(path, footer=0) == ([p for *_, p in rows], [y for _, y, _ in rows])
    with open_table(path) as opened:
        assert [cells[order.index(0)] for _, cells in opened.source.records()] == [
            r[0] for r in rows
        ]


@given(rows, st.sampled_from(["lines", None, 2]), st.integers(30, 90))
def test_what_json_writes_is_read_back(folder, rows, indent, block):
    objects = [{"t": {"a": [t]}, "y": y, "p": p} for t, y, p in rows]
    if indent == "lines":
        content = "\r\n".join(json.dumps(each, ensure_ascii=False) for each in objects)
    else:
        content = json.dumps(objects, indent=indent)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "_BLOCK", block)
        assert read(save(folder, content)) == ([p for *_, p in rows], [y for _, y, _ in rows])


@given(st.lists(st.none() | notes, min_size=1))
def test_arff_quoting_is_undone(values):
    escapes = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r"})
    line = " , ".join("?" if value is None else f"'{value.translate(escapes)}'" for value in values)
    assert split_values(line) == values


@given(st.text("a\r\né", max_size=30), st.integers(4, 9), st.sampled_from(["utf-8-sig", "utf-16"]))
def test_lines_do_not_depend_on_where_blocks_end(folder, content, block, encoding):
    path = save(folder, ("a" + content).encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "_BLOCK", block)
        assert list(text.Text(str(path), "", None).lines()) == ("a" + content).splitlines(True)


STARTS = ["", "y,p\n", "y p\n", '{"y":1,"p":', "[{", "@relation r\n@attribute p real\n@data\n"]


@settings(max_examples=600)
@given(st.sampled_from(STARTS), st.text("01.,;\t \"'\n\ryp{}[]:%\\\0é", max_size=30) | st.binary())
def test_any_bytes_are_read_or_refused_cleanly(folder, start, rest):
    content = start.encode() + (rest if isinstance(rest, bytes) else rest.encode())
    with warnings.catch_warnings(action="ignore", category=UserWarning), suppress(InputError):
        with open_table(save(folder, content)) as table:
            name = list(table.samples())[-1]
            columns = table.read([name], [name])
        assert len(columns.numbers[name]) == len(columns.labels[name].codes)


def outcome(path, large):
    with pytest.MonkeyPatch.context() as patch, open_table(path) as table:
        patch.setattr(text, "LARGE", large)
        try:
            columns = plain(table.read(["p"], ["y"]), "p", "y")
        except InputError as error:
            return str(error)
        return columns, table.place(len(columns[0]) - 1)


ODD_NUMBERS = [
    "",
    " ",
    "NA",
    "nan",
    "NAN",
    "+nan",
    "nan(1)",
    "inf",
    "1_0",
    "+-1",
    "0x1",
    " 1 ",
    "5%",
]
ODD_NUMBERS += ['"0,5"', '"1"', "1e400", "1e-400", "1.", "1e", "1,", "1,NA", '1,""']
ODD_LINES = [f"no,{number}" for number in ODD_NUMBERS]
ODD_LINES += ["", " ", ",", " , ", '"",""', "no", ",1", " ,1", "é,", 'a"b,1', '"a""b",1', '"a"b,1']
ODD_LINES += ['"a\nb",1', "no,1\r", "no,1\rno,2", "#no,1", "Total,9", "```"]
ODD_LINES += ["no,1\rno,2\n", '"no,1']


@pytest.mark.parametrize("line", ODD_LINES)
def test_duckdb_reads_an_odd_line_as_python_does(tmp_path, line):
    path = save(tmp_path, "Title\n\n" + CLEAN + "no,1\n" * 200 + line + "\nyes,1\n")
    assert outcome(path, 0) == outcome(path, 10**9)


ODD_OBJECTS = ["{}", "", "[1]", "null", '{"y":1.0,"p":"1"}', '{"y":true,"p":NaN}', '{"Y":1,"P":1}']
ODD_OBJECTS += ['{"y":1,"p":1,"p":2}', '{"y":1,"p":true}', '{"y":1,"p":[1]}', '{"y":1.5,"p":1e400}']
ODD_OBJECTS += ['{"y":1,"p":0.12345678901234567890123}', '{"y":1,"p":1}{"y":1,"p":1}']


@pytest.mark.parametrize("line", ODD_OBJECTS)
def test_duckdb_reads_odd_json_as_python_does(tmp_path, line):
    path = save(tmp_path, '{"y":0,"p":0.5}\n' * 210 + line + '\n{"y":1,"p":2}\n')
    assert outcome(path, 0) == outcome(path, 10**9)


@pytest.mark.parametrize("late", ["0", "1", "2"])
def test_a_label_that_the_first_rows_lack(tmp_path, monkeypatch, late):
    monkeypatch.setattr(text, "LARGE", 0)
    with open_table(save(tmp_path, "y,p\n" + "0,0.5\n" * 300 + f"{late},0.5\n")) as table:
        coded = table.read(["p"], ["y"]).labels["y"]
    assert coded.values == tuple({0, int(late)})
    assert coded.values[coded.codes[-1]] == int(late)


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.sampled_from(["no", " Yes", ""]), floats), min_size=2, max_size=30),
    st.sampled_from([",.", ";,", "\t.", " ."]),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_duckdb_takes_plain_files_and_gets_the_same(folder, rows, marks, end, packed):
    lines = [f'"{y}"{marks[0]}{repr(p).replace(".", marks[1])}' for y, p in [("no", 0.5), *rows]]
    content = end.join([f"y{marks[0]}p", *lines, ""]).encode()
    path = save(folder, gzip.compress(content) if packed else content, "it's [1]*.csv")
    expected = [0.5, *(p for _, p in rows)], ["no", *(y.strip() or None for y, _ in rows)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "LARGE", 0)
        patch.setattr("abstain._io.files.table.FileTable.batches", None)
        assert read(path) == through_relation(path) == expected
