"""The path that avoids a sort returns the very rule that a full sort does."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import abstain
from abstain import Budget, Costs, InfeasibleError, Target
from abstain._goals.prices import prices_for
from abstain._solve.narrowing import in_memory
from abstain._solve.narrowing.grid import grid_for
from abstain._solve.narrowing.undecided import to_open
from abstain._solve.sample import Sample
from abstain._solve.tally import joined
from abstain._solve.window.exact import solve
from tests import brute

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

COSTS = Costs(false_negative=5, false_positive=1, abstain=0.3)
BY_ROW = Costs(false_negative="u + 1", false_positive="v", abstain="0.1*u + 0.2")
GOALS = [
    COSTS,
    BY_ROW,
    Costs(error=1, abstain=0.5),
    Costs(false_negative=1e18, false_positive=1, abstain=0.3),
    Budget(0, costs=COSTS),
    Budget(0.05),
    Budget(1),
    Budget(0.25, costs=COSTS),
    Budget(0.25, costs=BY_ROW),
    Budget(0.3, costs=Costs(false_negative="u", false_positive="v + 1")),
    Target(error=0.05),
    Target(error=0.25),
    Target(error=0),
    Target(improvement=0.3, costs=Costs(false_negative="u", false_positive=2)),
    Target(npv=0.98),
    Target(fpr=0.01),
    Target(npv=0.95, ppv=0.8),
    Target(fnr=0.1, fpr=0.1, error=0.1),
    Target(overall_error=0.03),
    Target(overall_error=0.3, npv=0.9),
    Target(fnr=0.05, max_abstention=0),
    Target(error=0.03, minimize="cost", costs=COSTS),
    Target(improvement=0.3, ppv=0.8, max_abstention=0.25, costs=BY_ROW),
    Target(fnr=0.02, fpr=0.02, max_abstention=0.1),
]
SHAPES = {
    "margins": lambda x: x,
    "piled": lambda x: expit(15 * (x - 1)),
    "coarse": lambda x: expit(2 * x - 2).round(2),
    "coarse but for a few": lambda x: np.where(np.sin(1e6 * x) > 0.9999, x, x.round(1)),
    "odds": lambda x: np.exp(30 * x),
    "log-probabilities": lambda x: -np.logaddexp(0, -20 * x),
    "float32": lambda x: expit(5 * x).astype(np.float32),
    "a heavy tie": lambda x: np.where(abs(x - 1) < 0.5, 1.0, x),
    "infinities": lambda x: np.where(abs(x - 1) > 2, np.sign(x) * np.inf, x),
    "noise": lambda x: np.sin(1e6 * x),
    "neighbouring floats": lambda x: 1e17 + 16 * (100 * x).round(),
}


def outcome(*arguments, **options):
    try:
        rule = abstain.fit(*arguments, **options)
    except InfeasibleError as error:
        return str(error)
    return rule, rule.notes, pytest.approx(list(rule.shares.values()))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("variant", ["plain", "weighted", "reversed"])
def test_binned_fit_equals_sorted_fit(shape, variant, monkeypatch):
    rng = np.random.default_rng(len(shape))
    size = 12_000
    y = rng.random(size) < 0.2
    score = SHAPES[shape](rng.normal(2.0 * y))
    options = {"data": {"u": rng.exponential(4, size), "v": rng.integers(0, 4, size)}}
    if variant == "weighted":
        options |= {"sample_weight": rng.integers(0, 4, size) / 10, "prevalence": 0.3}
    if variant == "reversed":
        score, options["lower_is_positive"] = -score, True
    sorted_fits = [outcome(y, score, goal, **options) for goal in GOALS]
    for name, value in {"SORT_UP_TO": 200, "CHUNK": 5000, "BINS": 64}.items():
        monkeypatch.setattr(in_memory, name, value)
    for goal, expected in zip(GOALS, sorted_fits, strict=True):
        found = outcome(y, score, goal, **options)
        assert found[:2] == expected[:2] if isinstance(found, tuple) else found == expected, goal


@pytest.mark.parametrize("goal", [COSTS, Budget(0.05), Target(error=0.02)])
def test_a_large_fit_sorts_few_rows_and_equals_a_full_sort(goal):
    rng = np.random.default_rng(0)
    y = rng.random(400_000) < 0.1
    sample = Sample(expit(12 * rng.normal(2.0 * y) - 12), y, prices_for(goal, (0, 1)))
    few, full = in_memory.tally_for(sample, [goal]), sample.tally()
    assert len(few) < len(full) / 5
    assert [*map(few.threshold, solve(few, goal))] == [*map(full.threshold, solve(full, goal))]


@pytest.mark.parametrize("shape", ["margins", "coarse but for a few"])
def test_chunks_lose_no_weight(shape, monkeypatch):
    rng = np.random.default_rng(0)
    y = rng.random(100_000) < 0.1
    score, weight = SHAPES[shape](rng.normal(2.0 * y)), rng.random(len(y))
    sample = Sample(score, y, prices_for(COSTS, (0, 1)), weight)
    monkeypatch.setattr(in_memory, "CHUNK", 5000)
    assert in_memory.tally_for(sample, [COSTS]).weight.sum() == pytest.approx(weight.sum())


def test_a_flat_objective_keeps_the_tie_rule():
    y = np.arange(60_000) % 2
    assert abstain.fit(y, np.arange(60_000), Costs(error=1, abstain=0.5)).upper == 0.5


@settings(max_examples=600)
@given(brute.tables(24), st.sampled_from(GOALS), st.integers(2, 5))
def test_bounds_keep_every_tie_whatever_the_bins(table, goal, width):
    columns = {name: np.array(values, dtype=float) for name, values in table.items()}
    prices = prices_for(goal, (0, 1))
    full = Sample(columns["score"], columns["y"] > 0, prices, columns["weight"], (1, 1), columns)
    full = full.tally()

    def refine(tally, opened):
        return joined(
            [
                full.take((full.low >= tally.low[g]) & (full.low <= tally.high[g]))
                if opened[g]
                else tally.take(slice(g, g + 1))
                for g in range(len(tally))
            ]
        )

    def thresholds(tally):
        try:
            return [*map(tally.threshold, solve(tally, goal))]
        except InfeasibleError as error:
            return str(error)

    bins = full.merged(np.arange(0, len(full), width))
    while (opened := to_open(bins, [goal])).any():
        bins = refine(bins, opened)
    assert thresholds(bins) == thresholds(full)


finite = st.floats(allow_nan=False, allow_infinity=False)


@settings(max_examples=400)
@given(
    st.sampled_from([finite, st.floats(0, 1), st.floats(-9, 9)]).flatmap(
        lambda floats: st.lists(floats, min_size=4, unique=True)
    ),
    st.integers(4, 300),
)
def test_a_grid_knows_the_exact_edges_of_its_bins(scores, bins):
    scores = np.sort(scores)
    grid = grid_for(scores, bins)
    low, high = grid.bounds(scores[0], scores[-1])
    at = grid.bins(scores)
    assert (low[at] <= scores).all()
    assert (scores <= high[at]).all()
    real = low <= high
    assert (grid.bins(low)[real] == np.arange(grid.size)[real]).all()
    assert (grid.bins(high)[real] == np.arange(grid.size)[real]).all()
