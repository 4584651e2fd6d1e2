"""What independent writers write is read back."""

import csv
import gzip
import io
import json
import re
import warnings
from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abstain import InputError
from tests.io.helpers import copied, read, refused, save

floats = st.floats(allow_nan=False, allow_infinity=False)
notes = st.text(st.sampled_from("ab1 ,;|\t\"'\n\r\\%#=é中\u2028"), max_size=8)
rows = st.lists(st.tuples(notes, st.sampled_from(["no", "yes"]), floats), min_size=1, max_size=8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


def numbers(folder, cells, **options):
    return read(save(folder, "y\tp\n" + "".join(f"0\t{cell}\n" for cell in cells)), **options)[0]


@settings(max_examples=20)
@given(
    st.lists(st.decimals(-(10**9), 10**9, places=4), min_size=1, max_size=20),
    st.sampled_from(["", ".", " ", "\xa0", "'"]),
)
def test_any_notation_gives_the_nearest_float(folder, values, group):
    expected = [*map(float, values)]
    english = [f"{value:,f}" for value in values]
    assert numbers(folder, english) == expected
    assert numbers(folder, [each.translate({44: group, 46: ","}) for each in english]) == expected
    assert numbers(folder, [f"{value * Decimal(100):f}%" for value in values]) == expected


@settings(max_examples=60)
@given(st.text("0123456789.eE+-", min_size=1, max_size=7))
def test_plain_numbers_are_those_of_float(folder, spelt):
    try:
        expected = float(spelt)
    except ValueError:
        with refused("line 3", re.escape(spelt)):
            numbers(folder, ["0.5", spelt, "0.5"], decimal=".")
    else:
        assert numbers(folder, ["0.5", spelt, "0.5"], decimal=".") == [0.5, expected, 0.5]


@settings(max_examples=50)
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
    assert [row[order.index(0)] for row in copied(path, "--footer", "0")[1:]] == [
        t for t, *_ in rows
    ]


@settings(max_examples=50)
@given(rows, st.sampled_from(["lines", None, 2]))
def test_what_json_writes_is_read_back(folder, rows, indent):
    objects = [{"t": {"a": [t]}, "y": y, "p": p} for t, y, p in rows]
    if indent == "lines":
        content = "\r\n".join(json.dumps(each, ensure_ascii=False) for each in objects)
    else:
        content = json.dumps(objects, indent=indent)
    assert read(save(folder, content)) == ([p for *_, p in rows], [y for _, y, _ in rows])


@settings(max_examples=50)
@given(st.lists(st.none() | notes, min_size=1, max_size=8))
def test_arff_quoting_is_undone(folder, values):
    escapes = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r"})
    line = " , ".join("?" if value is None else f"'{value.translate(escapes)}'" for value in values)
    names = "".join(f"@attribute t{at} string\n" for at in range(len(values)))
    path = save(folder, f"@relation r\n{names}@attribute p real\n@data\n{line},0.5\n")
    assert copied(path)[1] == [*(value or "" for value in values), "0.5"]


STARTS = ["", "y,p\n", "y p\n", '{"y":1,"p":', "[{", "@relation r\n@attribute p real\n@data\n"]


@settings(max_examples=200)
@given(st.sampled_from(STARTS), st.text("01.,;\t \"'\n\ryp{}[]:%\\\0é", max_size=30) | st.binary())
def test_any_bytes_are_read_or_refused_cleanly(folder, start, rest):
    content = start.encode() + (rest if isinstance(rest, bytes) else rest.encode())
    with warnings.catch_warnings(action="ignore", category=UserWarning), suppress(InputError):
        scores, labels = read(save(folder, content), *["p" if start else "1"] * 2)
        assert len(scores) == len(labels)


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.sampled_from(["no", " Yes", ""]), floats), min_size=2, max_size=30),
    st.sampled_from([",.", ";,", "\t.", " ."]),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_plain_files_in_any_dialect(folder, rows, marks, end, packed):
    lines = [f'"{y}"{marks[0]}{repr(p).replace(".", marks[1])}' for y, p in [("no", 0.5), *rows]]
    content = end.join([f"y{marks[0]}p", *lines, ""]).encode()
    path = save(folder, gzip.compress(content) if packed else content, "it's [1]*.csv")
    expected = [0.5, *(p for _, p in rows)], ["no", *(y.strip() or None for y, _ in rows)]
    assert read(path) == expected
