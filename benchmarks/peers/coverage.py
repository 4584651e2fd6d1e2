"""The true share of rows answered by each certified rule, and how often it misses its limit.

A route takes labels, scores and a limit on the error, and returns a window or `None`.
"""

import sys
import time
import warnings
from functools import partial
from itertools import product

import numpy as np
from mapie.risk_control import BinaryClassificationController, BinaryRisk
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from zugzwang.core import UncertifiableRiskError, certify_threshold

import abstain
from benchmarks.peers.settings import SETTINGS, print_versions
from benchmarks.timing import print_table

CONFIDENCE, LIMITS, SIZES = 0.95, (0.02, 0.05), (1_000, 10_000)
# Every window answers some rows: one that answers none gets a p-value of NaN, after which MAPIE
# certifies nothing.
LOWER, UPPER = expit(np.arange(-4.5, 1.1, 0.25)), expit([*np.arange(0, 6.1, 0.5), np.inf])
WINDOWS = np.array([(lower, upper) for lower in LOWER for upper in UPPER if lower <= upper])
ERROR = BinaryRisk(
    risk_occurrence=lambda truth, said: said != truth,
    risk_condition=lambda truth, said: ~np.isnan(said),
    higher_is_better=False,
)


def ours(y, p, limit):
    try:
        rule = abstain.fit(y, p, abstain.Target(error=limit, confidence=CONFIDENCE))
    except abstain.InfeasibleError:
        return None
    return rule.lower, rule.upper


def zugzwang(y, p, limit):
    try:
        found = certify_threshold(np.maximum(p, 1 - p), (p >= 0.5) != y, limit, 1 - CONFIDENCE)
    except UncertifiableRiskError:
        return None
    return 1 - found.threshold, found.threshold


def zugzwang_recalibrated(y, p, limit):
    """A tenth of the rows recalibrate the score, since its one threshold is symmetric."""
    x, cut = logit(p)[:, None], len(y) // 10
    model = LogisticRegression(C=100).fit(x[:cut], y[:cut])
    ends = zugzwang(y[cut:], model.predict_proba(x[cut:])[:, 1], limit)
    return ends and expit((logit(ends) - model.intercept_[0]) / model.coef_[0, 0])


def mapie(y, p, limit, learning=0.0):
    """Holm's correction over every window, or a sequence that a share of the rows learn."""
    controller = BinaryClassificationController(
        lambda p, lower, upper: np.where((p < lower) | (p >= upper), p >= upper, np.nan),
        ERROR,
        limit,
        CONFIDENCE,
        best_predict_param_choice="abstention_rate",
        list_predict_params=WINDOWS,
        fwer_method="split_fixed_sequence" if learning else "bonferroni_holm",
    )
    if cut := int(learning * len(y)):
        controller.learn_fixed_sequence_order(p[:cut], y[:cut], np.logspace(-8, 0, 17), binary=True)
    return controller.calibrate(p[cut:], y[cut:]).best_predict_param


ROUTES = {
    "abstain": ours,
    "zugzwang": zugzwang,
    "zugzwang, recalibrated": zugzwang_recalibrated,
    "MAPIE, Holm": mapie,
    "MAPIE, learnt sequence": partial(mapie, learning=0.3),
}


def run(route, setting, limit, size, seed):
    """Coverage, whether the limit is missed, and CPU seconds."""
    y, p = setting.draw(size, seed)
    start = time.process_time()
    ends = route(y, p, limit)
    seconds = time.process_time() - start
    answered, error = (0, 0) if ends is None else setting.truth(*ends)
    return answered, error > limit, 1000 * seconds


def rows(size: int, runs: int):
    def shares(values, digits=0):
        return [f"{value:.{digits}%}" for value in values]

    results, best = [], []
    for index, (setting, limit) in enumerate(product(SETTINGS, LIMITS)):
        seeds = range(index * runs, (index + 1) * runs)
        results.append(
            [
                [run(route, setting, limit, size, seed) for seed in seeds]
                for route in ROUTES.values()
            ]
        )
        best.append(setting.best_coverage(limit))
        coverage = np.array(results[-1])[..., 0].mean(axis=-1)
        yield f"Answered: {setting.name}, error at most {limit:.0%}", *shares([best[-1], *coverage])
    coverage, missed, milliseconds = np.moveaxis(results, -1, 0)  # cells x routes x runs
    variance = coverage.var(axis=-1, ddof=1).mean(axis=0) / (runs * len(best))
    yield "**Answered: mean**", *shares([np.mean(best), *coverage.mean(axis=(0, -1))])
    yield "Standard error of that mean", "", *shares(np.sqrt(variance), 1)
    yield "Samples whose rule breaks the limit", "", *shares(missed.mean(axis=(0, -1)), 1)
    yield "Median CPU time", "", *(f"{ms:.0f} ms" for ms in np.median(milliseconds, axis=(0, -1)))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # MAPIE warns whenever it certifies nothing
    print_versions("zugzwang", "mapie")
    for size in SIZES:
        print_table([f"From {size:,} rows", "Best possible", *ROUTES], rows(size, int(sys.argv[1])))
