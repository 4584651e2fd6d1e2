"""Section 6.5: voting and separate-and-conquer against the best single model, on held-out rows."""

import numpy as np

import abstain
from experiments import common

COMBINERS = {
    "Best single model": {"combine": "best"},
    "Direct sum, weights 4.3": {"combine": "sum", "weighting": "inverse"},
    "Direct sum, weights 4.4": {"combine": "sum", "weighting": "others"},
    "Majority, weights 4.3": {"combine": "majority", "weighting": "inverse"},
    "Majority, weights 4.4": {"combine": "majority", "weighting": "others"},
    "Conquer": {"combine": "conquer"},
    "Conquer, modification 1": {"combine": "conquer", "abstain_factor": 0.9},
    "Conquer, modification 2": {"combine": "conquer", "ramp": 5},
}


class Results:
    """Each combiner's `cost` and `abstention`, indexed [combiner, mu, nu], for nu up to 1/2."""

    def __init__(self, scored, steps, jobs):
        self.mu = np.arange(1, steps + 1) / steps
        self.nu = self.mu / 2
        calls = [(scored, mu, self.nu) for mu in self.mu]
        measured = np.array(common.run_all("Combining", _at_mu, calls, jobs))
        self.cost, self.abstention = measured.transpose(3, 2, 0, 1)

    def table(self):
        can_pay = self.nu < (self.mu / (1 + self.mu))[:, None] - 1e-9
        return [
            {
                "Combiner": name,
                "Abstention can pay": self._against_best(cost, can_pay),
                "Abstention there": f"{abstention[can_pay].mean():.0%}",
                "It cannot pay": self._against_best(cost, ~can_pay),
            }
            for name, cost, abstention in zip(COMBINERS, self.cost, self.abstention, strict=True)
        ]

    def _against_best(self, cost, region):
        change = cost[region] / self.cost[0][region] - 1
        return f"{change.mean():+.1%} ({(change < -1e-9).sum()} of {region.sum()})"


def _at_mu(scored, mu, nus):
    goals = [abstain.Costs(false_negative=1, false_positive=mu, abstain=nu) for nu in nus]
    return [[_held_out(scored, goal, how) for how in COMBINERS.values()] for goal in goals]


def _held_out(scored, goal, options):
    """The cost and the abstention, over the test rows of all outer folds."""
    total = np.zeros(2)
    for margins, inner, test in scored.splits():
        rule = abstain.fit_ensemble(
            scored.y[inner], margins[inner], goal, method="exact", **options
        )
        result = abstain.evaluate(rule, scored.y[test], margins[test])
        total += test.mean() * np.array([result.cost, result.abstention])
    return total
