"""Fit each of the three models on every outer fold, and measure it on the fold's test half."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import stats

import abstain
from abstain import Budget, Costs, Target
from experiments import common
from experiments.pietraszek import protocol, uci
from experiments.pietraszek.recipe import Recipe

METHODS = ["exact", "randomized", "bagged", "smooth", "recipe"]
MODELS = ["cost", "budget", "improvement"]
ERROR_COSTS = {0.5: (2, 1), 1: (1, 1), 2: (1, 2)}  # CR: a false negative, a false positive
LEVELS = [0.1, 0.2, 0.3, 0.5]  # the abstention cost, the budget k or the improvement f
# Abstention costs for the exact method alone. Those over 0.5 stand for lower ones on another scale.
OTHER_PRICES = [0.05, 0.15, 0.25, 0.35, 0.4, 0.45, 0.6, 0.8, 1.0]


@dataclass(frozen=True)
class Run:
    """One of the 180 runs. Each array has a value for each of the ten outer folds."""

    seed: int
    dataset: str
    method: str
    model: str
    ratio: float
    level: float
    cost: np.ndarray  # the paper's rc; NaN where no test row was answered
    abstention: np.ndarray
    unreachable: int  # folds on which no rule met the goal, so the single threshold stood in
    single: np.ndarray  # rc of the ROC-optimal single threshold
    own_single: np.ndarray  # rc of the single threshold that this method finds

    @property
    def improvement(self):
        answered = ~np.isnan(self.cost)
        return 1 - self.cost[answered].mean() / self.single[answered].mean()

    @property
    def miss(self):
        """How far the achieved k or f is from the request, relative to the request."""
        achieved = self.abstention.mean() if self.model == "budget" else self.improvement
        return achieved / self.level - 1

    def verdict(self, baseline):
        """1 if better than `baseline` by a one-sided paired t-test at 95%, -1 if worse, else 0."""
        saved = (baseline - self.cost)[~np.isnan(self.cost)]
        needed = stats.t.ppf(0.95, len(saved) - 1) * stats.sem(saved) + 1e-12
        return int(saved.mean() > needed) - int(saved.mean() < -needed)


def run_dataset(name, seed, data, output, reuse):
    """Every method, model, cost ratio and level on one data set."""
    scores = common.kept(
        output / "scores" / f"{name}-seed{seed}.npz",
        reuse,
        lambda: protocol.nested_scores(
            uci.read(data / "uci" / f"{name}.arff", uci.POSITIVE[name]), seed
        ),
    )
    splits = list(protocol.splits(scores))
    runs = []
    for ratio, errors in ERROR_COSTS.items():
        for method in METHODS:
            fitters = [_fitter(method, split, errors, seed) for split in splits]
            singles = [fit("single", None) for fit in fitters]
            own_single, _ = _measure(singles, splits, errors, None)
            if method == "exact":
                single = own_single
            others = product(["cost"], OTHER_PRICES if method == "exact" else [])
            for model, level in [*product(MODELS, LEVELS), *others]:
                fitted = [fit(model, level) for fit in fitters]
                rules = [
                    one if rule is None else rule for rule, one in zip(fitted, singles, strict=True)
                ]
                measured = _measure(rules, splits, errors, level if model == "cost" else None)
                unreachable = sum(rule is None for rule in fitted)
                key = seed, name, method, model, ratio, level
                runs.append(Run(*key, *measured, unreachable, single, own_single))
    return runs


def _fitter(method, split, errors, seed):
    """A function from a model and its level to a rule, or to None if the goal cannot be met."""
    if method == "recipe":
        recipe = Recipe(split.y, split.score, split.inner_fold)
        return lambda model, level: abstain.Window(
            *(getattr(recipe, model)(*errors, level) if level else recipe.single(*errors))
        )

    def fit(model, level):
        try:
            goal = _goal(model, level, errors)
            return abstain.fit(split.y, split.score, goal, method=method, random_state=seed)
        except abstain.InfeasibleError:
            return None

    return fit


def _goal(model, level, errors):
    if model == "cost":
        return _costs(errors, level)
    if model == "improvement":
        return Target(improvement=level, costs=_costs(errors, None))
    return Budget(level if model == "budget" else 0, costs=_costs(errors, None))


def _costs(errors, price):
    return Costs(false_negative=errors[0], false_positive=errors[1], abstain=price)


def _measure(rules, splits, errors, price):
    """rc and k on each test half. With a price, rc is over all rows; without, the answered ones."""
    costs = _costs(errors, price)
    results = [
        abstain.evaluate(rule, split.y_test, split.score_test, costs=costs)
        for rule, split in zip(rules, splits, strict=True)
    ]
    cost = [result.cost if price else result.cost_per_answer for result in results]
    return np.array(cost, dtype=float), np.array([result.abstention for result in results])
