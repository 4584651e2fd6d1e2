"""How often the report's 95% interval holds the true saving against the best single threshold."""

import numpy as np
from scipy.special import ndtr

from abstain import Costs, Window
from abstain._assess.evaluate import given_for
from abstain._report.evidence import evidence_for
from abstain._rows.opening import open_rows
from benchmarks.timing import print_table, workload

RUNS = 1000
SETTINGS = [
    (0.3, 5, 2, 0.6, Window(0.4, 1.8)),
    (0.01, 100, 10, 1, Window(1.0, 4.4)),
]


def true_cost(prevalence, false_negative, false_positive, review, lower, upper):
    missed, false_alarms = prevalence * ndtr(lower - 2), (1 - prevalence) * ndtr(-upper)
    under = [prevalence * ndtr(t - 2) + (1 - prevalence) * ndtr(t) for t in (lower, upper)]
    return false_negative * missed + false_positive * false_alarms + review * (under[1] - under[0])


def evidence(rule, y_true, y_score, costs, data=None):
    with open_rows(given_for(rule, y_true, y_score, data, None, costs)) as rows:
        return evidence_for(rule, rows, costs, 0.95)


def coverage(setting, rows, runs):
    """The shares of intervals that hold the truth, lie above it, and lie below it."""
    *world, rule = setting
    prevalence, false_negative, false_positive, review = world
    costs = Costs(false_negative=false_negative, false_positive=false_positive, abstain=review)
    thresholds = np.linspace(-2, 6, 4001)
    truth = true_cost(*world, thresholds, thresholds).min()
    truth -= true_cost(*world, rule.lower, rule.upper)
    samples = (workload(rows, prevalence, seed)[:2] for seed in range(runs))
    low, high = np.transpose([evidence(rule, *sample, costs).interval for sample in samples])
    return np.mean([(low <= truth) & (truth <= high), low > truth, high < truth], axis=1)


def measured():
    for setting in SETTINGS:
        for rows in (1000, 10_000):
            shares = (f"{share:.1%}" for share in coverage(setting, rows, RUNS))
            yield f"{setting[0]:.0%}", f"{rows:,}", *shares


if __name__ == "__main__":
    print_table(["Positives", "Rows", "Holds it", "Overstates it", "Understates it"], measured())
