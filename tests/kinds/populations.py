"""A simulated population for each kind of rule, and how to fit the kind on it."""

from functools import partial

import numpy as np
from scipy.special import expit

from abstain import Stage, fit_cascade, fit_ensemble, fit_gate, fit_multiclass


def population(kind, rows, seed=0):
    """Labels, scores, and the options that go with them."""
    rng = np.random.default_rng(seed)
    if kind == "multiclass":
        proba = rng.dirichlet([0.15] * 3, rows)
        return (proba.cumsum(axis=1)[:, :2] < rng.random((rows, 1))).sum(axis=1), proba
    if kind == "ensemble":
        y = rng.integers(0, 2, rows)
        return y, rng.normal(np.outer(y, [2.0, 1.8, 1.5]))
    scores = rng.normal([2, 3], 1.5, (rows, 2))
    right = rng.random((rows, 2)) < expit(scores)
    return (right, scores) if kind == "cascade" else (right[:, 0], scores[:, 0])


def cascade(right, scores, goal):
    return fit_cascade([Stage(right[:, s], scores[:, s], [0.01, 0.04][s]) for s in (0, 1)], goal)


FITS = {
    "gate": ("gate", {}),
    "shared": ("multiclass", {"classes": range(3), "gate_on": "entropy"}),
    "per class": ("multiclass", {"classes": range(3), "per_class": True}),
    "cascade": ("cascade", {"stage_costs": [0.01, 0.04]}),
    **{c: ("ensemble", {"combine": c}) for c in ("best", "sum", "majority", "conquer", "mixture")},
}


def fitter(name):
    kind, options = FITS[name]
    fit = {"gate": fit_gate, "multiclass": fit_multiclass, "ensemble": fit_ensemble}.get(kind)
    return kind, partial(fit, **options) if fit else cascade
