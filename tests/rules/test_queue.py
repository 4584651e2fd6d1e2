"""Priority, guess, capacity and audit, for every kind of rule."""

import hashlib
import warnings

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import abstain
from abstain import Budget, Costs, Gate, InputError, Target, Window
from tests.rules import examples

pytestmark = pytest.mark.filterwarnings("ignore:Rows with a missing, negative")
every_rule = pytest.mark.parametrize("name", examples.fitted())


def batch(size=400):
    data = examples.rows(size, seed=3)
    for at, name in enumerate([*examples.MODELS, *examples.CLASSES, "cheap", "dear"]):
        data[name][at] = np.nan
    return data | {"id": np.arange(size), "day": np.arange(size) % 4}


@every_rule
def test_the_guess_keeps_the_answers_and_lacks_only_what_has_no_priority(name):
    decisions = examples.fitted()[name].decide(data=batch(), row_id="id")
    guess, answered = decisions.guess, ~decisions.abstained
    assert np.array_equal(guess.fill(None)[answered], decisions.fill(None)[answered])
    assert np.array_equal(guess.abstained, decisions.priority == np.inf)
    assert 0 < guess.abstained.sum() <= decisions.missing < decisions.abstained.sum()
    assert not np.isnan(decisions.priority).any()
    waiting = decisions.priority[decisions.abstained & ~guess.abstained]
    assert np.median(waiting) > np.median(decisions.priority[answered])


@every_rule
@pytest.mark.parametrize("per", [None, "day"])
def test_the_rows_of_highest_priority_stay(name, per):
    rule, data = examples.fitted()[name], batch()
    free, limited = (
        rule.decide(data=data, row_id="id", **q) for q in ({}, {"capacity": 3, "per": per})
    )
    expected = np.zeros(400, dtype=bool)
    for day in range(4) if per else [None]:
        rows = [r for r in range(400) if free.abstained[r] and day in (None, data["day"][r])]
        expected[sorted(rows, key=lambda r: (-free.priority[r], r))[:3]] = True
    assert limited.abstained.tolist() == expected.tolist()
    assert limited.overflow.tolist() == (free.abstained & ~expected).tolist()
    assert limited.fill(None)[~expected].tolist() == free.guess.fill(None)[~expected].tolist()


@given(st.lists(st.none() | st.integers(0, 9), max_size=12), st.integers(0, 5))
@pytest.mark.filterwarnings("ignore:The queue is over")
def test_rows_with_a_score_never_exceed_the_capacity(scores, capacity):
    decisions = Window(2, 8).decide(scores, capacity=capacity)
    wanted, unscored = Window(2, 8).decide(scores).abstained.sum(), scores.count(None)
    assert decisions.abstained.sum() == max(min(wanted, capacity), unscored)


def test_rows_without_a_score_that_pass_the_capacity_are_warned_of():
    with pytest.warns(UserWarning, match="over its capacity of 1 by 1 row,"):
        assert Window(2, 8).decide([None, 5, None], capacity=1).to_list() == [None, 1, None]


def test_a_fitted_window_peaks_at_the_best_single_threshold():
    data = examples.rows(30_000)
    for flip in (1, -1):
        options = {"pos_label": "fraud", "lower_is_positive": flip < 0}
        rule = abstain.fit(data["y"], flip * data["a"], examples.COSTS, **options)
        single = abstain.fit(
            data["y"], flip * data["a"], Budget(0, costs=examples.COSTS), **options
        )
        assert (
            rule.decide(flip * data["a"]).guess.to_list()
            == single.decide(flip * data["a"]).to_list()
        )
        assert rule.decide([rule.lower, single.lower, rule.upper]).priority == pytest.approx(
            [0, 1, 0]
        )


def test_a_target_guesses_by_its_costs():
    data, costs = examples.rows(), Costs(false_negative=3, false_positive=1)
    options = {"data": data, "pos_label": "fraud"}
    rule = abstain.fit("y", "a", Target(npv=0.97, ppv=0.97, costs=costs), **options)
    single = abstain.fit("y", "a", Budget(0, costs=costs), **options)
    assert rule.decide(data=data).guess.to_list() == single.decide(data=data).to_list()


def test_the_order_of_rules_made_by_hand():
    assert Window(2, 8).decide([2, 3.5, 5, 8]).priority.tolist() == [0, 0.5, 1, 0]
    rule_out = Window(2, np.inf).decide([1, 3, 9])
    assert rule_out.guess.to_list() == [0, 1, 1]
    assert rule_out.priority[1] > rule_out.priority[2]
    assert Gate(0.75).decide([0.25, 1]).priority.tolist() == [0.5, -0.25]
    with pytest.raises(InputError, match="Fit the rule again"):
        Window(-np.inf, np.inf).decide([1, 2], capacity=1)


@pytest.mark.parametrize(("method", "excess"), [("expected_cost", 0.01), ("exact", 0.02)])
@pytest.mark.parametrize("scale", [expit, np.positive], ids=["probability", "logit"])
def test_a_short_queue_costs_nearly_as_little_as_the_best(method, excess, scale):
    rng, costs = np.random.default_rng(0), Costs(false_negative=5, false_positive=1, abstain=0.3)
    logit = rng.normal(-2, 2, 60_000)
    q = expit(logit[20_000:])
    rule = abstain.fit(
        rng.random(20_000) < expit(logit[:20_000]), scale(logit[:20_000]), costs, method=method
    )
    assert rule.shares[None] > 0.3
    actions = rule.decide(scale(logit[20_000:]), capacity=2000).fill(2)
    cost = np.choose(actions.astype(int), [5 * q, 1 - q, 0.3]).sum()
    unreviewed = np.sort(np.minimum(5 * q, 1 - q))
    assert cost <= (1 + excess) * (unreviewed[:-2000].sum() + 0.3 * 2000)


def test_the_audit_draws_the_documented_lot():
    ids, score = np.arange(3000), np.tile([1, 5, 9], 1000)
    rule = Window(2, 8, labels=("ok", "fraud"))
    decisions = rule.decide(score, audit={"ok": 0.1, "fraud": 0.5}, row_id=ids, capacity=900)
    lots = [int.from_bytes(hashlib.sha256(f"audit:{i}".encode()).digest()[:6]) / 2**48 for i in ids]
    rates = [{"ok": 0.1, "fraud": 0.5, None: 1}[label] for label in decisions.to_list()]
    assert decisions.label_weight.tolist() == [
        (lot < r) / r for lot, r in zip(lots, rates, strict=True)
    ]
    assert decisions.overflow.sum() == 100
    assert rule.decide([1, 5]).label_weight.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"capacity": -1}, "whole number of rows, from 0 up, not -1"),
        ({"capacity": 2.5}, "not 2.5"),
        ({"capacity": 0.05}, "fit with a Budget"),
        ({"capacity": True}, "must be a number"),
        ({"per": [1, 1, 2]}, "give capacity too"),
        ({"capacity": 1, "per": [1, None, 2]}, r"per is missing at row 1"),
        ({"audit": 0.1}, "Give row_id"),
        ({"audit": 0, "row_id": [1, 2, 3]}, "above 0 for every answer"),
        ({"audit": 5, "row_id": [1, 2, 3]}, "write 0.05"),
        ({"audit": {0: 0.1}, "row_id": [1, 2, 3]}, "has none for 1"),
        ({"audit": {"no": 0.1}, "row_id": [1, 2, 3]}, "Unknown answer 'no'"),
        ({"audit": 0.1, "row_id": [1, None, 3]}, "row_id is missing at row 1"),
        ({"audit": 0.1, "row_id": ["a", "b", "A"]}, r"is at row 0 \(.* and at row 2"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InputError, match=message):
        Window(2, 8).decide([1, 5, 9], **options)


def test_a_count_given_as_a_budget_points_to_capacity():
    with pytest.raises(InputError, match="capacity=20"):
        Budget(20)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_assign_adds_the_queue_and_the_audit(make):
    frame, rule = make({"p": [1.0, 3.0, 5.0], "id": [1, 2, 3]}), Window(2, 8)
    done = rule.assign(frame, "p", capacity=1, audit=1, row_id="id")
    assert np.array([done[c] for c in ("priority", "overflow", "label_weight")]) == pytest.approx(
        np.array([[-1 / 3, 1 / 3, 1], [0, 1, 0], [1, 1, 1]])
    )
    assert len(rule.assign(done, "p", name="again", capacity=1)["again_overflow"]) == 3
    with pytest.raises(InputError, match="has a column 'priority' already"):
        rule.assign(make({"p": [1.0], "priority": [1]}), "p", capacity=1)


def test_a_lazy_frame_is_pointed_to_sql():
    with pytest.raises(InputError, match='value="priority"'):
        Window(2, 8).assign(pl.LazyFrame({"p": [1.0]}), "p", capacity=1)


def test_scores_on_another_scale_are_noticed():
    gate = abstain.fit_gate([0, 1, 1], [0.4, 0.8, 0.9], examples.ONE_PRICE)
    with pytest.warns(UserWarning, match="run from 12 to 95, which is far outside"):
        gate.decide([35, 12, 95])
    data = examples.rows()
    for factor in (100, 850):
        rule = abstain.fit(data["y"], factor * data["a"], examples.COSTS, pos_label="fraud")
        with pytest.raises(InputError, match="far narrower"):
            rule.decide(data["a"])
        assert len(rule.decide([0.5])) == len(rule.decide([np.inf])) == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_a_segment_that_always_abstains_is_ranked_beside_the_others(sign):
    def gate(threshold):
        return Gate(sign * threshold, lower_is_positive=sign < 0)

    scores, by = [sign * 0.849, sign * 0.05], ["big", "small"]
    for rules, default in [
        ({"big": gate(0.85)}, gate(np.inf)),
        ({"big": gate(0.85), "small": gate(np.inf)}, gate(0.7)),
    ]:
        with warnings.catch_warnings(action="ignore"):  # of a new segment
            decisions = abstain.Segments(rules, default).decide(scores, by=by, capacity=1)
        assert decisions.to_list() == [True, None]


def test_a_sure_score_in_a_shut_segment_leaves_room_for_a_doubtful_one():
    shut = Window(-np.inf, np.inf)._with(single=0.5)
    rule = abstain.Segments({"big": Window(0.2, 0.8), "small": shut}, shut)
    assert rule.decide([0.01, 0.25], by=["small", "big"], capacity=1).to_list() == [0, None]


BY_AMOUNT = Costs(false_negative="amount", false_positive=50, abstain=2)


def payments(seed, size=4000):
    rng = np.random.default_rng(seed)
    p, amount = expit(rng.normal(-2, 1.5, size)), rng.lognormal(3, 1.5, size)
    shop = rng.choice(["a", "b"], size)
    return pd.DataFrame(
        {"y": rng.random(size) < p, "p": p, "q": -p, "amount": amount, "shop": shop}
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "smooth"},
        {"by": "shop"},
        {"by": "shop", "method": "smooth"},
        {"y_score": "q", "lower_is_positive": True},
        {"goal": Budget(0.4, costs=BY_AMOUNT, confidence=0.9)},
    ],
)
def test_a_window_ranks_by_each_row_s_own_costs(options, tmp_path):
    options = {"y_score": "p", "goal": BY_AMOUNT} | options
    abstain.fit("y", data=payments(0), **options).save(tmp_path / "rule.json")
    rule, new = abstain.load(tmp_path / "rule.json"), payments(1)
    two = {"p": [0.3, 0.2], "q": [-0.3, -0.2], "amount": [1, 50_000], "shop": ["a", "a"]}
    assert rule.decide(data=two, capacity=1).abstained.tolist() == [False, True]

    plain = rule.decide(data=new)
    waiting = plain.abstained
    guessed = np.where(plain.guess.fill(False), (1 - new.p) * 50, new.p * new.amount)
    saved = guessed[rule.decide(data=new, capacity=200).abstained].sum()
    assert saved > 0.95 * np.sort(guessed[waiting])[-200:].sum()
    in_sql = duckdb.sql(f"SELECT {rule.to_sql(dialect='duckdb', value='priority')} AS x FROM new")
    np.testing.assert_allclose(in_sql.fetchnumpy()["x"], plain.priority)
    assert abstain.evaluate(rule, data=new, capacity=200).overflow == waiting.sum() - 200


def test_only_a_queue_needs_the_costs_of_a_window():
    rule = abstain.fit("y", "p", BY_AMOUNT, data=payments(0))
    assert rule.decide([0.2]).to_list() == rule.decide({"p": 0.2}).to_list() == [None]
    assert rule.decide({"p": 0.2}).guess.to_list() == [False]
    with pytest.raises(InputError, match="'amount', so pass data="):
        rule.decide([0.2], capacity=1)
    unknown = {"p": [0.2] * 3, "amount": [50_000, None, None]}
    assert rule.decide(data=unknown, capacity=1).to_list() == [False, None, False]
