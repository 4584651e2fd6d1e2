"""How often the report's 95% interval holds the true saving against the best single threshold."""

import numpy as np
from scipy.special import ndtr

from abstain import Budget, Costs, Window, evaluate, fit
from abstain._assess.evaluate import given_for
from abstain._report.evidence import Evidence
from abstain._rows.opening import open_rows
from benchmarks import DATA
from benchmarks.intervals import BY_AMOUNT, card_fraud, resamples
from benchmarks.timing import print_table, workload

RUNS = 300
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
        return Evidence(rule, rows, costs, 0.95)


def coverage(setting, rows, runs):
    """The shares of intervals that hold the truth, lie above it, and lie below it."""
    *world, rule = setting
    prevalence, false_negative, false_positive, review = world
    costs = Costs(false_negative=false_negative, false_positive=false_positive, abstain=review)
    thresholds = np.linspace(-2, 6, 4001)
    truth = true_cost(*world, thresholds, thresholds).min()
    truth -= true_cost(*world, rule.lower, rule.upper)
    samples = (workload(rows, prevalence, seed)[:2] for seed in range(runs))
    return shares(truth, (evidence(rule, *sample, costs) for sample in samples))


def on_card_fraud(runs):
    """The same with the file as the population, and costs that vary with the amount."""
    data = card_fraud(DATA)
    rule, single = (
        fit("y", "s", g, data=data, method="exact") for g in (BY_AMOUNT, Budget(0, costs=BY_AMOUNT))
    )
    truth = evaluate(single, data=data).cost - evaluate(rule, data=data).cost
    samples = resamples(data, 15_000, runs)
    return shares(truth, (evidence(rule, "y", "s", BY_AMOUNT, sample) for sample, _ in samples))


def shares(truth, results):
    low, high = np.transpose([result.interval for result in results])
    return np.mean([(low <= truth) & (truth <= high), low > truth, high < truth], axis=1)


def measured():
    for setting in SETTINGS:
        for rows in (1000, 10_000):
            found = (f"{share:.1%}" for share in coverage(setting, rows, RUNS))
            yield f"Simulated, {setting[0]:.0%} positive", f"{rows:,}", *found
    yield "Card fraud", "15,000", *(f"{share:.1%}" for share in on_card_fraud(RUNS))


if __name__ == "__main__":
    print_table(["Population", "Rows", "Holds it", "Overstates it", "Understates it"], measured())
