"""No value is altered on its way through `apply`, and no input is written over."""

import json
import subprocess
import sys
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import abstain
from tests.io.helpers import assert_states

FIT = "--label y --score p --budget 0"
ROWS = {"y": [0, 0, 1], "p": [0.1, 0.5, 0.9]}


@pytest.fixture(autouse=True)
def rule(run):
    abstain.Window(0.3, 0.7)._with(["p"]).save("rule.json")


def save(path, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def column(path, name):
    return pq.read_table(path)[name].to_pylist()


def test_parquet_names_that_differ_in_case_stay_apart(run):
    save("in.parquet", s=[{"a": 1}, {"a": 2}], p=[0.9, 0.1], P=[0.1, 0.9], p_1=[5, 6])
    assert run("apply rule.json in.parquet --score P").stdout.splitlines()[:2] == [
        "s,p,P,p_1,decision",
        '"{""a"":1}",0.9,0.1,5,0',
    ]
    run("apply rule.json in.parquet -o out.parquet")
    assert (column("out.parquet", "P"), column("out.parquet", "decision")) == ([0.1, 0.9], [1, 0])
    save("parts/a.parquet", p=[0.9], P=[0.1])
    save("parts/b.parquet", P=[0.1], p=[0.9])
    assert_states(run("apply rule.json parts", status=2).stderr, "parts", "case")


@pytest.mark.parametrize("first", ["A1,ann,", "A1,,", "A1,7,"])
def test_a_first_row_without_a_score_is_not_taken_for_names(run, first):
    text = f"{first}\nA2,bob,0.1\nA3,cy,0.9\n"
    assert "--no-header" in run("apply rule.json - --score 3", stdin=text, status=2).stderr
    printed = run("apply rule.json - --score 3 --no-header", stdin=text).stdout
    assert printed.splitlines()[1:] == [f"{first},abstain", "A2,bob,0.1,0", "A3,cy,0.9,1"]


def test_one_name_proves_a_header(run):
    printed = run("fit - --label y --score 2 --budget 0 -o -", stdin="y,\n0,0.25\n1,0.75\n").stdout
    assert json.loads(printed)["lower"] == 0.5


@pytest.mark.parametrize("source", ["ev", "ev/*.parquet", "e*", "ev/**", "**/*.parquet"])
@pytest.mark.parametrize("output", ["ev/a.parquet", "ev/out.parquet"])
def test_no_output_becomes_a_part_of_its_input(run, source, output):
    save("ev/a.parquet", **ROWS)
    save("ev/b.parquet", **ROWS)
    for command in (f"fit {source} {FIT}", f"apply rule.json {source}"):
        assert_states(run(f"{command} -o {output}", status=2).stderr, "ev/", "input")
    assert [column(path, "y") for path in Path("ev").iterdir()] == [ROWS["y"]] * 2
    run(f"apply rule.json {source} -o ev/_out.parquet")


def test_an_output_may_lie_beside_what_a_pattern_reads(run):
    save("ev/a.parquet", **ROWS)
    run(f"fit ev/*.parquet {FIT} -o ev/rule.json")
    assert abstain.load("ev/rule.json").lower == 0.7


def test_a_cost_matrix_and_standard_input_are_not_written_over(run):
    pd.DataFrame(ROWS).to_csv("in.csv", index=False)
    Path("costs.csv").write_text(",0,1,abstain\n0,0,1,0.2\n1,1,0,0.2\n")
    line = f"fit in.csv {FIT} --cost-matrix costs.csv -o costs.csv"
    assert_states(run(line, status=2).stderr, "costs.csv", "input")
    with open("in.csv") as stdin:
        command = [sys.executable, "-m", "abstain", "fit", "-", *FIT.split(), "-o", "in.csv"]
        assert b"in.csv" in subprocess.run(command, stdin=stdin, capture_output=True).stderr
    assert pd.read_csv("in.csv").to_dict("list") == ROWS


@pytest.mark.parametrize(("score", "flag"), [("0,1", ""), ("1", "--decimal ,")])
def test_thousands_do_not_become_fractions(run, score, flag):
    run(f"apply rule.json - -o out.parquet {flag}", stdin=f"p;sum\n{score};1.234\n{score};999\n")
    assert column("out.parquet", "sum") == ["1.234", "999"]


def rich_frame():
    return pd.DataFrame(
        {
            "p": ROWS["p"],
            "wait": pd.to_timedelta([1, 2, 3], unit="D"),
            "month": pd.period_range("2020-01", periods=3, freq="M"),
            "at": pd.date_range("2020-01-01", periods=3, tz="Asia/Tokyo"),
            "size": pd.Categorical(["s", "l", "s"], ["s", "m", "l"], ordered=True),
        },
        index=pd.RangeIndex(100, 103, name="case"),
    )


def test_a_frame_comes_back_as_it_was_saved(run):
    rich_frame().to_parquet("in.parquet", row_group_size=2)
    assert run("apply rule.json in.parquet -o in.parquet --abstain-as ask").stderr == ""
    back = pd.read_parquet("in.parquet")
    assert back.pop("decision").tolist() == ["0", "ask", "1"]
    pd.testing.assert_frame_equal(back, rich_frame())
    frame = pl.from_pandas(rich_frame().drop(columns="month"))
    frame.write_parquet("in.parquet")
    run("apply rule.json in.parquet -o out.parquet")
    back = pl.read_parquet("out.parquet")
    assert (back.drop("decision").schema, back["decision"].to_list()) == (
        frame.schema,
        [0, None, 1],
    )


def test_many_categories_keep_their_order(run):
    names = [f"category {at}" for at in range(20_000, 0, -1)]
    kinds = pd.Categorical(names[::-2], names, ordered=True)
    frame = pd.DataFrame({"p": 0.5, "kind": kinds})
    frame.to_parquet("in.parquet", row_group_size=4000)
    run("apply rule.json in.parquet -o out.parquet")
    pd.testing.assert_series_equal(pd.read_parquet("out.parquet").kind, frame.kind)


def test_folders_names_line_up_with_their_rows(run):
    save("ev/day=10/a.parquet", p=[0.9])
    save("ev/day=2/a.parquet", p=[0.1, 0.5])
    save("ev/day=3/a.parquet", p=pa.array([], pa.float64()))
    run("apply rule.json ev -o out.parquet")
    assert pq.read_table("out.parquet").to_pydict() == {
        "p": [0.1, 0.5, 0.9],
        "day": ["2", "2", "10"],
        "decision": [0, None, 1],
    }


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_what_cannot_be_kept_without_pyarrow_is_named(run, monkeypatch, output):
    rich_frame().to_parquet("in.parquet")
    save("ev/a.parquet", p=[0.1], id=[2**60 + 1], d=pa.array([Decimal(1)], pa.decimal256(50, 2)))
    save("ev/b.parquet", p=[0.9], id=[0.5])
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    told = run(f"apply rule.json in.parquet -o {output}", status=2).stderr
    assert_states(told, "reset_index", "'case'", "'month'", "'wait'")
    assert_states(run(f"apply rule.json ev -o {output}", status=2).stderr, "'id'", "'d'")


def test_long_numbers_keep_their_digits(run):
    long = "12345678901234567890.12"
    save("in.parquet", p=[0.1], s=[{"d": Decimal(long)}])
    assert long in run("apply rule.json in.parquet").stdout
    save("ev/a.parquet", p=[0.1], id=[2**53 + 1])
    save("ev/b.parquet", p=[0.9], id=pa.array([2**64 - 1], pa.uint64()))
    run("apply rule.json ev -o out.parquet")
    assert column("out.parquet", "id") == [2**53 + 1, 2**64 - 1]
    line = f'{{"p":0.10000000000000001,"a":{long},"b":1e400,"c":1e-400,"d":1.50e3}}\n'
    run("apply rule.json - -o other.parquet", stdin=line)
    assert [*pq.read_table("other.parquet").to_pylist()[0].values()] == [
        0.1, long, "1e400", "1e-400", 1500, 0
    ]  # fmt: skip


def test_two_columns_agree_when_their_numbers_do(run):
    text = "t,a,c\n2.5,2.50,.9\n1000,1e3,.8\n0.5,.5,.7\n7,007,.6\nx,X,.9\n"
    line = "fit - --kind gate --label 't == a' --score c --budget 0 --json"
    assert_states(run(line, stdin=text, status=2).stderr, "'2.5'", "'2.50'", "4 rows")
    result = run(f"{line} --confirm spelling", stdin=text)
    assert json.loads(result.stdout)["evaluation"]["error"] == 0.2
    save("codes.parquet", t=["1.1", "2"], a=["1.10", "2"], c=[0.1, 0.9])
    label = "exact(t) == exact(a)"
    assert abstain.evaluate(abstain.Gate(0), label, "c", data="codes.parquet").error == 0.5


def test_classes_that_a_file_cannot_tell_apart_are_refused(run):
    text = "y,a,A,b\na,.8,.1,.1\nA,.1,.8,.1\nb,.1,.1,.8\n"
    line = "fit - --kind multiclass --label y --score a --score A --score b --budget 0"
    assert_states(run(line, stdin=text, status=2).stderr, "'a'", "classes")


def test_a_boolean_score_reads_from_parquet_as_from_memory(run):
    save("in.parquet", y=[0, 1, 1], p=[False, True, True])
    assert abstain.fit("y", "p", abstain.Budget(0), data="in.parquet").lower == 0.5
    assert run("apply rule.json in.parquet").stdout.split()[1:3] == ["0,false,0", "1,true,1"]
    assert_states(
        run("apply rule.json -", stdin="p,q\n1,1\nfalse,2\n", status=2).stderr, "'false'", "line 3"
    )


def test_a_program_can_read_why_a_goal_is_out_of_reach(run):
    assert "end the name with .csv" in run("demo -o scores.parquet", status=2).stderr
    run("demo -o scores.csv")
    line = "fit scores.csv --label diagnosis --positive malignant --score risk --json"
    told = json.loads(run(f"{line} --min-npv 99.9% --confidence 99%", status=3).stdout)
    goal = abstain.Target(npv=0.999, confidence=0.99)
    with pytest.raises(abstain.InfeasibleError) as error:
        abstain.fit("diagnosis", "risk", goal, data="scores.csv", pos_label="malignant")
    assert told == {"infeasible": {"message": str(error.value), **vars(error.value)}}


def test_a_far_date_in_sparks_old_form_is_kept(run):
    end = datetime(9999, 12, 31)
    pq.write_table(pa.table({"p": [0.1], "end": [end]}), "in.parquet", flavor="spark")
    run("apply rule.json in.parquet -o out.parquet")
    with duckdb.connect() as connection:
        assert connection.sql("FROM 'out.parquet'").fetchall() == [(0.1, end, 0)]


def test_one_files_index_is_not_given_to_the_rows_of_several(run):
    frame = pd.DataFrame({"p": [0.1, 0.9], "g": pd.array([2, 1], "Int64")})
    frame.set_axis(pd.RangeIndex(100, 102, name="id")).to_parquet("ev", partition_cols=["g"])
    assert_states(run("apply rule.json ev -o out.parquet", status=2).stderr, "'id'")
    run("apply rule.json ev -o out.parquet --confirm lossy_copy")
    assert pd.read_parquet("out.parquet").to_dict("index") == {
        0: {"p": 0.9, "g": "1", "decision": 1},
        1: {"p": 0.1, "g": "2", "decision": 0},
    }


@pytest.mark.parametrize("names", [[0, 1], pd.MultiIndex.from_tuples([("a", "x"), ("a", "y")])])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pandas_opens_the_output_whatever_its_columns_were_called(run, names):
    pd.DataFrame([[0.9, 0.1]], columns=names).to_parquet("in.parquet")
    run("apply rule.json in.parquet -o out.parquet --score", pq.read_schema("in.parquet").names[1])
    assert pd.read_parquet("out.parquet").to_numpy().tolist() == [[0.9, 0.1, 0]]


def test_a_duration_of_polars_and_a_narrow_float_are_named(run):
    pl.DataFrame({"p": [0.1], "wait": [timedelta(1)]}).write_parquet("in.parquet")
    assert_states(run("apply rule.json in.parquet", status=2).stderr, "'wait'")
    save("ev/a.parquet", p=[0.1], n=pa.array([2**24 + 1], pa.int32()), s=[{"a": 1, "b": 0.5}])
    save("ev/b.parquet", p=[0.9], n=pa.array([0.5], pa.float32()), s=[{"a": 1, "b": 0.5}])
    assert_states(run("apply rule.json ev", status=2).stderr, "'n'")


def test_an_arff_string_stays_text(run):
    head = "@relation r\n@attribute id string\n@attribute n string\n@attribute p numeric\n@data\n"
    run("apply rule.json - -o out.parquet", stdin=head + "'12','a\\u00e9b',0.1\n'',?,0.9\n")
    assert (column("out.parquet", "id"), column("out.parquet", "n")) == (["12", ""], ["aéb", None])
