import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from sklearn.metrics import roc_auc_score

import abstain
from abstain import InputError, Window, curves
from tests import brute

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@st.composite
def two_classes(draw):
    table = draw(brute.tables())
    assume(len(set(table["y"])) == 2)
    return table["y"], np.array(table["score"]), [float(w) for w in table["weight"]]


def test_three_scores_give_four_thresholds():
    table = curves.roc_curve([0, 1, 1], [0.15, 0.45, 0.75]).to_table()
    assert {len(column) for column in table.values()} == {4}
    assert table["true_positives"].tolist() == [0, 1, 2, 2]
    assert table["on_hull"].tolist() == [True, False, True, True]


@settings(max_examples=60)
@given(two_classes(), st.booleans(), st.sampled_from([None, 0.1]))
def test_each_threshold_reproduces_its_counts(rows, flipped, prevalence):
    y, score, weight = rows
    options = {"sample_weight": weight, "prevalence": prevalence}
    curve = curves.roc_curve(y, score, lower_is_positive=flipped, **options)
    for k, threshold in enumerate(curve.threshold):
        rule = Window(threshold, threshold, lower_is_positive=flipped)
        counts = abstain.evaluate(rule, y, score, **options).counts[:, :2].ravel()
        names = "true_negatives", "false_positives", "false_negatives", "true_positives"
        assert counts == pytest.approx([getattr(curve, name)[k] for name in names])
    upright = -score if flipped else score
    assert curve.area == pytest.approx(roc_auc_score(y, upright, sample_weight=weight))


@given(two_classes())
def test_the_hull_is_the_convex_hull(rows):
    y, score, weight = rows
    curve = curves.roc_curve(y, score, sample_weight=weight)
    points = np.column_stack([curve.fpr, curve.tpr]).round(12)
    hull = ConvexHull([*points, (1, -1), (0, -1)], qhull_options="C-1e-10")
    assert curve.hull_area == pytest.approx(hull.volume - 1)
    assert set(curve.on_hull.nonzero()[0]) == {0, len(points) - 1, *hull.vertices} - {
        len(points),
        len(points) + 1,
    }


@given(two_classes())
def test_the_cost_curve_is_the_lower_envelope(rows):
    y, score, weight = rows
    roc, curve = (f(y, score, sample_weight=weight) for f in (curves.roc_curve, curves.cost_curve))
    x = np.linspace(0, 1, 2001)
    lines = np.outer(1 - roc.tpr, x) + np.outer(roc.fpr, 1 - x)
    least = lines.min(axis=0)
    assert np.interp(x, curve.probability_cost, curve.cost) == pytest.approx(least, abs=1e-9)
    assert curve.area == pytest.approx(np.trapezoid(least, x), abs=1e-5)
    chosen = curve.threshold[curve.probability_cost.searchsorted(x, side="right") - 1]
    assert lines[(-roc.threshold).searchsorted(-chosen), range(len(x))] == pytest.approx(
        least, abs=1e-9
    )
    low, high = curve.operating_range or (1, 0)
    assert ((least < np.minimum(x, 1 - x) - 1e-12) == ((x > low + 1e-9) & (x < high - 1e-9))).all()


@settings(max_examples=30)
@given(two_classes(), st.booleans())
def test_the_roc_of_windows_has_every_window(rows, flipped):
    y, score, weight = rows
    roc = curves.window_roc(y, score, sample_weight=weight, lower_is_positive=flipped)
    cuts = len(set(score)) + 1
    assert len(set(zip(roc.lower, roc.upper, strict=True))) == cuts * (cuts + 1) // 2
    for lower, upper, *rates in zip(*roc.to_table().values(), strict=True):
        rule = Window(lower, upper, lower_is_positive=flipped)
        result = abstain.evaluate(rule, y, score, sample_weight=weight)
        assert rates == pytest.approx([result.abstention, result.fpr, result.fnr])


def test_the_roc_of_windows_is_thinned_without_losing_a_rare_class():
    rng = np.random.default_rng(0)
    y = rng.random(50_000) < 0.002
    roc = curves.window_roc(y, rng.normal(3.0 * y), resolution=40)
    assert len(roc.lower) <= 41 * 42 / 2
    assert np.diff(np.unique(roc.fnr)).max() < 0.07


@pytest.mark.parametrize(
    "make",
    [curves.roc_curve, curves.window_roc, curves.cost_curve, curves.probability_cost_surface],
)
def test_one_class_is_refused(make):
    with pytest.raises(InputError, match="both classes"):
        make([1, 1], [1, 2])


def test_published_areas(real_data):
    options = {"data": real_data("scores/asah.csv"), "pos_label": "Poor"}
    areas = [curves.roc_curve("outcome", s, **options).area for s in ("s100b", "ndka", "wfns")]
    assert areas == pytest.approx([0.731, 0.612, 0.824], abs=5e-4)
