"""The smooth chance that each stage of a cascade is wrong on each row.

A later stage sees only the rows that earlier ones deferred, and errs more on those than its own
score says. So its chance rests on the earlier scores too. Each score gives a smooth curve of the
stage's errors, and a logistic regression on the curves' log-odds combines them. A penalty draws it
towards the stage's own curve, or for a stage without a score the one before it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from abstain._solve.curve.estimate import smoother
from abstain._solve.logistic import Logistic, as_row_counts
from abstain._solve.special import expit, logit
from abstain._types import Floats, added_up

_PENALTY = 4.0  # as if each coefficient were known beforehand to within about a half


def chances_wrong(scores: Sequence[Floats], wrong: Floats, weight: Floats) -> Floats:
    """Stages x rows, like `wrong`, which runs from 0 to 1. A last stage may lack a score."""
    return np.array([chance_given(scores[: at + 1], own, weight) for at, own in enumerate(wrong)])


def chance_given(scores: Sequence[Floats], outcome: Floats, weight: Floats) -> Floats:
    """Each row's chance of an outcome from 0 to 1. The last score counts most."""
    if outcome.min() == outcome.max():
        return outcome
    weight, curves = as_row_counts(weight), []
    for score in scores:
        values, group = np.unique(score, return_inverse=True)
        without, having = (added_up(group, weight * x) for x in (1 - outcome, outcome))
        curves.append(smoother(values, without, having)(values)[group])
    if len(curves) == 1:
        return curves[0]
    return _combined(logit(np.clip(curves, 1e-9, 1 - 1e-9)), outcome, weight)


def _combined(log_odds: Floats, wrong: Floats, weight: Floats) -> Floats:
    """The last curve, corrected by all of them."""
    centred = log_odds - np.average(log_odds, axis=1, weights=weight)[:, None]
    features = np.vstack([centred, np.ones(len(wrong))])
    penalty = np.full(len(features), _PENALTY)
    fit = Logistic(features.T, weight, weight * wrong, penalty, offset=log_odds[-1]).fit()
    return expit(fit.log_odds)
