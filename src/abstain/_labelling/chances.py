"""A guess at each untested row's chance of being positive, which orders the candidates.

A poor guess costs coverage. It cannot make a certificate false, since no tested row enters it.
"""

from __future__ import annotations

import numpy as np

from abstain._labelling.pool import Pool
from abstain._types import Floats, Ints

_ROUNDING = 0.02


def stated_chance(pool: Pool) -> Floats | None:
    """The scores' own word for it, unless they cannot be probabilities."""
    score = pool.scores[pool.untested]
    if score.min() < -_ROUNDING or score.max() > 1 + _ROUNDING:
        return None
    chance: Floats = (1 - score if pool.lower_is_positive else score).clip(0, 1)
    return chance


def pilot_rows(pool: Pool, max_labels: int) -> Ints:
    """A few untested rows, spread evenly over the ranks of the scores."""
    size = min(max(max_labels // 8, 15), 100, len(pool.untested))
    return pool.untested[((np.arange(size) + 0.5) * len(pool.untested) / size).astype(np.intp)]


def learnt_chance(pool: Pool, rows: Ints, classes: Ints) -> Floats:
    """A rising logistic curve through the pilot's labels.

    It is a curve in the normal quantile of a score's rank, so the scale of the scores does not
    matter. A prior that the score is useful holds the slope near 2.
    """
    from scipy.optimize import minimize
    from scipy.special import expit, ndtri

    score = pool.rising[pool.untested]
    rank = (score.searchsorted(score) + score.searchsorted(score, side="right")) / 2
    spread = ndtri(rank / len(score))
    labelled = spread[score.searchsorted(pool.rising[rows])]

    def loss(line: Floats) -> float:
        logit = line[0] + line[1] * labelled
        prior = line[0] ** 2 / 18 + (line[1] - 2) ** 2 / 2
        return float((np.logaddexp(0, logit) - classes * logit).sum() + prior)

    offset, slope = minimize(loss, [0.0, 2.0], bounds=[(None, None), (0.1, None)]).x
    chance: Floats = expit(offset + slope * spread)
    return chance
