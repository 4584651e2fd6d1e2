"""What `apply` wrote reads back as it went in."""

import csv
import gzip
import json
from datetime import date, datetime
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import abstain

NAME = "Иванов"
TEXTS = ["+1 (US)", "-aB3x", "'tis", "'=1", "''+ve", "'", "'-5", "-5", "=1+1"]


@pytest.fixture(autouse=True)
def rule(run):
    abstain.Window(0.3, 0.7, labels=("-ve", "+ve"))._with(["p"]).save("rule.json")


def objects(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def test_guarded_text_comes_back_however_often_it_is_written(run):
    pq.write_table(pa.table({"=text": TEXTS, "p": [0.9] * len(TEXTS)}), "in.parquet")
    summary = json.loads(run("apply rule.json in.parquet -o a.csv --json").stdout)
    assert summary["neutralised"] == 1 + 5 + len(TEXTS)
    run("apply rule.json a.csv -o b.tsv --name b")
    run("apply rule.json b.tsv -o c.jsonl --name c")
    assert objects("c.jsonl") == [
        {"=text": text, "p": 0.9, "decision": "+ve", "b": "+ve", "c": "+ve"} for text in TEXTS
    ]


@pytest.mark.parametrize("output", ["out.csv", "out.tsv.gz", "-"])
def test_a_guessed_encoding_is_kept(run, output):
    Path("in.csv").write_bytes(f"name,p\n{NAME},0.1\n".encode("cp1251"))
    printed = run(f"apply rule.json in.csv -o {output} --raw").stdout_bytes
    written = printed if output == "-" else Path(output).read_bytes()
    written = gzip.decompress(written).replace(b"\t", b",") if "gz" in output else written
    assert written.decode("cp1251") == f"name,p,decision\n{NAME},0.1,-ve\n"


def test_a_label_that_the_guessed_encoding_lacks_is_refused(run):
    Path("in.csv").write_bytes(f"name,p\n{NAME},0.5\n".encode("cp1251"))
    line = "apply rule.json in.csv --abstain-as 🤷"
    assert "--encoding" in run(line, status=2).stderr
    assert run(f"{line} --encoding cp1251").stdout_bytes.decode().endswith(f"{NAME},0.5,🤷\n")


@pytest.mark.parametrize("flags", ["", "--capacity 1"])
def test_an_address_is_no_output(run, flags):
    line = f"apply rule.json - -o s3://bucket/x.csv {flags}"
    assert "only local files" in run(line, stdin="p\n0.5\n", status=2).stderr
    assert not Path("s3:").exists()


def test_columns_are_wide_enough_for_their_dates(run):
    day, moment = date(2024, 5, 1), datetime(2024, 5, 1, 10, 30)
    columns = {"p": [0.1], "d": [day], "t": [moment], "long": ["x" * 500]}
    pq.write_table(pa.table(columns), "in.parquet")
    run("apply rule.json in.parquet -o out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert (sheet["B2"].value.date(), sheet["C2"].value) == (day, moment)
    widths = [sheet.column_dimensions[letter].width for letter in "BCD"]
    assert (widths[0] > len(str(day)), widths[1] > len(str(moment)), widths[2]) == (True, True, 50)


def test_json_is_strict_inside_a_list_too(run):
    nested = [{"x": [float("nan"), float("-inf")], "s": 'NaN "Infinity"'}]
    pq.write_table(pa.table({"p": [float("inf")], "nested": nested}), "in.parquet")
    run("apply rule.json in.parquet -o out.jsonl")
    assert objects("out.jsonl") == [
        {"p": "inf", "nested": {"x": [None, "-inf"], "s": 'NaN "Infinity"'}, "decision": "+ve"}
    ]


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out.parquet"])
def test_a_table_too_wide_for_one_query(run, output):
    names = ["p", *(f"x{at}" for at in range(2001))]
    cells = [[p, 'a,"\n', *map(str, range(1999)), f'"\n{p}'] for p in ("0.1", "0.9")]
    with open("in.csv", "w", newline="") as file:
        csv.writer(file).writerows([names, *cells])
    run(f"apply rule.json in.csv -o {output} --raw")
    if output == "out.csv":
        with open(output, newline="") as file:
            rows = [*csv.DictReader(file)]
    else:
        rows = objects(output) if "json" in output else pq.read_table(output).to_pylist()
    assert [*rows[0]] == [*names, "decision"]
    assert [[*map(str, row.values())] for row in rows] == [[*cells[0], "-ve"], [*cells[1], "+ve"]]


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out.xlsx"])
def test_a_narrow_float_gains_no_digits(run, output):
    pq.write_table(pa.table({"p": pa.array([0.1], pa.float32())}), "in.parquet")
    run(f"apply rule.json in.parquet -o {output}")
    assert run(f"apply rule.json {output} --name again").stdout.split()[1] == "0.1,'-ve,'-ve"


def test_every_narrow_float_comes_back_through_text(run):
    drawn = np.random.default_rng(0).integers(0, 0xFF << 23, 20_000, np.int32).view(np.float32)
    numbers = np.concatenate([drawn, 2.0 ** np.arange(-149, 128)], dtype=np.float32)
    pq.write_table(pa.table({"p": numbers}), "in.parquet")
    run("apply rule.json in.parquet -o out.csv")
    written = np.loadtxt("out.csv", np.float32, delimiter=",", skiprows=1, usecols=0)
    assert written.tolist() == numbers.tolist()


def test_a_log_has_the_labels_segments_and_ids_that_went_in(run):
    ids = ["-aB3x", *(f"-id{at}" for at in range(199))]
    truth = ["-ve", "+ve"] * 100
    columns = {"id": ids, "y": truth, "p": [0.1, 0.9, 0.6, 0.7] * 50}
    columns["code"] = ["+1 (US)"] * 100 + ["+44 (UK)"] * 100
    pq.write_table(pa.table(columns), "in.parquet")
    fit = "--label y --positive +ve --score p --by code --error-cost 1 --abstain-cost 0.2"
    run(f"fit in.parquet {fit} -o first.json")
    audit = "--audit 50% --row-id id"
    run(f"apply first.json in.parquet {audit} -o log.csv")
    assert "'-aB3x,'-ve,0.1,'+1 (US),'-ve" in Path("log.csv").read_text()

    summary = run(f"apply first.json log.csv {audit} --name again -o again.jsonl --json").stdout
    rows = objects("again.jsonl")
    assert json.loads(summary)["unseen"] == 0
    assert {name: [row[name] for row in rows] for name in columns} == columns
    assert [row["again"] for row in rows] == [row["decision"] for row in rows]
    assert [row["again_label_weight"] for row in rows] == [row["label_weight"] for row in rows]
    assert json.loads(run("evaluate first.json log.csv --json").stdout)["error"] == 0


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl"])
def test_an_apostrophe_in_arff_is_part_of_its_text(run, output):
    head = "@relation r\n@attribute note string\n@attribute p numeric\n@data\n"
    run(f"apply rule.json - -o {output}", stdin=head + '"\'=1",0.1\n')
    run(f"apply rule.json {output} --name again -o again.jsonl")
    assert objects("again.jsonl")[0]["note"] == "'=1"


def test_a_wide_table_is_guarded_too(run):
    names = ",".join(f"x{at}" for at in range(2001))
    Path("in.csv").write_text(f"p,{names}\n0.5,=1{',-2' * 2000}\n0.5{',' * 2001}@a\n")
    first, second = run("apply rule.json in.csv").stdout.splitlines()[1:]
    assert (first, second) == (f"0.5,'=1{',-2' * 2000},abstain", f"0.5{',' * 2001}'@a,abstain")
