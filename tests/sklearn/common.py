"""Data and spies shared by the estimators' tests."""

from typing import ClassVar

import numpy as np
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

from abstain import Costs

COSTS = Costs(false_negative=5, false_positive=1, abstain=0.3)
EVEN = Costs(error=1, abstain=0.2)
X, Y = make_classification(
    400, 5, n_clusters_per_class=1, class_sep=0.8, flip_y=0.03, random_state=1
)
X3, Y3 = make_classification(400, 6, n_informative=4, n_classes=3, random_state=0)
NAMES = np.array(["fraud", "ok", "other"])


def numbered(features):
    """The features behind a first column of row numbers, which `Spy` reads."""
    return np.column_stack([np.arange(len(features)), features])


class Spy(LogisticRegression):
    """Remembers the rows that it was trained on and asked about."""

    fits: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None):
        self.trained_, self.weights_, self.asked_ = X[:, 0].astype(int), sample_weight, []
        self.fits.append(self)
        return super().fit(X[:, 1:], y, sample_weight)

    def predict_proba(self, X):
        self.asked_.append(X[:, 0].astype(int))
        return super().predict_proba(X[:, 1:])


def spied(model, *arguments, **keywords):
    """Fit, and return every `Spy` that was trained."""
    Spy.fits.clear()
    model.fit(*arguments, **keywords)
    return list(Spy.fits)
