import numpy as np
import pytest

import abstain
from abstain import InputError, Window, curves

Figure = pytest.importorskip("matplotlib.figure").Figure
plot = abstain.plot
DATA = abstain.datasets.breast_cancer()
Y, SCORE = DATA["diagnosis"] == "malignant", DATA["risk"]
ODD = r"_cost in $\bad{ and $"


@pytest.fixture
def ax():
    """Axes that must end up labelled, and must render."""
    axes = Figure(figsize=(4, 3), dpi=40).add_subplot()
    yield axes
    axes.figure.draw_without_rendering()
    assert axes.get_xlabel()
    assert axes.get_ylabel()


def legend(ax):
    return " | ".join(text.get_text() for text in ax.get_legend().get_texts())


@pytest.mark.parametrize(
    ("name", "x", "y"),
    [
        ("roc_curve", "fpr", "tpr"),
        ("cost_curve", "probability_cost", "cost"),
        ("trade_off", "abstention", "error"),
        ("risk_coverage", "coverage", "risk"),
    ],
)
def test_each_model_gets_a_line_of_its_own(name, x, y, ax):
    curve = getattr(curves, name)(Y, SCORE)
    for label in ("first", ODD):
        assert getattr(plot, name)(curve, ax=ax, label=label) is ax
    first, second = (line for line in ax.lines if line.get_gid() == "model")
    assert np.array_equal(first.get_xydata().T, [getattr(curve, x), getattr(curve, y)])
    assert first.get_color() != second.get_color()
    assert first.get_linestyle() != second.get_linestyle()
    assert "_cost in" in legend(ax)


@pytest.mark.parametrize("make", [curves.cost_surface, curves.probability_cost_surface])
@pytest.mark.parametrize("value", ["cost", "abstention", "upper"])
def test_a_surface_has_its_first_axis_across(make, value, ax):
    surface = make(Y, SCORE, resolution=8)
    drawn = plot.cost_surface(surface, value, ax=ax).collections[0].get_array()
    values = getattr(surface, value).T
    assert np.array_equal(drawn.compressed(), values[np.isfinite(values)])


@pytest.fixture(scope="module")
def comparison():
    axis = np.geomspace(0.01, 1, 20)
    scores = {"coarse": SCORE.round(1), ODD: SCORE}
    return curves.compare(
        {k: curves.cost_surface(Y, s, mu=axis, nu=axis) for k, s in scores.items()}
    )


@pytest.mark.parametrize("kind", ["difference", "relative_difference", "ratio"])
def test_a_difference_is_centred_on_a_tie(comparison, kind, ax):
    mesh = plot.difference(comparison, ODD, "coarse", value=kind, ax=ax).collections[0]
    assert mesh.norm(0) == 0.5
    assert np.array_equal(
        np.sign(mesh.get_array().T), np.sign(comparison.difference(ODD, "coarse"))
    )
    assert ax.get_xscale() == "log"


def test_only_models_that_win_are_in_the_legend(comparison, ax):
    plot.compare(comparison, ax=ax)
    assert "coarse" not in legend(ax)
    assert np.array_equal(ax.collections[0].get_array().T == 0, comparison.decisive)


@pytest.mark.parametrize(
    ("rule", "scale"),
    [(Window(0.2, 0.7), "linear"), (Window(0.002, 0.5), "log"), (Window(0.01, 0.995), "logit")],
)
def test_the_histogram_holds_every_row_and_the_window(rule, scale, ax):
    plot.score_histogram(rule, Y, SCORE, ax=ax)
    assert [bars.datavalues.sum() for bars in ax.containers] == pytest.approx([1, -1])
    assert {line.get_xdata()[0] for line in ax.lines[:2]} == {rule.lower, rule.upper}
    assert ax.get_xscale() == scale


def test_overlap_is_drawn_beside_chance(ax):
    result = curves.overlap({w: Window(0.5 - w, 0.5 + w).decide(SCORE) for w in (0.1, 0.3)})
    observed, chance = plot.overlap(result, ax=ax).containers
    assert np.array_equal(observed.datavalues, result.share)
    assert np.array_equal(chance.datavalues, result.share_by_chance)


def test_the_roc_of_windows_takes_flat_or_deep_axes(ax):
    roc = curves.window_roc(Y, SCORE, resolution=10)
    assert len(plot.window_roc(roc, ax=ax).collections[0].get_offsets()) == len(roc.fpr)
    assert plot.window_roc(roc, ax=Figure().add_subplot(projection="3d")).get_zlabel()


def test_wrong_arguments_are_named():
    with pytest.raises(InputError, match="abstain.curves.roc_curve"):
        plot.roc_curve(SCORE)
    with pytest.raises(InputError, match="Choose from 'cost', 'abstention'"):
        plot.cost_surface(curves.cost_surface(Y, SCORE), "abstain")
    with pytest.raises(InputError, match="draws a Window"):
        plot.score_histogram(abstain.Gate(0.5), Y, SCORE)
