"""What each resample keeps, and what the mean of their windows must."""

import numpy as np
import pytest

from abstain._goals.prices import prices_of
from abstain._solve.sample import Sample
from abstain._solve.window.bagging import RESAMPLES, bagged

SAMPLE = Sample(np.arange(20.0), np.arange(20) % 7 == 6, prices_of(None, (0, 1)))


def test_every_resample_keeps_each_classes_weight():
    totals = []

    def solver(tally):
        totals.append(tally.sums[:2].sum(axis=1))
        return 0, 0

    bagged(SAMPLE, solver, 0)
    assert np.array(totals) == pytest.approx(np.tile([18, 2], (RESAMPLES + 1, 1)))


def test_a_mean_window_over_the_budget_is_narrowed():
    assert bagged(SAMPLE, lambda _: (4, 14), 0, budget=0.2)[1] == (7, 11)
