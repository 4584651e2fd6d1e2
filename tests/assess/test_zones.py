"""The three zones as a diagnostic test, and results by segment."""

import numpy as np
import pandas as pd
import pytest

from abstain import Gate, Window, evaluate
from tests.populations import Gaussians

RULE = Window(0.2, 0.8)
Y = [0] * 60 + [1] * 2 + [0] * 15 + [1] * 8 + [0] * 5 + [1] * 45
SCORE = [0.1] * 62 + [0.5] * 23 + [0.9] * 50


def test_each_zone():
    table = pd.DataFrame(evaluate(RULE, Y, SCORE).to_table()).set_index("zone")
    assert table[["rows", "positives", "negatives"]].to_numpy().tolist() == [
        [62, 2, 60],
        [23, 8, 15],
        [50, 45, 5],
    ]
    assert table.sensitivity.tolist() == pytest.approx([53 / 55, np.nan, 45 / 55], nan_ok=True)
    assert table.specificity.tolist() == pytest.approx([60 / 80, np.nan, 75 / 80], nan_ok=True)
    assert table.likelihood_ratio.tolist() == pytest.approx(
        [2 / 55 / (60 / 80), 8 / 55 / (15 / 80), 45 / 55 / (5 / 80)]
    )
    assert table.loc["positive", ["ppv", "ppv_low", "ppv_high"]].tolist() == pytest.approx(
        [0.9, 0.7819, 0.9667], abs=1e-4
    )
    assert table.npv["negative"] == 60 / 62


def test_an_empty_cell_gives_a_one_sided_likelihood_ratio():
    table = evaluate(RULE, [0] * 30 + [1] * 30, [0.1] * 30 + [0.9] * 30).to_table()
    assert table["likelihood_ratio"].tolist() == pytest.approx([0, np.nan, np.inf], nan_ok=True)
    assert 0 < table["likelihood_ratio_high"][0] < 0.2
    assert 5 < table["likelihood_ratio_low"][2] < 10


def test_the_likelihood_ratios_intervals_hold():
    population = Gaussians(0.3)
    negatives, positives = np.diff([population.below(t) for t in (0, 0.2, 0.8, 1)], axis=0).T
    true = positives / 0.3 / (negatives / 0.7)
    tables = [
        evaluate(RULE, *population.draw(300, np.random.default_rng(run))).to_table()
        for run in range(200)
    ]
    held = np.mean(
        [
            (t["likelihood_ratio_low"] <= true) & (true <= t["likelihood_ratio_high"])
            for t in tables
        ],
        axis=0,
    )
    assert 0.93 <= held.min() < 0.995


def test_by_segment():
    by = ["a", "b", None] * 45
    result = evaluate(RULE, Y, SCORE, by=by)
    assert list(result.by) == ["a", "b", None]
    assert result.by["b"].to_dict() == evaluate(RULE, Y[1::3], SCORE[1::3]).to_dict()
    assert sum(own.counts for own in result.by.values()).tolist() == result.counts.tolist()
    worst = max(result.by, key=lambda key: result.by[key].error)
    assert f"worst segment by error among answered is {worst}," in str(result)
    assert result.to_table()["segment"][::3].tolist() == ["all", "a", "b", None]


def test_other_kinds_get_a_precision():
    table = evaluate(Gate(0.5), [1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1]).to_table()
    assert (table["rows"].tolist(), table["precision"][0]) == ([3, 1], pytest.approx(2 / 3))
