"""With room for only a few rows at a time, narrowing still ends on the full sort's window."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abstain import Budget, Costs, InfeasibleError, Target
from abstain._fit.window.from_cuts import best_window
from abstain._goals.prices import prices_for
from abstain._solve.narrowing import in_store, sweep
from abstain._solve.narrowing.counted import CountedTally, grouped
from abstain._solve.sample import Sample
from tests import brute
from tests.solve.test_narrowing_in_memory import GOALS

FLAT = [
    Costs(error=1, abstain=0.5),
    Costs(error=1, abstain=0.3),
    Costs(error=1, abstain=0.7),
    Budget(0.3),
    Budget(0.1, costs=Costs(error=1, abstain=0.3)),
    Target(error=0.49),
    Target(error=0.1),
    Target(improvement=0.01),
    Target(npv=0.5, ppv=0.5),
    Target(overall_error=0.2),
    Target(fnr=0.3, max_abstention=0),
]


class Store:
    def __init__(self, sample, bins):
        self.rows, self.bins, self.reads = sample.ordered(), bins, []

    def _read(self, spans, bins):
        score, ends = self.rows.score, zip(spans.tally.low, spans.tally.high, strict=True)
        parts = (self.rows.take(((score >= a) & (score <= b)).nonzero()[0]) for a, b in ends)
        counted = CountedTally.joined([grouped(part, bins) for part in parts])
        self.reads.append(len(counted))
        return counted

    def split(self, spans):
        return self._read(spans, self.bins)

    def exact(self, spans):
        return self._read(spans, None)


def outcome(tally, goal, flipped):
    try:
        window = best_window(tally, goal, (0, 1), flipped, weighted=True)
    except InfeasibleError as error:
        return str(error)
    return window


def check(sample, goal, block, bins, flipped=False, stalls=0):
    store = Store(sample, bins)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(in_store, "EXACT_UP_TO", 0)
        patch.setattr(in_store, "MOST_STALLS", stalls)
        patch.setattr(sweep, "BLOCK", block)
        counted = in_store.narrowed_in_store(grouped(store.rows, bins), [goal], store, flipped)
    assert outcome(counted.tally, goal, flipped) == outcome(sample.tally(), goal, flipped)
    assert counted.rows.sum() == len(sample)
    return counted, store


@settings(max_examples=500)
@given(brute.tables(24), st.sampled_from(GOALS + FLAT), st.integers(2, 8), st.booleans())
def test_blocks_keep_every_tie(table, goal, block, flipped):
    columns = {name: np.array(values, dtype=float) for name, values in table.items()}
    prices = prices_for(goal, (0, 1))
    sample = Sample(columns["score"], columns["y"] > 0, prices, columns["weight"], (1, 1), columns)
    check(sample.take(columns["weight"].nonzero()[0]), goal, block, 2, flipped)


@pytest.mark.parametrize("goal", GOALS + FLAT, ids=str)
def test_patterns_that_leave_every_bin_undecided(goal):
    rng = np.random.default_rng(0)
    for trial in range(6):
        size = int(rng.integers(200, 400))
        y = np.resize(rng.random(int(rng.integers(2, 7))) < 0.5, size) ^ (
            rng.random(size) < trial / 200
        )
        columns = {"u": rng.integers(0, 3, size) * 1.0, "v": rng.integers(0, 2, size) * 1.0}
        weight = rng.choice([0.1, 1, 3], size) if trial % 3 == 2 else None
        sample = Sample(np.arange(size) * 1.0, y, prices_for(goal, (0, 1)), weight, (1, 1), columns)
        check(sample, goal, 40, 12, flipped=trial % 2 == 1, stalls=trial % 3)


@pytest.mark.parametrize("goal", FLAT, ids=str)
def test_a_flat_objective_takes_passes_in_proportion_and_keeps_few_groups(goal):
    size, block = 40_000, 2_000
    sample = Sample(np.arange(size) * 1.0, np.arange(size) % 2 == 1, prices_for(goal, (0, 1)))
    counted, store = check(sample, goal, block, 50, stalls=2)
    assert max(store.reads, default=0) <= 2 * block
    assert len(store.reads) <= 12 * size / block
    assert len(counted) < size / 40
