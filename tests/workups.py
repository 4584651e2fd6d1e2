"""Cascades for two classes whose optimum is known: three Gaussian tests, and small cases."""

from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr

import abstain
from abstain import Budget, Costs, Target

SHIFTS, PREVALENCE, PRICES = np.array([1.0, 1.5, 2.5]), 0.3, (0, 0.1, 0.5)
COSTS = Costs(false_negative=10, false_positive=3, abstain=1.5)
_EDGES = np.linspace(-20, 20, 1601)
_RISK = expit(_EDGES[1:] / 2 + _EDGES[:-1] / 2)


def patients(size, seed):
    """Who is ill, and the true risk after each of three independent tests."""
    rng = np.random.default_rng(seed)
    ill = rng.random(size) < PREVALENCE
    evidence = SHIFTS * rng.normal(np.outer(ill - 0.5, SHIFTS))
    return ill, expit(logit(PREVALENCE) + evidence.cumsum(axis=1))


def _moves(risk, shift):
    """The chance that a test takes each risk to each of the grid's."""
    start = logit(risk)[:, None]
    well, ill = (np.diff(ndtr((_EDGES - start) / shift + s * shift / 2)) for s in (1, -1))
    return (1 - risk)[:, None] * well + risk[:, None] * ill


_MOVES = [_moves(np.array([PREVALENCE]), SHIFTS[0]), *(_moves(_RISK, s) for s in SHIFTS[1:])]
_ANSWERS = COSTS.false_negative * _RISK, COSTS.false_positive * (1 - _RISK)


def least_cost():
    """The cost of the best policy, by dynamic programming."""
    onward = np.full(len(_RISK), COSTS.abstain)
    for price, moves in zip(PRICES[::-1], _MOVES[::-1], strict=True):
        onward = price + moves @ np.min([*_ANSWERS, onward], axis=0)
    return onward.item()


def true_cost(rule):
    """What a cascade costs in the population."""
    onward = COSTS.abstain
    for stage, window in reversed(list(enumerate(rule.windows))):
        here = np.select([window.lower > _RISK, window.upper <= _RISK], _ANSWERS, onward)
        onward = PRICES[stage] + _MOVES[stage] @ here
    return onward.item()


SMALL = Costs(false_negative=6, false_positive=3, abstain=1.2)
GOALS = (
    SMALL,
    Budget(0.15, costs=SMALL),
    Budget(0.2),
    Budget(max_spend=0.25),
    Target(error=0.1),
    Target(fnr=0.15, fpr=0.2),
    Target(npv=0.9, ppv=0.8, minimize="cost", costs=SMALL),
    Target(fnr=0.15, overall_error=0.2, max_abstention=0.1, costs=SMALL),
)


class Case(NamedTuple):
    """Rows with ties and weights, and the price of each stage."""

    ill: np.ndarray
    scores: np.ndarray
    weight: np.ndarray
    prices: np.ndarray


def small_case(seed, size=14):
    rng = np.random.default_rng(seed)
    ill = np.arange(size) % 2 == 0
    scores = rng.normal(1.5 + np.outer(ill - 0.5, [1.5, 2, 2.5])).round().clip(0, 3)
    return Case(ill, scores, rng.integers(1, 4, size), np.array([0, *rng.uniform(0.02, 0.5, 2)]))


def merits(case, goal, cascades):
    """What the goal minimises, for cascades x stages x (lower, upper); inf if a limit is missed."""
    cascades, share = np.array(cascades), case.weight / case.weight.sum()
    waiting = np.ones((len(cascades), len(share)), bool)
    negative, positive, paid = ~waiting, ~waiting, 0.0
    for stage in range(cascades.shape[1]):
        paid = paid + case.prices[stage] * waiting
        negative |= waiting & (case.scores[:, stage] < cascades[:, stage, :1])
        positive |= waiting & (case.scores[:, stage] >= cascades[:, stage, 1:])
        waiting = ~negative & ~positive
    missed, false = (negative & case.ill) @ share, (positive & ~case.ill) @ share
    left, wrong, spend = waiting @ share, missed + false, paid @ share
    cost = spend + SMALL.false_negative * missed + SMALL.false_positive * false
    cost = cost + SMALL.abstain * left
    if isinstance(goal, Costs):
        return cost
    allowed = left <= (1 if goal.max_abstention is None else goal.max_abstention) + 1e-12
    if isinstance(goal, Budget):
        if goal.max_spend is not None:
            return np.where((spend <= goal.max_spend + 1e-12) & (left == 0), wrong, np.inf)
        per_answer = (wrong + (paid * ~waiting) @ share) / np.maximum(1 - left, 1e-9)
        return np.where(allowed, cost if goal.costs else per_answer, np.inf)
    rates = [
        (goal.error, wrong, 1 - left),
        (goal.overall_error, wrong, 1),
        (goal.fnr, missed, case.ill @ share),
        (goal.fpr, false, ~case.ill @ share),
        (goal.npv and 1 - goal.npv, missed, negative @ share),
        (goal.ppv and 1 - goal.ppv, false, positive @ share),
    ]
    for most, bad, among in rates:
        if most is not None:
            allowed &= bad <= most * among + 1e-12
    return np.where(allowed & ~waiting.all(axis=1), cost if goal.minimize else left, np.inf)


def brute_force(case, goal):
    """The merit of the best cascade, and of the best that answers at one stage only."""
    windows = list(combinations_with_replacement([-np.inf, 0.5, 1.5, 2.5, np.inf], 2))
    every = (list(product(windows, repeat=depth)) for depth in (1, 2, 3))
    alone = ([[(-np.inf, np.inf)] * at + [window] for window in windows] for at in range(3))
    return tuple(min(merits(case, goal, some).min() for some in each) for each in (every, alone))


def fitted_merit(case, goal):
    options = {"stage_costs": case.prices, "sample_weight": case.weight, "method": "exact"}
    try:
        rule = abstain.fit_ensemble(case.ill, case.scores, goal, combine="cascade", **options)
    except abstain.InfeasibleError:
        return np.inf
    return merits(case, goal, [[(w.lower, w.upper) for w in rule.windows]]).item()
