import numpy as np
import pytest

import abstain
from abstain import Costs, ExpectedCost, InputError, Window, curves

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
        ("decision_curve", "risk_threshold", "net_benefit"),
    ],
)
def test_each_model_gets_a_line_of_its_own(name, x, y, ax):
    curve = getattr(curves, name)(Y, SCORE)
    for label in ("first", ODD):
        assert getattr(plot, name)(curve, ax=ax, label=label) is ax
    first, second = (line for line in ax.lines if line.get_gid() == "model")
    curve = curve.detail if name == "trade_off" else curve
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
    bands, _, dots = plot.window_roc(roc, ax=ax).collections
    assert len(dots.get_offsets()) == len(roc.fpr)
    inside = (roc.fpr > 0) & (roc.fnr > 0) & (roc.abstention > 0)
    assert inside.any()
    for fpr, fnr, share in zip(
        roc.fpr[inside], roc.fnr[inside], roc.abstention[inside], strict=True
    ):
        assert bands.get_paths()[np.searchsorted(bands.levels, share) - 1].contains_point(
            (fpr, 1 - fnr)
        )
    assert plot.window_roc(roc, ax=Figure().add_subplot(projection="3d")).get_zlabel()


def test_what_happens_near_zero_is_spread_out(ax):
    rng = np.random.default_rng(0)
    y = np.arange(30_000) < 60
    score = rng.normal(np.where(np.arange(len(y)) < 57, 5.0, 0.0))
    assert plot.trade_off(curves.trade_off(y, score), ax=ax).get_xscale() == "symlog"
    for draw, rows, scale in [
        (plot.window_roc, curves.window_roc(y, score), "symlog"),
        (plot.window_roc, curves.window_roc(Y, SCORE), "function"),
        (plot.trade_off, curves.trade_off(Y, SCORE), "linear"),
    ]:
        assert draw(rows, ax=Figure().add_subplot()).get_xscale() == scale


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("bounds", [(0.1, 0.7), tuple(np.sort(SCORE)[[200, 400]]), (0.3, 0.3)])
def test_the_marks_of_a_rule_are_its_own_rates(bounds, flipped, ax):
    y = ~Y if flipped else Y
    rule = Window(*bounds, labels=(False, True), lower_is_positive=flipped)
    plot.roc_curve(curves.roc_curve(y, SCORE, lower_is_positive=flipped), rule=rule, ax=ax)
    marks = [line.get_xydata()[0] for line in ax.lines if line.get_gid() == "rule"]
    answers = np.array(rule.decide(SCORE).to_list())
    rule_out, rule_in = np.not_equal(answers, False), np.equal(answers, True)
    for mark, positive in (marks[0], rule_out), (marks[-1], rule_in):
        assert mark == pytest.approx([positive[~y].mean(), positive[y].mean()])
    assert ("Abstain on" in legend(ax)) == (bounds[0] < bounds[1])


def test_a_rule_out_has_one_mark(ax):
    plot.roc_curve(curves.roc_curve(Y, SCORE), rule=Window(0.1, np.inf), hull=False, ax=ax)
    assert "Rule out if < 0.1" in legend(ax)
    assert "Rule in" not in legend(ax)
    assert "hull" not in legend(ax)


def test_the_decision_curve_says_what_becomes_of_abstentions(ax):
    curve = curves.decision_curve(Y, SCORE, rule=Window(0.1, 0.7, labels=(False, True)))
    plot.decision_curve(curve, abstentions=["untreated", "resolved"], ax=ax)
    lines = {line.get_label().rpartition(") ")[2]: line.get_ydata() for line in ax.lines}
    for name, values in {
        "Treat all": curve.treat_all,
        "Treat none": curve.treat_none,
        "Model": curve.net_benefit,
        "not treated": curve.rule_untreated,
        "resolved without error": curve.rule_resolved,
    }.items():
        assert np.array_equal(lines.pop(name), values)
    assert not lines


COSTS = Costs(false_negative="amount + fee", false_positive=10, abstain=2)
BY_AMOUNT = ExpectedCost([0, 1], [0, 1], COSTS, labels=("ok", "fraud"))
AMOUNTS = {"amount": (0, 5000), "fee": 1}


def test_each_region_holds_the_rows_that_get_its_action(ax):
    plot.decision_regions(BY_AMOUNT, amounts=AMOUNTS, ax=ax)
    regions = {c.get_gid(): c.get_paths()[0] for c in ax.collections if c.get_gid()}
    rng = np.random.default_rng(0)
    data = {"p": rng.uniform(0.01, 0.99, 300), "amount": 10 ** rng.uniform(-1, 3.5, 300)}
    answers = BY_AMOUNT.decide("p", data=data | {"fee": np.ones(300)}).to_list()
    for gid, answer in {"action 0": "ok", "action 1": "fraud", "action -1": None}.items():
        inside = regions[gid].contains_points(np.column_stack([*data.values()]))
        assert inside.any()
        assert (inside != np.equal(answers, answer)).sum() <= 2
    assert ax.get_ylabel() == "amount (at fee = 1)"


def test_regions_take_their_amounts_and_dots_from_the_rows(ax):
    rng = np.random.default_rng(0)
    data = {"p": rng.random(4000) ** 8, "size": rng.lognormal(3, 2, 4000)}
    data["y"] = rng.random(4000) < data["p"]
    costs = Costs(false_negative="size", false_positive=10, abstain=1)
    rule = abstain.fit("y", "p", costs, data=data, method="expected_cost")
    negatives, positives = plot.decision_regions(rule, data=data, ax=ax).collections[-2:]
    assert ax.get_ylim() == (data["size"].min(), data["size"].max())
    assert np.array_equal(positives.get_offsets()[:, 1], data["size"][data["y"]])
    assert f"({len(negatives.get_offsets()):,} of {(~data['y']).sum():,})" in legend(ax)


@pytest.mark.parametrize(
    "draw",
    [
        lambda **o: plot.roc_curve(curves.roc_curve(Y, SCORE), **o),
        lambda **o: plot.window_roc(curves.window_roc(Y, SCORE, resolution=20), **o),
        lambda **o: plot.cost_curve(curves.cost_curve(Y, SCORE), **o),
        lambda **o: plot.decision_curve(curves.decision_curve(Y, SCORE), **o),
        lambda **o: plot.trade_off(curves.trade_off(Y, SCORE, resolution=2), "fnr", **o),
        lambda **o: plot.cost_surface(curves.cost_surface(Y, SCORE, resolution=4), **o),
        lambda **o: plot.score_histogram(Window(0.2, 0.7), Y, SCORE, **o),
        lambda **o: plot.decision_regions(BY_AMOUNT, amounts=AMOUNTS, **o),
    ],
)
def test_class_names_are_drawn_as_text(draw, ax):
    draw(class_names=("benign {0}", ODD), ax=ax)
    words = ax.get_xlabel() + ax.get_ylabel() + (legend(ax) if ax.get_legend() else "")
    assert r"_cost in \$\bad{" in words
    for wrong in ("ab", ["a"], {0: "a", 1: "b"}, 2):
        with pytest.raises(InputError, match="negative class's name and then"):
            draw(class_names=wrong, ax=Figure().add_subplot())


def test_wrong_arguments_are_named():
    with pytest.raises(InputError, match="abstain.curves.roc_curve"):
        plot.roc_curve(SCORE)
    with pytest.raises(InputError, match="Choose from 'cost', 'abstention'"):
        plot.cost_surface(curves.cost_surface(Y, SCORE), "abstain")
    with pytest.raises(InputError, match="draws a Window"):
        plot.score_histogram(abstain.Gate(0.5), Y, SCORE)
    with pytest.raises(InputError, match="Did you mean 'treated'"):
        plot.decision_curve(curves.decision_curve(Y, SCORE), abstentions="treat")


def test_a_rule_that_does_not_belong_on_the_curve_is_refused():
    benign = abstain.fit("diagnosis", 1 - SCORE, abstain.Budget(0.1), data=DATA, pos_label="benign")
    curve = curves.roc_curve(DATA["diagnosis"], SCORE, pos_label="malignant")
    for rule, message in [
        (benign, "pos_label='benign'"),
        (Window(0.2, 0.7, lower_is_positive=True), "both have lower_is_positive"),
        (BY_AMOUNT, "marked with a Window"),
    ]:
        with pytest.raises(InputError, match=message):
            plot.roc_curve(curve, rule=rule)


@pytest.mark.parametrize(
    ("rule", "amounts", "message"),
    [
        (Window(0, 1), None, "use score_histogram"),
        (BY_AMOUNT, None, "Say which amounts"),
        (BY_AMOUNT, {"amount": (1, 9)}, "a number for any other"),
        (BY_AMOUNT, {"amuont": (1, 9)}, "Did you mean 'amount'"),
        (BY_AMOUNT, {"amount": (9, 1), "fee": 1}, "a lower and a higher"),
    ],
)
def test_regions_that_cannot_be_drawn_are_refused(rule, amounts, message):
    with pytest.raises(InputError, match=message):
        plot.decision_regions(rule, amounts=amounts, ax=Figure().add_subplot())


@pytest.fixture(scope="module")
def status():
    """Ten days, on the last four of which the labels are reversed."""
    rule = abstain.fit(Y, SCORE, abstain.Target(error=0.05))
    day = np.arange(10).repeat(len(Y))
    times = np.datetime64("2026-03-01") + day.astype("timedelta64[D]")
    return abstain.monitor(rule, np.tile(Y, 10) ^ (day >= 6), np.tile(SCORE, 10), time=times)


def test_a_monitor_shows_the_figure_whose_alarm_rang(status, ax):
    observed, limit, alarm = plot.monitor(status, ax=ax).lines
    assert np.array_equal(observed.get_ydata(), status.to_table()["error"])
    assert (limit.get_ydata()[0], alarm.get_xdata()[0]) == (0.05, 6)
    assert ax.xaxis.get_major_formatter()(6) == "2026-03-07"


def test_a_monitor_draws_any_column_of_its_table(status, ax):
    observed, *limits = plot.monitor(status, "shares: abstain", ax=ax).lines
    assert np.array_equal(observed.get_ydata(), status.to_table()["shares: abstain"])
    assert legend(ax) == "Observed | 95% interval | Limit"
    assert all(0 <= line.get_ydata()[0] <= 1 for line in limits)
    with pytest.raises(InputError, match="'error'"):
        plot.monitor(status, "eror")
    with pytest.raises(InputError, match="what abstain.monitor returns"):
        plot.monitor(status.to_table())
