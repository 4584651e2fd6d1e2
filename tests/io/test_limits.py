import gzip
import tracemalloc
import zipfile

import openpyxl
import pytest

from tests.io.helpers import CLEAN, read, refused, save


@pytest.mark.parametrize(
    ("start", "unit"),
    [
        ("", "a"),
        (CLEAN, "1,"),
        (CLEAN + '"', "a" * 999 + "\n"),
        (CLEAN + "no,1\n" * 200, '"' + "a" * 99 + '\n",'),
        ('[{"p":"', "a"),
    ],
    ids=["first line", "later line", "open quote", "endless row", "json"],
)
@pytest.mark.filterwarnings("ignore:.*in memory")
def test_an_endless_row_is_refused_in_bounded_memory(tmp_path, start, unit):
    megabyte = gzip.compress((unit * (2**20 // len(unit))).encode())
    path = save(tmp_path, gzip.compress(start.encode()) + megabyte * 2000)
    tracemalloc.start()
    try:
        with refused("val.csv", "4,000,000"):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_a_long_field_within_the_limit_is_read(tmp_path):
    assert read(save(tmp_path, f"t,y,p\n{'a' * 3_000_000},no,0.5\n")) == ([0.5], ["no"])


def test_too_many_columns(tmp_path):
    with refused("50,001", "50,000"):
        read(save(tmp_path, ("1," * 50_000 + "1\n") * 3))


@pytest.mark.parametrize("depth", [101, 100_000])
def test_deep_json(tmp_path, depth):
    with refused("val.csv", "nest"):
        read(save(tmp_path, '{"y":1,"p":1,"t":' + "[" * depth + "]" * depth + "}"))


def test_a_workbook_that_unpacks_too_far(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " ")
        archive.getinfo("xl/workbook.xml").file_size = 10**9 + 1
    with refused("a.xlsx", "1,000,000,001"):
        read(tmp_path / "a.xlsx")


def test_a_stray_cell_in_the_far_corner(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    with refused("a.xlsx", "1,048,576", "16,384"):
        read(tmp_path / "a.xlsx")
