"""Curves and reports on sources that are not loaded."""

import duckdb
import numpy as np
import pytest

import abstain
from abstain import Costs, curves
from tests.report.test_report import KINDS, rows, text

pl = pytest.importorskip("polars")
DATA = rows(40_000, seed=3)


def lazily(engine, data):
    frame = pl.DataFrame(data)
    return frame.lazy() if engine == "polars" else duckdb.connect().from_arrow(frame.to_arrow())


@pytest.mark.parametrize("engine", ["polars", "duckdb"])
def test_binned_curves_say_so_and_are_close(engine):
    source, options = lazily(engine, DATA), {"sample_weight": "w", "prevalence": 0.1}
    for make, figure in [
        (curves.roc_curve, "area"),
        (curves.window_roc, None),
        (curves.cost_curve, "area"),
        (curves.cost_surface, "volume"),
        (curves.probability_cost_surface, "volume"),
        (curves.risk_coverage, "aurc"),
    ]:
        binned, exact = (make("y", "a", data=data, **options) for data in (source, DATA))
        assert (binned.binned, exact.binned) == (True, False)
        if figure:
            assert getattr(binned, figure) == pytest.approx(getattr(exact, figure), rel=2e-3)


@pytest.mark.parametrize("hit", [0, 0.7, "0.1*amount"])
def test_each_binned_point_is_true_of_its_rule(hit):
    data = DATA | {"a": -DATA["a"]}
    costs = Costs(false_negative="amount + 2", false_positive=2, abstain=0.5, true_positive=hit)
    curve = curves.trade_off(
        "y", "a", costs=costs, resolution=5, data=lazily("polars", data), lower_is_positive=True
    )
    results = [abstain.evaluate(rule, "y", data=data) for rule in curve.rules]
    assert curve.cost == pytest.approx([result.cost for result in results])
    assert curve.abstention == pytest.approx([result.abstention for result in results])


def test_few_distinct_scores_are_not_binned():
    data = DATA | {"a": DATA["a"].round()}
    lazy, exact = (curves.cost_surface("y", "a", data=d) for d in (lazily("polars", data), data))
    assert not lazy.binned
    assert np.array_equal(lazy.lower, exact.lower)


@pytest.mark.parametrize("kind", ["window", "mixture", "expected cost", "vote", "gate", "cascade"])
def test_a_report_on_bins_has_the_rules_exact_figures(kind):
    rule = KINDS[kind]()
    binned, exact = (abstain.report(rule, data=d) for d in (lazily("duckdb", DATA), DATA))
    assert text(binned, "counts") == text(exact, "counts")
    assert "fine bins" in text(binned, "cautions")
    assert "Sure of a saving" in text(binned, "certainty")
    assert "fine bins" not in text(exact, "cautions")
