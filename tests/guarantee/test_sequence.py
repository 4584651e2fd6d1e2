"""The binomial test, the order of testing and the counts, each against a plain restatement."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from abstain._guarantee.binomial import fewest_trials, most_bad, p_value, trials_needed, upper_bound
from abstain._guarantee.sequence import Counts, Rate, fixed_sequence_test, frontier


@given(st.integers(0, 300), st.floats(0.001, 0.999), st.sampled_from([0.01, 0.05, 0.3]))
def test_the_test_is_the_binomial_tail(trials, rate, risk):
    bad = np.arange(trials + 1.0)
    tail = binom.cdf(bad, trials, rate)
    assert p_value(bad, np.full_like(bad, trials), rate) == pytest.approx(tail, abs=1e-12)
    if not np.isclose(tail, risk).any():
        assert most_bad(trials, rate, risk) == (tail <= risk).sum() - 1
    bounds = upper_bound(bad, np.full_like(bad, trials), risk)
    assert binom.cdf(bad[:-1], trials, bounds[:-1]) == pytest.approx(risk)
    assert bounds[-1] == 1


def test_flawless_rows_needed():
    assert [fewest_trials(rate, 0.05) for rate in (0.05, 0.02, 0.01)] == [59, 149, 299]
    assert (most_bad(298, 0.01, 0.05), most_bad(299, 0.01, 0.05)) == (-1, 0)


def test_billions_of_trials():
    assert upper_bound(np.array(1e8), np.array(1e10), 0.05) == pytest.approx(0.0100016, abs=1e-7)


@pytest.mark.parametrize(("true", "rate"), [(0.01, 0.02), (0.04, 0.05), (0.1, 0.3), (0.001, 0.01)])
def test_the_trials_needed_give_the_power(true, rate):
    trials = int(trials_needed(np.array(true), rate, 0.05))
    assert 0.85 < binom.cdf(most_bad(trials, rate, 0.05), trials, true) < 0.97


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=25))
def test_the_frontier_is_the_undominated_candidates_by_rising_gain(pairs):
    safe, gain = np.array(pairs, dtype=float).T
    best = {a for a in pairs if not any(b != a and b[0] >= a[0] and b[1] >= a[1] for b in pairs)}
    assert [pairs[k] for k in frontier(safe, gain)] == sorted(best, reverse=True)


def test_testing_stops_at_the_first_failure_of_any_limit():
    trials, nobody = np.full(4, 1000.0), np.zeros(4, dtype=bool)

    def count(error, npv, exempt=nobody):
        rates = {
            "error": Rate(np.array(error), trials, nobody),
            "npv": Rate(np.array(npv), trials, np.array(exempt)),
        }
        return fixed_sequence_test(Counts(1000, trials, rates), {"error": 0.05, "npv": 0.05}, 0.05)

    assert count([0, 0, 0, 38], [0, 0, 0, 0]) == 4
    assert count([0, 0, 39, 0], [0, 0, 0, 0]) == 2
    assert count([0, 0, 0, 0], [0, 39, 0, 0]) == 1
    assert count([0, 0, 0, 0], [0, 39, 0, 0], [False, True, False, False]) == 4
