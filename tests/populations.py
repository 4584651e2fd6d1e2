"""Simulated populations: for windows, with exactly known rates, and for each other kind."""

import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit, logit, ndtr

import abstain
from abstain import Stage, fit_cascade, fit_ensemble, fit_gate, fit_multiclass


class Population:
    """A subclass has `draw(rows, rng)`, and `below(t)`: each class's share of all rows under t."""

    def rates(self, rule):
        """The true value of each measure; NaN where there is nothing to divide by."""
        tn, fn = self.below(rule.lower)
        negatives, positives = self.below(np.inf)
        fp, tp = np.subtract((negatives, positives), self.below(rule.upper))
        answered = tn + fn + fp + tp
        with np.errstate(invalid="ignore"):
            return {
                "abstention": 1 - answered,
                "error": (fn + fp) / answered,
                "overall_error": fn + fp,
                "npv": tn / (tn + fn),
                "ppv": tp / (tp + fp),
                "fnr": fn / positives,
                "fpr": fp / negatives,
            }

    def breaks(self, rule, bounds):
        """Whether any bound is false."""
        true = self.rates(rule)
        return any(
            (bound - true[name] if name in ("ppv", "npv") else true[name] - bound) > 1e-12
            for name, bound in bounds.items()
        )


@dataclass(frozen=True)
class Gaussians(Population):
    """Margins N(0, 1) and N(2, spread^2), scored as probabilities with `shift` on the log-odds."""

    prevalence: float
    shift: float = 0.0
    spread: float = 1.0

    @property
    def offset(self):
        return logit(self.prevalence) - 2 + self.shift

    def draw(self, rows, rng):
        y = rng.random(rows) < self.prevalence
        return y, expit(2 * rng.normal(2.0 * y, np.where(y, self.spread, 1)) + self.offset)

    def below(self, threshold):
        margin = (logit(np.clip(threshold, 0, 1)) - self.offset) / 2
        share = self.prevalence
        return (1 - share) * ndtr(margin), share * ndtr((margin - 2) / self.spread)


@dataclass(frozen=True)
class Tied(Population):
    """Another population's probabilities, rounded to 11 levels."""

    fine: Population

    def draw(self, rows, rng):
        y, score = self.fine.draw(rows, rng)
        return y, np.round(score * 10)

    def below(self, threshold):
        return self.fine.below((np.ceil(threshold) - 0.5) / 10)


@dataclass(frozen=True)
class Flat(Population):
    """Uniform scores, positive from 0.5, with labels flipped at the same rate everywhere."""

    noise: float

    def draw(self, rows, rng):
        score = rng.random(rows)
        return (score >= 0.5) ^ (rng.random(rows) < self.noise), score

    def below(self, threshold):
        low, high = np.clip(threshold, 0, 0.5), np.clip(threshold - 0.5, 0, 0.5)
        positives = low * self.noise + high * (1 - self.noise)
        return low + high - positives, positives


def limits_of(goal):
    budget = {} if goal.max_abstention is None else {"abstention": goal.max_abstention}
    return budget | getattr(goal, "_limits", {})


def simulate(population, goal, rows, runs, seed=0):
    """The shares of runs with a certificate and with a false one, and the mean true coverage.

    A run without a certificate has no coverage.
    """
    limits = limits_of(goal)
    issued = broken = coverage = 0
    for run in range(runs):
        y, score = population.draw(rows, np.random.default_rng([seed, run]))
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                rule = abstain.fit(y, score, goal, method="exact")
        except abstain.InfeasibleError:
            continue
        issued += 1
        broken += population.breaks(rule, limits)
        coverage += 1 - population.rates(rule)["abstention"]
    return issued / runs, broken / runs, coverage / runs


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


def cascade(right, scores, goal, **options):
    stages = [Stage(right[:, s], scores[:, s], [0.01, 0.04][s]) for s in (0, 1)]
    return fit_cascade(stages, goal, **options)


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
