"""Cost above the optimum, and time, for each way to a three-way rule.

A route takes labels and scores, and returns a function that gives those rows 0, 1 or ABSTAIN.
"""

import sys
from functools import partial
from itertools import product

import numpy as np
from mapie.classification import SplitConformalClassifier
from skfb.estimators import ThresholdFallbackClassifierCV, multi_threshold_predict_or_fallback
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import confusion_matrix_at_thresholds, make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

import abstain
from abstain.sklearn import AbstainingClassifier
from benchmarks.peers.settings import SETTINGS, print_versions
from benchmarks.timing import best_time, print_table

FN, FP, REVIEW, ABSTAIN = 5, 1, 0.3, 2
COSTS = abstain.Costs(false_negative=FN, false_positive=FP, abstain=REVIEW)
PRICES = np.array([[0, FP, REVIEW], [FN, 0, REVIEW]])
# The cost separates into two choices between two actions, so two thresholds make a window.
# Each pair is the regret of calling a negative high, and of calling a positive low.
SIDES = [(REVIEW, FN - REVIEW), (FP - REVIEW, REVIEW)]


class Given(ClassifierMixin, BaseEstimator):
    """Returns its input as the probability, so that only the search for thresholds is timed."""

    def fit(self, X=None, y=None):
        self.classes_, self.n_features_in_ = np.array([0, 1]), 1
        return self

    def predict_proba(self, X):
        return np.hstack([1 - X, X])

    def predict(self, X):
        return (X[:, 0] >= 0.5).astype(int)


class AllRows:
    """One split with every row on both sides: the peers search the rows that they are judged on."""

    n_splits = 1

    def split(self, X, y=None, groups=None):
        yield slice(None), slice(None)

    def get_n_splits(self, X=None, y=None, groups=None):
        return self.n_splits


def mean_cost(y, actions):
    return PRICES[y, actions].mean()


def window(p, lower, upper):
    return lambda: np.select([p < lower, p >= upper], [0, 1], ABSTAIN)


def ours(y, p):
    rule = abstain.fit(y, p, COSTS, method="exact")
    return lambda: rule.decide(p).fill(ABSTAIN)


def our_estimator(y, p):
    model = AbstainingClassifier(FrozenEstimator(Given().fit()), COSTS, method="exact").fit(
        p[:, None], y
    )
    return lambda: model.decide(p[:, None]).fill(ABSTAIN)


def own_scan(y, p):
    _, high_negatives, low_positives, _, thresholds = confusion_matrix_at_thresholds(y, p)
    return window(
        p, *(thresholds[np.argmin(a * high_negatives + b * low_positives)] for a, b in SIDES)
    )


def cutoffs(y, p):
    from optimal_cutoffs import optimize_thresholds

    search = partial(optimize_thresholds, y, p, metric="accuracy", method="sort_scan")
    return window(
        p, *(search(sample_weight=np.take(side, y), comparison=">=").threshold for side in SIDES)
    )


def tuned_threshold(y, p, side):
    regret = np.array([[0, side[0]], [side[1], 0]])
    scoring = make_scorer(lambda truth, said: -regret[truth, said].mean())
    search = TunedThresholdClassifierCV(Given().fit(), scoring=scoring, cv="prefit", refit=False)
    return search.fit(p[:, None], y).best_threshold_


def tuned_twice(y, p):
    return window(p, *(tuned_threshold(y, p, side) for side in SIDES))


def tuned_once(y, p):
    return window(p, *[tuned_threshold(y, p, (FP, FN))] * 2)


def fallback(y, p):
    model = ThresholdFallbackClassifierCV(
        Given(),
        thresholds=np.linspace(0.5, 0.995, 100),
        cv=AllRows(),
        scoring=lambda truth, said: -mean_cost(truth, said),
        fallback_label=ABSTAIN,
        fallback_mode="return",
    )
    return partial(model.fit(p[:, None], y).predict, p[:, None])


def fallback_by_class(y, p):
    """The grid is searched here: the peer's experimental search averages along the wrong axis."""
    decide = partial(
        multi_threshold_predict_or_fallback, Given().fit(), p[:, None], fallback_label=ABSTAIN
    )
    grid = product(1 - np.geomspace(0.5, 0.01, 10), repeat=2)
    return partial(decide, min(grid, key=lambda pair: mean_cost(y, decide(pair))))


def conformal_sets(y, p):
    levels = (1 - np.geomspace(0.005, 0.2, 20)).tolist()
    model = SplitConformalClassifier(Given().fit(), confidence_level=levels, prefit=True)
    _, sets = model.conformalize(p[:, None], y).predict_set(p[:, None])
    options = np.where(sets[:, 0] == sets[:, 1], ABSTAIN, sets[:, 1]).T
    best = min(options, key=partial(mean_cost, y))
    return lambda: best


ROUTES = {
    "`abstain.fit`": ours,
    "`AbstainingClassifier`, frozen model": our_estimator,
    "scikit-learn `confusion_matrix_at_thresholds`, then a scan of one's own": own_scan,
    "optimal-classification-cutoffs, two weighted `sort_scan` fits": cutoffs,
    "scikit-learn `TunedThresholdClassifierCV`, two fits": tuned_twice,
    "scikit-learn `TunedThresholdClassifierCV`, one fit and no abstention": tuned_once,
    "scikit-fallback `ThresholdFallbackClassifierCV`, 100 points": fallback,
    "scikit-fallback, a threshold for each class, 10 x 10 grid": fallback_by_class,
    "MAPIE conformal sets, best of 20 levels": conformal_sets,
}


def optimum(y, p):
    """The least cost of any window, by a running minimum that uses no library under test."""
    negative, positive, review = np.pad(PRICES[y[p.argsort()]], ((1, 0), (0, 0))).cumsum(0).T
    best = np.minimum.accumulate(negative - review) + review + positive[-1] - positive
    return best.min() / len(y)


def rows():
    samples = [setting.draw(100_000) for setting in SETTINGS]
    large = SETTINGS[0].draw(1_000_000)
    sort = best_time(lambda: np.sort(large[1]), 20)
    for name, route in ROUTES.items():
        if route is cutoffs and sys.version_info < (3, 12):
            yield name, "needs Python 3.12 (`--python`)", "", "", ""
            continue
        above = (mean_cost(y, route(y, p)()) / optimum(y, p) - 1 for y, p in samples)
        excess = [f"{abs(share):.1%}" for share in above]
        seconds = best_time(partial(route, *large), 1)
        if seconds < 0.5:
            seconds = best_time(partial(route, *large))
        yield name, *excess, f"{seconds / sort:,.{int(seconds < 10 * sort)}f}"


if __name__ == "__main__":
    newer = ["optimal-classification-cutoffs"] * (sys.version_info >= (3, 12))
    print_versions("scikit-learn", "scikit-fallback", "mapie", *newer)
    names = [f"Extra cost, {setting.name}" for setting in SETTINGS]
    print_table(["Route", *names, "Time in sorts of the scores"], rows())
