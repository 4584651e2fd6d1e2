"""What happens to files in an office: titles, subtotals, copies, and days saved another way."""

import json
import sys
from datetime import timedelta

import openpyxl
import pytest

import abstain
from abstain._cli import main
from tests.io.helpers import CLEAN, LABELS, SCORES, copied, read, refused, save

BODY = CLEAN.partition("\n")[2]


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("above", ["Model,Results\n", "y,forest\n", "Rows,5\nSeed,7\n"])
def test_the_header_is_the_first_line_with_the_named_columns(tmp_path, above):
    assert read(save(tmp_path, above + CLEAN)) == (SCORES, LABELS)
    save(tmp_path, above + CLEAN, "more.csv")
    assert read(tmp_path) == (SCORES * 2, LABELS * 2)
    rows = [line.split(",") for line in (above + CLEAN).splitlines()]
    assert read(workbook(tmp_path / "a.xlsx", rows)) == (SCORES, LABELS)


def test_a_value_is_never_taken_for_a_header(tmp_path):
    with refused("Unknown column 'yes'"):
        read(save(tmp_path, CLEAN), label="yes")


@pytest.mark.parametrize("before", [1, 900])
@pytest.mark.parametrize("row", ["Subtotal,1.846", "Total,9", "Zwischensumme,", "East Total,"])
def test_a_subtotal_is_refused_with_its_line(tmp_path, row, before):
    content = "y,p\n" + BODY * before + f"{row}\n" + BODY
    line, word = 5 * before + 2, row.partition(",")[0]
    with refused(f"line {line}", word):
        read(save(tmp_path, content))
    rows = [each.split(",") for each in content.splitlines()]
    with refused(f"row {line}", word):
        read(workbook(tmp_path / "a.xlsx", rows))
    assert word in read(save(tmp_path, content), footer=0)[1]


def test_subtotals_that_recur_are_no_category(tmp_path):
    with refused("line 7", "Subtotal"):
        read(save(tmp_path, "y,p\n" + (BODY + "Subtotal,1.846\n") * 3 + BODY))


def test_total_may_be_a_value_like_any_other(tmp_path):
    rows = "date,1,0.9\nsubtotal,0,0.5\ntotal,1,0.75\n"
    assert read(save(tmp_path, "field,y,p\n" + rows * 3))[0] == [0.9, 0.5, 0.75] * 3


@pytest.mark.parametrize(
    "name", ["d1.csv.bak", "d1.csv~", "d1 - Copy.csv", "d1 copy 2.csv", "d1 (1).csv", "desktop.ini"]
)
def test_a_copy_is_not_counted_twice(tmp_path, name):
    save(tmp_path, CLEAN, "d1.csv")
    save(tmp_path, "y,p\nno,1\n", "d2.csv")
    save(tmp_path, "[.ShellClassInfo]\n" if name == "desktop.ini" else CLEAN, name)
    assert read(tmp_path)[0] == [*SCORES, 1]


@pytest.mark.parametrize("name", ["d1 - Copy.csv", "d1.xlsx"])
def test_two_versions_of_a_day_are_refused(tmp_path, name):
    save(tmp_path, CLEAN, "d1.csv")
    save(tmp_path, CLEAN + "no,1\n", name)
    with refused(name, "d1.csv", "twice"):
        read(tmp_path)


@pytest.mark.parametrize("day", [1, 2, 3])
@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_one_day_saved_another_way(tmp_path, day, form):
    for other in {1, 2, 3} - {day}:
        save(tmp_path, CLEAN, f"d{other}.csv")
    if form == "csv":
        save(tmp_path, CLEAN.replace(",", ";").replace(".", ","), f"d{day}.csv")
    else:
        workbook(tmp_path / f"d{day}.xlsx", [["p", "y"], *zip(SCORES, LABELS, strict=True)])
    assert read(tmp_path) == (SCORES * 3, LABELS * 3)
    header, *rows = copied(tmp_path)
    assert [float(row[header.index("p")]) for row in rows] == SCORES * 3


@pytest.mark.parametrize("marks", [".,.", ",.,"])
def test_days_that_differ_only_in_their_decimal_mark(tmp_path, marks):
    for day, mark in enumerate(marks):
        save(tmp_path, CLEAN.replace(",", ";").replace(".", mark), f"d{day}.csv")
    assert read(tmp_path) == (SCORES * 3, LABELS * 3)


def test_a_typed_number_has_no_decimal_mark_to_doubt(tmp_path):
    rows = [["y", "p"], ["no", 1.234], ["yes", "0,5"]]
    records = "".join(json.dumps({"y": y, "p": p}) + "\n" for y, p in rows[1:])
    for path in (workbook(tmp_path / "a.xlsx", rows), save(tmp_path, records)):
        assert read(path)[0] == read(path, decimal=",")[0] == [1.234, 0.5]


@pytest.mark.parametrize("name", ["NA", "None", "1e3"])
@pytest.mark.parametrize("others", ["", "EU,0.4\n", "EU,0.4\nAPAC,0.4\n", "7,0.4\n"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_segment_reads_the_same_beside_any_other(run, tmp_path, name, others):
    rule = abstain.Segments({name: abstain.Window(0.1, 0.2)}, abstain.Window(0.8, 0.9))
    rule.save("rule.json")
    path = save(tmp_path, f"region,p\n{name},0.4\n{others}")
    assert rule.decide("p", by="region", data=path).to_list()[0] == 1
    printed = run("apply rule.json --score p --by region", path).stdout
    assert printed.splitlines()[1] == f"{name},0.4,1"


def test_what_apply_guarded_reads_back_as_it_went_in(run, tmp_path):
    abstain.Window(0.3, 0.7).save("rule.json")
    labels = ["+ve", "-aB3x", "'tis", "=a"]
    save(tmp_path, "-y,p\n" + "".join(f"{label},0.5\n" for label in labels))
    run("apply rule.json --score p -o out.csv", tmp_path / "val.csv")
    assert read("out.csv", label="-y")[1] == labels


def test_patterns_are_left_for_the_reader_on_windows(monkeypatch):
    given = {}
    monkeypatch.setattr(main.cli, "main", lambda **options: given.update(options))
    for module, name in [(main.signal, "signal"), (main.gc, "freeze"), (main.gc, "set_threshold")]:
        monkeypatch.setattr(module, name, lambda *_: None)
    monkeypatch.setattr(sys, "stdout", None)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    main.main()
    assert given["windows_expand_args"] is False


@pytest.mark.parametrize("late", ["", "maybe", "YES "])
def test_a_label_that_first_appears_late_in_a_large_file(tmp_path, late):
    labels = read(save(tmp_path, "y,p\n" + BODY * 12_000 + f"{late},0.5\n"))[1]
    assert labels[:-1] == LABELS * 12_000
    assert labels[-1] == (late.strip().lower() or None)


def test_a_duration_in_a_workbook_is_kept(tmp_path):
    rows = [["p", "wait"], [0.1, timedelta(seconds=90)], [0.9, timedelta(hours=30)]]
    _, *written = copied(workbook(tmp_path / "a.xlsx", rows))
    assert [row[1] for row in written] == ["0:01:30", "1 day, 6:00:00"]
