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
from abstain._types import Floats, added_up

_PENALTY = 4.0  # as if each coefficient were known beforehand to within about a half


def chances_wrong(scores: Sequence[Floats], wrong: Floats, weight: Floats) -> Floats:
    """Stages x rows, like `wrong`, which runs from 0 to 1. A last stage may lack a score."""
    from scipy.special import logit

    weight = as_row_counts(weight)
    groups = [np.unique(score, return_inverse=True) for score in scores]
    chances = wrong.astype(np.float64)
    for stage, own in enumerate(wrong):
        if own.min() == own.max():
            continue
        curves = []
        for values, group in groups[: stage + 1]:
            right, errors = (added_up(group, weight * x) for x in (1 - own, own))
            curves.append(smoother(values, right, errors)(values)[group])
        if len(curves) == 1:
            chances[stage] = curves[0]
        else:
            chances[stage] = _combined(logit(np.clip(curves, 1e-9, 1 - 1e-9)), own, weight)
    return chances


def _combined(log_odds: Floats, wrong: Floats, weight: Floats) -> Floats:
    """The last curve, corrected by all of them."""
    from scipy.special import expit

    centred = log_odds - np.average(log_odds, axis=1, weights=weight)[:, None]
    features = np.vstack([centred, np.ones(len(wrong))])
    penalty = np.full(len(features), _PENALTY)
    fit = Logistic(features.T, weight, weight * wrong, penalty, offset=log_odds[-1]).fit()
    chances: Floats = expit(fit.log_odds)
    return chances
