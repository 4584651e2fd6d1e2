import csv
import datetime
import gzip
import io
import json
import os
import subprocess
import sys

import duckdb
import numpy as np
import openpyxl
import pytest
from click.testing import CliRunner

import abstain
from abstain._cli.main import cli
from tests.io.helpers import assert_states

NOTES = ["=1+1", 'a, "b"\nc', "<r>x</r>", " é👩 ", "http://example.org"]
IDS = ["007", "010", "1e5", "1.10", "12345678901234567890"]
SCORES = [0.1, 0.19999999999999998, 0.2, None, 0.6]
DECIDED = ["no", "no", None, None, "yes"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    abstain.Window(0.2, 0.6, labels=("no", "yes"))._with(["p"]).save("rule.json")
    with open("new.csv", "w", newline="", encoding="utf-8") as file:
        rows = zip(IDS, NOTES, range(-2, 3), SCORES, strict=True)
        csv.writer(file).writerows([("id", "note", "n", "p"), *rows])
    return tmp_path


def apply(*args, file="new.csv", status=0, input=None):
    result = CliRunner().invoke(cli, ["apply", "rule.json", str(file), *args], input=input)
    assert result.exit_code == status, (result.output, result.exception)
    return result


def table(text, **options):
    return list(csv.reader(io.StringIO(text, newline=""), **options))


def column(text, name="decision"):
    header, *rows = table(text)
    return [row[header.index(name)] for row in rows]


def query(sql):
    with duckdb.connect() as connection:
        return connection.sql(sql).fetchall()


def test_csv_keeps_every_value(folder):
    result = apply("--raw")
    assert [row[:-1] for row in table(result.stdout)] == table(
        (folder / "new.csv").read_bytes().decode()
    )
    assert column(result.stdout) == [each or "abstain" for each in DECIDED]
    assert_states(result.stderr, "without a score", "\\b1")


def test_the_summary(folder):
    assert json.loads(apply("-o", "out.tsv.gz", "--json").stdout) == {
        "rows": 5,
        "answers": [{"label": "no", "rows": 2}, {"label": "yes", "rows": 1}],
        "abstained": 2,
        "missing": 1,
        "blank_rows": 0,
        "neutralised": 1,
        "unseen": 0,
        "overflow": 0,
        "overflow_remark": None,
        "audited": 0,
        "shares": [
            {"label": "no", "batch": 0.4, "planned": None},
            {"label": "yes", "batch": 0.2, "planned": None},
            {"label": None, "batch": 0.4, "planned": None},
        ],
    }
    written = table(gzip.decompress((folder / "out.tsv.gz").read_bytes()).decode(), delimiter="\t")
    assert written[1] == ["007", "'=1+1", "-2", "0.1", "no"]


@pytest.mark.parametrize(
    "text", ["=A1", "+1+A1", "-A1", "@SUM(A1)", " =A1", "\t=A1", "-1-1", "-1\n+A1"]
)
def test_formulas_are_neutralised_in_cells_and_names(text):
    content = f'p,"{text}"\n1,"{text}"\n1,-1e-3\n1,+\n1,-5%\n'
    written = table(apply("--header", "1", file="-", input=content).stdout)
    assert [row[1] for row in written] == [f"'{text}", f"'{text}", "-1e-3", "+", "-5%"]


def read_back(path):
    if path.endswith("parquet"):
        return query(f"FROM '{path}'")
    if path.endswith("jsonl"):
        with open(path, encoding="utf-8") as file:
            return [tuple(json.loads(line).values()) for line in file]
    rows = list(openpyxl.load_workbook(path).active)[1:]
    assert not any(cell.data_type == "f" or cell.hyperlink for row in rows for cell in row)
    return [tuple(None if cell.value == "abstain" else cell.value for cell in row) for row in rows]


@pytest.mark.parametrize("first", ["a.parquet", "a.jsonl", "a.xlsx"])
@pytest.mark.parametrize("second", ["b.parquet", "b.jsonl", "b.xlsx"])
def test_values_survive_any_two_formats(first, second):
    expected = list(zip(IDS, NOTES, range(-2, 3), SCORES, DECIDED, strict=True))
    apply("-o", first)
    assert read_back(first) == expected
    apply("-o", second, "--name", "again", file=first)
    assert [row[:4] + row[5:] for row in read_back(second)] == expected


def test_parquet_keeps_its_types_and_order():
    rich = (
        "SELECT range i, (range%10 / 10)::FLOAT p, 1.50::DECIMAL(9, 2) d, [range] l, {'a': 'x'} s,"
        " '\\xFF'::BLOB b, TIMESTAMPTZ '2024-01-01 10:00:00Z' t FROM range(30000)"
    )
    with duckdb.connect() as connection:
        connection.execute(f"COPY ({rich}) TO 'in.parquet' (ROW_GROUP_SIZE 4096)")
    abstain.Window(0.2, 0.7)._with(["p"]).save("rule.json")
    apply("-o", "out.parquet", file="in.parquet")
    assert query("DESCRIBE 'out.parquet'")[:-1] == query("DESCRIBE 'in.parquet'")
    expected = abstain.load("rule.json").decide(np.float32(np.arange(30000) % 10 / 10)).to_list()
    assert query("SELECT i, decision FROM 'out.parquet'") == list(enumerate(expected))
    assert table(apply(file="in.parquet").stdout)[1][:5] == ["0", "0.0", "1.50", "[0]", '{"a":"x"}']


def test_json_keeps_its_digits_and_late_keys(folder):
    last = '{"p":0.10,"t":{"a":[1.50,null]},"id":123456789012345678901234567890'
    apply("-o", "out.jsonl", file="-", input='{"p":1}\n' * 300 + last + "}\n")
    assert (folder / "out.jsonl").read_text().splitlines()[-1] == last + ',"decision":"no"}'


def test_dates_stay_dates():
    book = openpyxl.Workbook()
    when = datetime.datetime(2024, 5, 1, 10, 30)
    for row in [["p", "when", "ok"], [1, when, True]]:
        book.active.append(row)
    book.save("in.xlsx")
    for output in ("out.xlsx", "out.parquet"):
        apply("-o", output, file="in.xlsx")
        assert read_back(output) == [(1, when, True, "yes")]
    assert_states(apply("-o", "in.xlsx", file="in.xlsx", status=2).stderr, "in.xlsx", "sheets")


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out.parquet", "out.xlsx"])
def test_a_late_fault_leaves_the_output_as_it_was(folder, output):
    (folder / output).write_text("before")
    (folder / "new.csv").write_text("id,p\n" + "a,0.5\n" * 11_000 + "a,high\n")
    assert "line 11002" in apply("-o", output, status=2).stderr
    assert (folder / output).read_text() == "before"
    assert sorted(os.listdir()) == ["new.csv", output, "rule.json"]


@pytest.mark.parametrize("output", ["out.parquet", "out.xlsx", "out.jsonl"])
def test_no_rows(output):
    assert_states(apply("-o", output, file="-", input="id,p\n").stderr, "no rows")
    assert read_back(output) == []


@pytest.mark.parametrize(
    ("args", "facts"),
    [
        (["--name", "Note"], ["'note'", "--name"]),
        (["--abstain-as", " YES"], ["'yes'", "--abstain-as"]),
        (["--score", "pp"], ["'pp'", "'p'"]),
        (["--score", "p", "--score", "n"], ["1 score"]),
        (["-o", "out.pdf"], ["out.pdf", ".parquet"]),
        (["-o", "absent/out.csv"], ["absent/out.csv"]),
        (["-o", "rule.json"], ["rule.json"]),
        (["--json"], ["--json", " -o"]),
    ],
)
def test_refusals(args, facts):
    assert_states(apply(*args, status=2).stderr, *facts)


def test_another_column_is_never_used_unasked():
    assert_states(apply(file="-", input="p_v8\n1\n", status=2).stderr, "'p'", "'p_v8'")
    abstain.Window(0.2, 0.6).save("rule.json")
    assert "abstain apply RULE new.csv --score p" in apply(status=2).stderr


def test_a_label_called_abstain():
    abstain.Window(0.2, 0.6, labels=("Abstain", "vote"))._with(["p"]).save("rule.json")
    assert "--abstain-as" in apply(status=2).stderr
    assert column(apply("--abstain-as", "").stdout) == ["Abstain", "Abstain", "", "", "vote"]


def test_a_file_without_a_header_can_be_read_again():
    once = apply("--score", "2", file="-", input="a,0.1\nb,0.9\n").stdout
    twice = apply("--score", "2", "--name", "b", file="-", input=once).stdout
    assert twice == "1,2,decision,b\na,0.1,no,no\nb,0.9,yes,yes\n"


def test_a_part_of_a_cell_and_a_folder_of_text(folder):
    os.mkdir("days")
    (folder / "days/1.csv").write_text('id,probs\n007,"[0.9, 0.1]"\n')
    (folder / "days/2.csv").write_text('probs,id\n"[0.3, 0.70]",8\n')
    apply("--score", "probs[1]", "-o", "out.parquet", file="days")
    assert read_back("out.parquet") == [("007", "[0.9, 0.1]", "no"), ("8", "[0.3, 0.70]", "yes")]


def test_weka_scores():
    content = "predicted,p\nno,0.9\nyes,0.9\nno,0.5\n"
    result = apply("--predicted", "predicted", file="-", input=content)
    assert column(result.stdout) == ["no", "yes", "abstain"]


def test_a_randomized_rule_of_two_models_decides_as_in_python(folder):
    windows = abstain.Window(0.2, 0.6), abstain.Window(0.5, 0.5)
    rule = abstain.Mixture(windows, (0.5, 0.5), (0, 1))._with(["p", "q"])
    rule.save("rule.json")
    (folder / "new.csv").write_text("q,id,p\n" + "".join(f"0.9,{i},0.4\n" for i in range(99)))
    assert "--row-id" in apply(status=2).stderr
    expected = rule.decide(np.tile([0.4, 0.9], (99, 1)), row_id=range(99)).fill("abstain")
    assert column(apply("--row-id", "id").stdout) == list(map(str, expected))


def test_a_closed_pipe_ends_quietly(folder):
    (folder / "new.csv").write_text("p\n" + "0.5\n" * 100_000)
    words = [sys.executable, "-c", "from abstain._cli.main import main; main()"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*words, "apply", "rule.json", "new.csv"], **pipes) as process:
        assert process.stdout.readline() == b"p,decision\n"
        process.stdout.close()
        assert process.stderr.read() == b""


def fitted(kind, data):
    costs = abstain.Costs(false_negative="2*cost", false_positive=2, abstain=0.5)
    budget, options = abstain.Budget(0.3), {"data": data}
    if kind == "gate":
        return abstain.fit_gate("y", "p", budget, **options)
    if kind == "classes":
        options |= {"classes": [0, 1], "per_class": True}
        return abstain.fit_multiclass(
            "y", ["q", "p"], abstain.Costs(error=1, abstain=0.3), **options
        )
    if kind == "cascade":
        stages = [
            abstain.Stage("y", "p", 0.01),
            abstain.Stage("y", "q", 0.05, lower_is_positive=True),
        ]
        return abstain.fit_cascade(stages, abstain.Costs(error=1, abstain=0.3), **options)
    return abstain.fit("y", "p", costs, method="expected_cost", **options)


@pytest.mark.parametrize("kind", ["gate", "classes", "cascade", "expected cost"])
def test_every_kind_of_rule_decides_as_in_python(folder, kind):
    random = np.random.default_rng(0)
    p, cost = random.random((2, 300))
    rows = np.column_stack([random.random(300) < p, p, 1 - p, 5 * cost])
    np.savetxt("new.csv", rows, delimiter=",", header="y,p,q,cost")
    rule = fitted(kind, "new.csv")
    rule.save("rule.json")
    expected = rule.decide(data="new.csv").to_list()
    assert len(set(expected)) > 1
    for output in ("out.parquet", "out.jsonl"):
        apply("-o", output)
        assert repr([row[-1] for row in read_back(output)]) == repr(expected)
