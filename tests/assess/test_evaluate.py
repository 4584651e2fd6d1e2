import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from abstain import (
    Budget,
    Cascade,
    Costs,
    Gate,
    InputError,
    Shortlist,
    Window,
    evaluate,
    fit,
    fit_multiclass,
)
from tests import brute


def test_friedels_table_2_1():
    margins = [0.2, -0.4, 0.1, -0.6, -0.3, 0.8, -0.9, -0.2, 0.4, 0.3]
    result = evaluate(Window(-0.25, 0.15), [1, 0, 0, 0, 1, 1, 0, 1, 1, 0], margins)
    assert result.counts.tolist() == [[3, 1, 1], [1, 3, 1]]
    assert (result.abstention, result.error) == (0.2, 0.25)


@given(brute.tables(), st.data())
def test_every_measure_against_the_brute_force(table, data):
    rows = [
        brute.Row(score, bool(y), weight, {"N": y * (u + 1), "R": v, "P": 2 * (1 - y)})
        for y, score, weight, u, v in zip(*table.values(), strict=True)
    ]
    lower, upper = sorted(data.draw(st.tuples(st.integers(0, 6), st.integers(0, 6))))
    rule = Window(lower, upper)
    actions = brute.letters(rule, table["score"])
    tried = next(t for t in brute.every_window(rows) if t.actions == actions)
    costs = Costs(false_negative="u + 1", false_positive=2, abstain="v")
    result = evaluate(rule, "y", "score", data=table, sample_weight="weight", costs=costs)
    assert result.cost == pytest.approx(float(tried.cost / sum(table["weight"])))
    for name in ("error", "cost_per_answer", "ppv", "npv", "fnr", "fpr"):
        part, whole = tried.rate(name)
        assert getattr(result, name) == (pytest.approx(float(part / whole)) if whole else None)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()


def test_exact_intervals():
    result = evaluate(Window(1, 2), [0] * 60 + [1] * 45 + [0] * 5, [0] * 60 + [3] * 50)
    assert result.intervals["npv"] == pytest.approx((0.9404, 1), abs=5e-5)
    assert result.intervals["ppv"] == pytest.approx((0.7819, 0.9667), abs=5e-5)
    assert result.to_dict()["exact_intervals"]


def test_prevalence_changes_predictive_values_but_not_a_class_rate():
    y, score = [1] * 100 + [0] * 100, [1] * 80 + [0] * 20 + [1] * 10 + [0] * 90
    plain, rare = (evaluate(Window(0.5, 0.5), y, score, prevalence=p) for p in (None, 0.02))
    assert (plain.ppv, rare.ppv) == pytest.approx((0.889, 0.140), abs=5e-4)
    assert rare.intervals["fnr"] == pytest.approx(plain.intervals["fnr"])
    assert "approximate" in str(rare)
    assert not rare.to_dict()["exact_intervals"]


@pytest.mark.parametrize("weighted", [False, True])
def test_intervals_cover_the_truth(weighted):
    rng = np.random.default_rng(0)
    rule, costs = Window(0.5, 1.5), Costs(false_negative=20, false_positive=1, abstain=0.3)

    def draw(size):
        y = rng.random(size) < 0.1
        weight = rng.exponential(size=size) if weighted else None
        return evaluate(rule, y, rng.normal(2.0 * y), costs=costs, sample_weight=weight)

    truth, samples = draw(10**6), [draw(500).intervals for _ in range(400)]
    for name in ("cost", "abstention", "error", "ppv", "npv", "fnr", "fpr"):
        covered = np.mean([s[name][0] <= getattr(truth, name) <= s[name][1] for s in samples])
        assert covered >= (0.9 if weighted else 0.92), name


def test_float32_weights_add_up_in_float64():
    weight = np.array([16777216, 1, 1, 1], dtype=np.float32)
    assert evaluate(Window(0, 0), [1] * 4, [1] * 4, sample_weight=weight).counts.sum() == 16777219


def test_a_missing_score_is_a_counted_abstention():
    result = evaluate(Window(0.2, 0.8), [0, 1, 0], [None, np.nan, 0.1])
    assert (result.missing, result.abstention, result.ppv) == (2, 2 / 3, None)
    assert "2 of the abstentions are rows with no score" in str(result)


def test_labels_must_be_the_rules_unless_mapped():
    assert evaluate(Window(1, 1), [-1, 1], [0, 2]).error == 0
    assert evaluate(Window(1, 1), ["ok", "bad"], [0, 2], pos_label="bad").error == 0
    with pytest.raises(InputError, match="label 'ok' at row 0 .* classes are 0, 1"):
        evaluate(Window(1, 1), ["ok", "bad"], [0, 2])
    rule = fit(["ok", "bad"], [0, 2], Budget(0), pos_label="bad")
    with pytest.raises(InputError, match="fitted to call negative"):
        evaluate(rule, ["ok", "bad"], [0, 2], pos_label="ok")


def test_labels_stay_text_in_a_notebook():
    rule = Window(1, 2, labels=("<b>", "<script>"))
    for html in (rule._repr_html_(), evaluate(rule, ["<b>"], [0])._repr_html_()):
        assert "&lt;script&gt;" in html
        assert "<script>" not in html


def test_stage_costs_by_row_do_not_put_a_price_on_errors():
    data = {"right": [1, 0, 1, 1], "p": [0.9, 0.8, 0.7, 0.1], "tokens": [2] * 4}
    by_row, fixed = (
        evaluate(Cascade([Gate(0.5)], [cost]), "right", "p", data=data)
        for cost in ("tokens / 4", 0.5)
    )
    assert by_row.spend == fixed.spend == 0.5
    assert "cost per" not in str(by_row) + str(fixed)


def test_the_metrics_are_flat_numbers():
    result = evaluate(Window(2, 9), [0, 1, 0, 1], [1, 1, 5, 5])
    metrics = result.to_metrics()
    assert {type(value) for value in metrics.values()} == {float}
    assert (metrics["rows"], metrics["abstention"], metrics["error"]) == (4, 0.5, 0.5)
    assert (metrics["error_low"], metrics["error_high"]) == result.intervals["error"]
    assert "ppv" not in metrics


def test_rules_are_compared_on_rows_of_a_class_that_their_model_lacks():
    data = {"y": ["a", "other", "b", "b"], "a": [0.9, 0.6, 0.2, 0.4], "b": [0.1, 0.4, 0.8, 0.6]}
    costs = Costs(error=4, abstain=1)
    with pytest.warns(UserWarning, match="none of the model's classes"):
        careful, bold = (
            fit_multiclass("y", scores, goal, data=data)
            for scores, goal in ((["a", "b"], costs), (["b", "a"], Budget(0)))
        )
    with pytest.warns(UserWarning, match="was fitted on"):
        assert evaluate(careful, data=data, against=bold).saving == pytest.approx((4 - 2) / 4)


def test_short_lists_disagree_only_where_they_differ():
    scores = [[0.9, 0.1, 0.0], [0.6, 0.4, 0.0], [0.1, 0.2, 0.7]]
    long, short = (Shortlist([bound] * 3, labels=[*"abc"]) for bound in (0.3, 0.5))
    result = evaluate(long, [*"abc"], scores, against=short)
    assert (result.disagreements, result.saving) == (1, pytest.approx(1 / 3))
