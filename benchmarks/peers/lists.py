"""The mean length of lists that hold the true class often enough, on real scores."""

import sys
import warnings
from functools import partial

import numpy as np
from mapie.classification import SplitConformalClassifier
from sklearn.base import BaseEstimator, ClassifierMixin

import abstain
from benchmarks.peers.settings import print_versions
from benchmarks.shortlists import FILES, halves, real_scores
from benchmarks.timing import print_table

LEVEL, RUNS = 0.95, 20


class Given(ClassifierMixin, BaseEstimator):
    """Returns its input as the probabilities."""

    def fit(self, X, y=None):
        self.classes_, self.n_features_in_ = np.arange(X.shape[1]), X.shape[1]
        return self

    def predict_proba(self, X):
        return X / X.sum(axis=1, keepdims=True)

    def predict(self, X):
        return X.argmax(axis=1)


def ours(y, p, new, level):
    goal = abstain.Target(overall_error=round(1 - level, 6))
    return abstain.fit_shortlist(y, p, goal, classes=range(p.shape[1])).decide(new).mask


def mapie(y, p, new, level, score, last=True):
    model = SplitConformalClassifier(
        Given().fit(p), confidence_level=level, conformity_score=score, prefit=True, random_state=0
    )
    options = {} if score == "lac" else {"include_last_label": last}
    return model.conformalize(p, y).predict_set(new, conformity_score_params=options)[1][..., 0]


ROUTES = {
    "abstain": ours,
    "MAPIE, LAC": partial(mapie, score="lac"),
    "MAPIE, APS": partial(mapie, score="aps", last="randomized"),
    "MAPIE, RAPS": partial(mapie, score="raps", last="randomized"),
}


def rows(folder):
    for name in FILES:
        y, p = real_scores(folder, name)
        for called, route in ROUTES.items():
            found = []
            for a, b in halves(len(y), RUNS):
                mask = route(y[a], p[a], p[b], LEVEL)
                held, length = mask[np.arange(len(b)), y[b]], mask.sum(axis=1)
                by_class = np.bincount(y[b], held) / np.bincount(y[b])
                found.append([length.mean(), held.mean(), *by_class])
            length, coverage, *by_class = np.mean(found, axis=0)
            yield name, called, f"{length:.3f}", f"{coverage:.1%}", f"{min(by_class):.1%}"


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    print_versions("mapie")
    names = ["Mean length", "Coverage", "Worst class's coverage"]
    print_table(["Scores", "Route", *names], rows(sys.argv[1]))
