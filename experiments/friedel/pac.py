"""Chapter 7's bounds for the random forest, beside the cost that its windows really have."""

import numpy as np

import abstain
from abstain import bounds
from experiments.friedel import learners, windows

THEOREMS = ["7.9", "7.12", "7.14", "sharp"]


def bound_row(name, scored, seed):
    """Train on one half of the rows. Bound, and measure, on the other.

    Each bound is taken at the thresholds that make it least.
    """
    y, costs = scored.y, windows.costs(name)
    held = learners.split(y, 2, seed) == 1
    x = scored.task.features(np.flatnonzero(~held))
    forest = learners.make(scored.task, seed)[learners.FOREST].fit(x[~held], y[~held])
    votes = bounds.member_votes(forest, x[held])
    bound, mean_vote = bounds.pac_bayes(y[held], votes), votes.mean(axis=1)

    majority = abstain.evaluate(abstain.Window(0, 0), y[held], mean_vote)
    pairs = {
        "7.4": (bound.member_error, bound.observed_error),
        "7.6": (bound.vote_error, majority.error),
    }
    for theorem in THEOREMS:
        window = bounds.thresholds(costs, theorem=theorem)
        measured = abstain.evaluate(window, y[held], mean_vote, costs=costs).cost
        pairs[theorem] = bound.cost(window, costs, theorem=theorem), measured
    cells = {key: f"{limit:.2f} ({measured:.2f})" for key, (limit, measured) in pairs.items()}
    return {"Task": name, **cells, "Always abstain": windows.PRICE[name]}
