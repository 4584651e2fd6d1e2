"""Naive Bayes with Weka's estimators, for nominal and numeric attributes with missing values."""

import numpy as np
from scipy.special import ndtr

FLOOR = 1e-75  # the least probability that one attribute can give


def log_odds(data, train, test):
    """log P(positive | x) / P(negative | x) for the rows `test`, learnt from the rows `train`.

    Counts start at one. A missing value is left out, both in learning and in scoring.
    """
    y = data.y[train]
    odds = np.full(len(test), np.log((y.sum() + 1) / (len(y) - y.sum() + 1)))
    for column, levels in zip(data.x.T, data.levels, strict=True):
        seen, new = column[train], column[test]
        known, asked = ~np.isnan(seen), ~np.isnan(new)
        by_class = [seen[known & (y == label)] for label in (0, 1)]
        if levels:
            negative, positive = (_nominal(values, new[asked], levels) for values in by_class)
        else:
            distinct = np.unique(seen[known])
            step = np.diff(distinct).mean() if len(distinct) > 1 else 0.01
            negative, positive = (_normal(values, new[asked], step) for values in by_class)
        odds[asked] += np.log(positive / negative)
    return odds


def _nominal(seen, new, levels):
    counts = np.bincount(seen.astype(int), minlength=levels) + 1
    return counts[new.astype(int)] / counts.sum()


def _normal(seen, new, step):
    """The mass that a fitted normal gives each value's cell, on a grid of width `step`."""
    cells = np.rint(seen / step) if len(seen) else np.zeros(1)
    spread = max(cells.std(), 1 / 6)
    distance = np.abs(np.rint(new / step) - cells.mean())
    return np.maximum(ndtr((0.5 - distance) / spread) - ndtr((-0.5 - distance) / spread), FLOOR)
