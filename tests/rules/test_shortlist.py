"""A short list as a rule: deciding, evaluating, the queue, the monitor and the command."""

import csv
import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.stats import binomtest

import abstain
from abstain import Costs, InputError, Shortlist, Target
from tests.rules import examples

RULE = Shortlist(labels=[*"abc"], error_cost=1, extra_cost=0.15, abstain_cost=0.2)
SCORES = [[0.9, 0.1, 0], [0.3, 0.7, 0], [0.3, 0.3, 0.4], [None, 0.5, 0.5], [0.1, 0.4, 0.5]]
TRUTH = [*"acbab"]
LISTS = [["a"], ["b", "a"], None, None, None]
COLUMNS = dict(zip("abc", map(list, zip(*SCORES, strict=True)), strict=True))


def test_lists_mask_and_abstentions():
    lists = RULE.decide(SCORES)
    assert (lists.to_list(), lists.missing) == (LISTS, 1)
    assert lists.mask.astype(int).tolist() == [[1, 0, 0], [1, 1, 0], *[[0, 0, 0]] * 3]
    assert lists.guess.to_list()[2:] == [["c", "a", "b"], None, ["c", "b"]]
    assert repr(lists) == "<Lists on 5 rows; mean length: 1.5, abstained: 3>"
    assert RULE.decide(np.empty((0, 3))).mask.shape == (0, 3)
    assert RULE.decide([[3.0, 0, 0]]).abstained.all()


def test_a_threshold_for_each_class_may_skip_a_likelier_one():
    rule = Shortlist([0.5, 0.5, 0.1], labels=[*"abc"])
    scores = [[0.3, 0.6, 0.1], [np.inf, -np.inf, 0], [0, 0, 0]]
    assert rule.decide(scores).to_list() == [["b", "c"], ["a"], ["a"]]


def test_a_full_queue_gives_the_least_doubtful_rows_their_list():
    lists = RULE.decide(SCORES, capacity=2)
    assert lists.to_list() == [*LISTS[:4], ["c", "b"]]
    assert lists.overflow.tolist() == [False] * 4 + [True]
    assert abstain.evaluate(RULE, TRUTH, SCORES, capacity=2).mean_length == pytest.approx(5 / 3)
    with pytest.raises(InputError, match="one share for lists"):
        RULE.decide(SCORES, audit={"a": 0.1, "b": 0.2, "c": 0.2}, row_id=range(5))


def test_evaluation_by_hand():
    result = abstain.evaluate(RULE, TRUTH, SCORES, costs=Costs(error=1, abstain=0.2))
    assert result.cost == pytest.approx((0 + 1.15 + 3 * 0.2) / 5)
    assert (result.abstention, result.overall_error, result.mean_length) == (0.6, 0.2, 1.5)
    assert result.class_coverage == {"a": 1, "b": 1, "c": 0}
    assert result.counts.tolist() == [[1, 0, 0, 3], [0, 1, 0, 0]]
    assert "The worst class's coverage is 0% (truly c)." in " ".join(str(result).split())
    assert json.loads(json.dumps(result.to_dict()))["class_coverage"] == [1, 1, 0]


@pytest.mark.parametrize("name", ["shortlist", "shortlist_certified"])
def test_evaluation_agrees_with_the_lists(name):
    rule, data = examples.listing()[name], examples.rows(seed=3)
    lists, y, weight = rule.decide(data=data), data["class"], data["amount"]
    length, answered = lists.mask.sum(axis=1), ~lists.abstained
    missed = ~lists.mask[np.arange(len(y)), y] & answered
    result = abstain.evaluate(rule, data=data, sample_weight="amount", costs=examples.ONE_PRICE)
    cost = np.where(answered, 5 * missed + rule.extra_cost * (length - 1), 1)
    assert result.cost == pytest.approx(np.average(cost, weights=weight))
    assert result.mean_length == pytest.approx(np.average(length, weights=weight * answered))
    table = abstain.evaluate(rule, data=duckdb.from_df(pd.DataFrame(data))).to_table()
    for k in range(3):
        exact = binomtest(int((~missed[y == k]).sum()), int((y == k).sum()))
        found = [table[f"coverage{end}"][k] for end in ("", "_low", "_high")]
        assert found == pytest.approx([exact.statistic, *exact.proportion_ci()])


def test_the_interval_of_the_mean_length_holds():
    rule, rng = Shortlist([0.2] * 3, labels=range(3)), np.random.default_rng(0)
    kinds, held = np.array([[1, 0, 0], [0.5, 0.5, 0], [0.4, 0.3, 0.3]]), 0
    for drawn in rng.choice(3, (200, 60), p=[0.7, 0.2, 0.1]):
        low, high = abstain.evaluate(rule, [0] * 60, kinds[drawn]).intervals["mean_length"]
        held += low <= 1.4 <= high
        assert high - low < 0.5
    assert held >= 184


def test_frames_get_a_column_of_lists():
    names = [*"abc"]
    assert RULE.assign(pd.DataFrame(COLUMNS), names)["decision"].tolist() == LISTS
    assert RULE.assign(pl.DataFrame(COLUMNS, strict=False), names)["decision"].to_list() == LISTS
    assert RULE.assign(pa.table(COLUMNS), names)["decision"].to_pylist() == LISTS


def test_sql_and_lazy_frames_are_refused_by_name():
    frame = pl.DataFrame(COLUMNS, strict=False)
    for value in ("decision", "guess", "priority"):
        with pytest.raises(InputError, match="cannot be written as SQL"):
            RULE.to_sql([*"abc"], dialect="duckdb", value=value)
    with pytest.raises(InputError, match="shortlist rule answers with lists"):
        RULE.assign(frame.lazy(), [*"abc"])


def test_the_monitor_watches_misses_and_lengths():
    rule, data = examples.listing()["shortlist_certified"], examples.rows(3000, seed=5)
    log = rule.assign(pd.DataFrame(data), audit=0.5, row_id=range(3000))
    assert not abstain.monitor(rule, data=log, label_weight="label_weight").alarms
    log["class"] = np.where(log.index < 2000, log["class"], (log["class"] + 1) % 3)
    alarms = abstain.monitor(rule, data=log, label_weight="label_weight").alarms
    assert 2000 < alarms.pop("overall_error") < 2200
    assert not alarms
    assert "shares" in abstain.monitor(rule, None, np.full((500, 3), 1 / 3)).alarms
    with pytest.raises(InputError, match="limit on ppv cannot be watched"):
        abstain.monitor(rule, data=data, limits=Target(ppv=0.9))


def test_an_edited_threshold_loses_its_certificate(tmp_path):
    content = examples.listing()["shortlist_certified"].to_dict()
    content["thresholds"][0] = 0.99
    (tmp_path / "rule.json").write_text(json.dumps(content))
    with pytest.warns(UserWarning, match="certificate"):
        assert abstain.load(tmp_path / "rule.json").certificate is None


def test_the_command_from_a_nested_file(run, tmp_path):
    data, names = examples.rows(200), ["a,1", 'b"', "=é"]
    proba = np.column_stack([data[name] for name in examples.CLASSES])
    with open("rows.jsonl", "w") as file:
        for k, p in zip(data["class"], proba.tolist(), strict=True):
            print(json.dumps({"truth": names[k], "out": {"p": p}}), file=file)
    fit = "fit rows.jsonl --kind shortlist --label truth --score out.p -o rule.json"
    assert "--max-overall-error" in run(fit, status=2).stderr
    printed = run(
        f"{fit} --error-cost 5 --abstain-cost 1 --extra-cost 0.6 --classes", '"a,1","b""",=é'
    ).stdout
    assert "best fixed length" in printed
    lists = abstain.load("rule.json").decide(proba).to_list()
    assert {len(each or ()) for each in lists} >= {0, 1, 2}
    run("apply rule.json rows.jsonl -o out.csv")
    with open("out.csv", encoding="utf-8") as file:
        cells = [row["decision"] for row in csv.DictReader(file)]
    assert [None if cell == "abstain" else json.loads(cell) for cell in cells] == lists
    run("apply rule.json rows.jsonl -o out.parquet")
    cells = pl.read_parquet("out.parquet")["decision"]
    assert [cell and json.loads(cell) for cell in cells] == lists
    assert "mean length" in run("evaluate rule.json rows.jsonl").stdout
    assert "cannot be written as SQL" in run("export rule.json --sql duckdb", status=2).stderr


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_apply_with_thousands_of_different_lists(run, output):
    names, scores = [*"abcdefghijkl"], np.random.default_rng(0).random((6000, 12))
    scores[::100, 0] = np.nan
    pd.DataFrame(scores, columns=names).to_csv("rows.csv", index=False)
    rule = Shortlist([0.3] * 12, labels=names)
    rule.save("rule.json")
    more = ["--abstain-as", "=ask"] if output == "out.csv" else []
    run(f"apply rule.json rows.csv --score '*' -o {output}", *more)
    cells = (pl.read_csv if more else pl.read_parquet)(output)["decision"]
    abstention = "'=ask" if more else None
    lists = [None if cell == abstention else json.loads(cell) for cell in cells]
    assert lists == rule.decide(scores).to_list()
