"""`cv` as a splitter, a time or more folds than groups, and cross-validation by segment."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as splitters

import abstain
from abstain import InputError, Target
from benchmarks.segments import COSTS, Population

DATA = Population(4, 1.5, 1).draw(1_200)
DATA |= {"day": np.arange(1_200)[::-1] // 40, "site": np.arange(1_200) % 3}


def validated(goal=COSTS, data=DATA, **options):
    return abstain.cross_validate("y", "score", goal, data=data, **options)


def by_hand(pairs, weight=None):
    weight, total, tested = np.ones(1_200) if weight is None else weight, 0.0, 0.0
    method = abstain.fit(DATA["y"], DATA["score"], COSTS, sample_weight=weight).method
    for train, test in pairs:
        rule = abstain.fit(
            DATA["y"][train],
            DATA["score"][train],
            COSTS,
            sample_weight=weight[train],
            method=method,
        )
        own = abstain.evaluate(
            rule, DATA["y"][test], DATA["score"][test], sample_weight=weight[test]
        )
        total, tested = total + own.cost * weight[test].sum(), tested + weight[test].sum()
    return pytest.approx(total / tested)


@pytest.mark.parametrize(
    "splitter",
    [
        splitters.StratifiedKFold(3),
        splitters.TimeSeriesSplit(3, gap=50),
        splitters.ShuffleSplit(4, train_size=0.3, test_size=0.5, random_state=0),
        splitters.LeaveOneGroupOut(),
        splitters.PredefinedSplit(np.arange(1_200) % 2 - 1),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_a_splitter_gives_what_a_loop_does(splitter):
    groups = DATA["site"] if isinstance(splitter, splitters.LeaveOneGroupOut) else None
    pairs, weight = [*splitter.split(DATA["score"], DATA["y"], groups)], np.arange(1_200) % 7
    result = validated(cv=splitter, groups=groups, sample_weight=weight)
    assert (result.cost, result.cv) == (by_hand(pairs, weight), len(pairs))
    assert validated(cv=iter(pairs)).cost == by_hand(pairs)
    assert type(splitter).__name__ in str(result)


def test_testing_the_rows_again_does_not_narrow_the_intervals():
    pairs = [*splitters.KFold(5).split(DATA["y"])]
    once, again = validated(cv=pairs), validated(cv=pairs * 4)
    assert (again.rows, again.counts.sum()) == (1_200, pytest.approx(1_200))
    assert again.intervals["cost"] == pytest.approx(once.intervals["cost"], rel=0.02)


def test_forward_validation_fits_only_on_earlier_periods():
    block = DATA["day"] // 5
    expected = by_hand((block < at, block == at) for at in range(1, 6))
    dates = np.datetime64("2026-01-20") + DATA["day"].astype("timedelta64[D]")
    for cv in ("day", DATA["day"], dates, dates.astype(str)):
        result = validated(cv=cv)
        assert (result.cost, result.rows, result.cv) == (expected, 1_000, 5)
    assert validated(cv="site").cost == by_hand(
        (DATA["site"] < k, DATA["site"] == k) for k in (1, 2)
    )


def test_fewer_groups_than_folds_leaves_one_out_at_a_time():
    result = validated(groups="site")
    expected = by_hand((DATA["site"] != k, DATA["site"] == k) for k in range(3))
    assert (result.cost, result.cv) == (expected, 3)


def test_one_group_under_test_gives_no_saving_interval():
    result = validated(cv=[(DATA["site"] > 0, DATA["site"] == 0)], groups="site")
    assert result.saving_intervals["threshold"] is None
    assert "400 rows in 1 fold" in str(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": [([0, 1], [1, 2])]}, "tests on 1 row that it also fits on"),
        ({"cv": [([0, 1], [1_200])]}, "from 0 to 1,199"),
        ({"cv": [([0, 1], [])]}, "no rows to test on"),
        ({"cv": []}, "no splits"),
        ({"cv": splitters.KFold}, r"Write KFold\(\)"),
        ({"cv": splitters.GroupKFold()}, "GroupKFold cannot split"),
        ({"cv": [1] * 1_200}, "two or more times"),
        ({"cv": ["02/01/2026", "01/02/2026"] * 600}, "cannot be put in order"),
        ({"cv": "dya"}, "Did you mean 'day'"),
        ({"cv": 2.5}, "whole number"),
        ({"groups": [1] * 1_200}, "one value"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        validated(**options)


def test_segments_are_compared_with_the_pooled_rule_on_the_same_folds():
    options = {"cv": splitters.KFold(4), "method": "smooth"}
    result, pooled = validated(by="segment", **options), validated(**options)
    assert result.baselines["pooled"].cost == pytest.approx(pooled.cost)
    assert result.baselines["threshold"].cost == pytest.approx(pooled.baselines["threshold"].cost)
    assert result.savings["pooled"] == pytest.approx(pooled.cost - result.cost)
    assert sum(own.cost * own.rows for own in result.by.values()) == pytest.approx(
        1_200 * result.cost
    )
    assert list(result.to_dict()["by"]) == ["0", "1", "2", "3"]


def test_the_verdict_follows_whether_segments_differ():
    unlike, alike = (Population(30, spread, 0).draw(3_000) for spread in (1.5, 0))
    assert "segments pay" in str(validated(data=unlike, by="segment", method="smooth"))
    result = validated(data=alike, by="segment", method="exact")
    assert result.savings["pooled"] < 0
    assert "segments pay" not in str(result)
    assert "clearly misses the target in" in str(validated(Target(error=0.05), by="segment"))


def test_unasked_cross_validation_depends_on_the_rows_and_not_on_the_clock(run, monkeypatch):
    hours = itertools.count(step=3600)
    monkeypatch.setattr("time.process_time", lambda: next(hours))
    pd.DataFrame(DATA).to_csv("rows.csv", index=False)
    line = "fit rows.csv --label y --score score --budget 5%"
    assert "On held-out rows" in run(line).stdout
    monkeypatch.setattr("abstain._validation.cross_validate.QUICK_CELLS", len(DATA["y"]) - 1)
    assert "On held-out rows" not in run(line).stdout
    assert "On held-out rows" in run(f"{line} --cv 5").stdout
