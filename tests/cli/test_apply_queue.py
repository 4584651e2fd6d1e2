"""`apply` gives what `decide` does, with a queue too."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import abstain
from abstain._rows.pieces import PIECE
from tests.io.helpers import assert_states

ROWS = 2500
COSTS = abstain.Costs(false_negative="2*cost", false_positive=2, abstain=0.5)
IDS = {
    "integers": lambda n: n - 5,
    "floats": lambda n: n * 1.0,
    "padded": lambda n: f"{n:05}",
    "words": lambda n: f"Tx {n:x}",
    "all whole": lambda n: {7: "1e5", 2400: " 7.00"}.get(n, str(n)),
    "a late word": lambda n: {7: "1e5", 2400: "x"}.get(n, str(n)),
    "a late zero": lambda n: {7: "1e5", 2400: "007"}.get(n, str(n)),
    "a late long one": lambda n: {7: "1e5", 2400: str(2**53 + 1)}.get(n, str(n)),
    "accents": lambda n: {7: "e\u0301", 9: "None", 2400: "\uff21"}.get(n, f"a{n}"),
}


def rows(ids=IDS["integers"]):
    random = np.random.default_rng(0)
    p = random.random(ROWS).round(2)
    frame = pd.DataFrame({"id": [*map(ids, range(ROWS))], "y": random.random(ROWS) < p, "p": p})
    day = random.choice(["Mon", "mon ", "Tue", "Wed"], ROWS)
    return frame.assign(y=frame.y.astype(int), q=1 - p, cost=5 * random.random(ROWS), day=day)


def fitted(kind, data):
    costs = abstain.Costs(error=1, abstain=0.3)
    if kind == "mixture":
        windows = abstain.Window(0.2, 0.6), abstain.Window(0.5, 0.9)
        return abstain.Mixture(windows, (0.5, 0.5), (0, 1))._with(["p", "q"])
    if kind == "gate":
        return abstain.fit_gate("y", "p", abstain.Budget(0.3), data=data)
    if kind == "classes":
        return abstain.fit_multiclass("y", ["q", "p"], costs, classes=[0, 1], data=data)
    if kind == "expected cost":
        return abstain.fit("y", "p", COSTS, method="expected_cost", data=data)
    return abstain.fit("y", "p - q" if kind == "expression" else "p", costs, data=data)


def check(run, rule, path, flags, **queue):
    """The command's columns, summary and warnings against those of `decide`."""
    rule.save("rule.json")
    with warnings.catch_warnings(record=True, action="always") as caught:
        expected = rule.decide(data=path, **queue)
    result = run(f"apply rule.json {path} -o out.parquet --json {flags}")
    written, summary = (
        pd.read_parquet("out.parquet", dtype_backend="pyarrow"),
        json.loads(result.stdout),
    )
    assert written.decision.to_numpy(object, na_value=None).tolist() == expected.to_list()
    for column in written.columns[written.columns.get_loc("decision") + 1 :]:
        assert written[column].tolist() == getattr(expected, column).tolist()
    told = [line.removeprefix("Warning: ") for line in result.stderr.splitlines()]
    own = [line for line in told if not line.startswith("Rows without a score")]
    assert sorted(own) == sorted(str(each.message) for each in caught)
    assert summary["overflow"] == expected.overflow.sum()
    assert summary["missing"] == expected.missing
    assert summary["audited"] == (expected.label_weight[~expected.abstained] > 0).sum()
    return written, summary, own


@pytest.mark.parametrize(
    "kind", ["window", "expression", "mixture", "gate", "classes", "expected cost"]
)
def test_every_kind_of_rule(run, kind):
    frame = rows()
    rule = fitted(kind, frame)
    frame.loc[::100, "p"], frame.loc[5::300, "cost"] = np.nan, -1
    frame.to_csv("new.csv", index=False)
    flags = "--capacity 30 --per day --audit 10% --row-id id"
    queue = {"capacity": 30, "per": "day", "audit": 0.1, "row_id": "id"}
    written, summary, _ = check(run, rule, "new.csv", flags, **queue)
    assert list(written.columns[-4:]) == ["decision", "priority", "overflow", "label_weight"]
    assert summary["overflow"] > 250
    assert summary["audited"] > 150


@pytest.mark.parametrize(
    ("ids", "path"),
    [(ids, "new.csv") for ids in IDS]
    + [(ids, "new.parquet") for ids in ("integers", "floats", "all whole", "accents")],
)
def test_lots_of_any_ids(run, ids, path):
    frame = rows(IDS[ids])[["id", "p"]]
    frame.to_csv(path, index=False) if "csv" in path else frame.to_parquet(path)
    rule = abstain.Window(0.2, 0.6)._with(["p"])
    check(run, rule, path, "--audit 50% --row-id id", audit=0.5, row_id="id")


@pytest.mark.parametrize("path", ["new.csv", "new.parquet"])
def test_rows_that_take_several_pieces(run, path):
    """A day's queue spans the pieces, and the last id changes how an early one is read."""
    size = 60_000
    assert size > 2 * PIECE / 10  # a score, a day and an id
    random = np.random.default_rng(0)
    ids = ["1e5", *map(str, range(size - 2)), "x"]
    days = [*random.choice(["Mon", "Tue"], size - 100), *["mon ", "Wed"] * 50]
    frame = pd.DataFrame({"id": ids, "p": random.random(size).round(3), "day": days})
    frame.to_csv(path, index=False) if "csv" in path else frame.to_parquet(path)
    rule = abstain.Window(0.2, 0.6)._with(["p"])
    flags = "--capacity 30 --per day --audit 50% --row-id id"
    written = check(run, rule, path, flags, capacity=30, per="day", audit=0.5, row_id="id")[0]
    assert (written.id.tolist(), written.p.tolist()) == (ids, frame.p.tolist())
    assert (written.decision.isna() & (written.day == "Tue")).sum() == 30

    frame.loc[size - 2, "id"] = "0"
    frame.to_csv("twice.csv", index=False)
    told = run(f"apply rule.json twice.csv {flags}", status=2).stderr
    assert_states(told, "line 3", f"line {size}")


def test_warnings_come_once_and_count_every_row(run):
    frame = rows()
    rule = fitted("expected cost", frame)
    frame.loc[::100, "cost"] = np.nan
    frame.to_parquet("new.parquet")
    told = check(run, rule, "new.parquet", "--capacity 3", capacity=3)[2]
    assert len(told) == 2
    assert "over its capacity of 3 by 22 rows" in " ".join(told)


def test_a_share_for_each_answer(run):
    rows().to_csv("new.csv", index=False)
    rule = abstain.Window(0.2, 0.6, labels=("ok", "a=b"))._with(["p"])
    for flags in ("--audit OK=0.2% --audit a=b=0.5", "--audit ok=0.002 --audit 50%"):
        check(
            run,
            rule,
            "new.csv",
            f"{flags} --row-id id",
            audit={"ok": 0.002, "a=b": 0.5},
            row_id="id",
        )


def test_the_predicted_class(run):
    rows().to_csv("new.csv", index=False)
    rule = abstain.Window(0.2, 0.6)._with(["p"])
    rule.save("rule.json")
    run("apply rule.json new.csv --predicted y -o out.csv --abstain-as -1")
    expected = rule.decide(data=abstain.File("new.csv", predicted="y")).fill(-1)
    assert pd.read_csv("out.csv").decision.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("odd", "flags", "facts"),
    [
        ({2400: "3.0"}, "", ["line 5", "line 2402"]),
        ({3: "Ab", 2400: "aB "}, "", ["line 5", "line 2402"]),
        ({3: "ab", 2400: "\uff41b"}, "", ["line 5", "line 2402"]),
        ({2400: "2399"}, "", ["line 2401", "line 2402"]),
        ({2400: ""}, "", ["'id'", "missing", "line 2402"]),
        ({2400: "NA"}, "", ["'id'", "missing", "line 2402"]),
        ({2400: "-9"}, "--missing -9", ["'id'", "missing", "line 2402"]),
    ],
)
def test_bad_ids_are_refused_with_their_lines(run, odd, flags, facts):
    rows(lambda n: odd.get(n, str(n)))[["id", "p"]].to_csv("new.csv", index=False)
    abstain.Window(0.2, 0.6)._with(["p"]).save("rule.json")
    line = f"apply rule.json new.csv --audit 1% --row-id id -o log/a.csv {flags}"
    assert_states(run(line, status=2).stderr, "new.csv", *facts)
    assert not Path("log").exists()


@pytest.mark.parametrize(
    ("flags", "facts"),
    [
        ("--capacity -1", ["capacity", "-1"]),
        ("--capacity 2.5", ["capacity", "2.5"]),
        ("--per day", ["capacity"]),
        ("--capacity 3 --per dy", ["'dy'", "'day'"]),
        ("--audit 1%", ["--row-id"]),
        ("--audit 5 --row-id id", ["5%", "0.05"]),
        ("--audit 0=1% --row-id id", ["audit", "for 1"]),
        ("--audit 2=1% --row-id id", ["'2'"]),
        ("--audit 1% --audit 2% --row-id id", ["--audit", "two"]),
        ("--capacity 3", ["'Priority'"]),
    ],
)
def test_refusals(run, flags, facts):
    abstain.Window(0.2, 0.6)._with(["p"]).save("rule.json")
    text = "id,day,p" + (",Priority\n1,1,1,1" if "'Priority'" in facts else "\n1,1,1")
    assert_states(run(f"apply rule.json - {flags}", stdin=text, status=2).stderr, *facts)


def test_a_first_day(run):
    rule = abstain.Window(0.2, 0.6, labels=("ok", "bad"))._with(["p"], shares=(0.8, 0.1, 0.1))
    rule.save("rule.json")
    Path("today.csv").write_text("id,p\na,0.1\nb,0.25\nc,0.4\nd,\ne,0.9\n")
    line = "apply rule.json today.csv --capacity 2 --audit 100% --row-id id -o log/today.csv"
    assert run(f"{line} --name triage").stdout.splitlines()[1:] == [
        "              Rows  Share  Before overflow  Planned",
        "  answer ok      2    40%              20%      80%",
        "  answer bad     1    20%              20%      10%",
        "  abstain        2    40%              60%      10%",
        "The queue had no room for 1 row, which got the rule's guess. "
        "No certificate covers such rows.",
        "The audit drew 3 answered rows. With the abstentions, that makes 5 rows to label.",
    ]  # fmt: skip
    header, *lines = Path("log/today.csv").read_text().splitlines()
    assert header == "id,p,triage,triage_priority,triage_overflow,triage_label_weight"
    assert lines[3] == "d,,abstain,inf,false,1.0"
    summary = json.loads(run(f"{line} --json").stdout)
    assert summary["shares"][2] == {"label": None, "batch": 0.6, "planned": 0.1}
    assert "No certificate" in summary["overflow_remark"]


@pytest.mark.parametrize("kind", ["window", "mixture", "expected cost"])
@pytest.mark.parametrize("body", ["", "1,0,1,1\n"])
def test_a_day_with_nothing_to_review(run, kind, body):
    rule = fitted(kind, rows())
    Path("new.csv").write_text("id,p,q,cost\n" + body)
    rule.save("rule.json")
    result = run("apply rule.json new.csv --capacity 1 --audit 1% --row-id id -o out.parquet")
    assert "No row overflowed" in result.stdout
    assert len(pd.read_parquet("out.parquet")) == len(body.splitlines())
