"""The smooth chance that each stage of a cascade is wrong on each row.

A later stage sees only the rows that earlier ones doubted, and errs more on those than its own
score says. So its chance rests on the earlier scores too. Each score gives a smooth curve of the
stage's errors, and a logistic regression on the curves' log-odds combines them. A penalty draws it
towards the stage's own curve, or for a stage without a score the one before it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from abstain._solve.curve.estimate import smoother
from abstain._types import Floats, added_up

_PENALTY = 4.0  # as if each coefficient were known beforehand to within about a half


def chances_wrong(scores: Sequence[Floats], wrong: Floats, weight: Floats) -> Floats:
    """Stages x rows, like `wrong`, which runs from 0 to 1. A last stage may lack a score."""
    from scipy.special import logit

    weight = weight / weight.max()
    weight = weight * weight.sum() / (weight @ weight)  # as many rows as would tell as much (Kish)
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
    """The last curve, corrected by all of them, by Newton's method."""
    from scipy.special import expit

    centred = log_odds - np.average(log_odds, axis=1, weights=weight)[:, None]
    basis = np.vstack([centred, np.ones(len(wrong))])

    def loss(beta: Floats) -> float:
        eta = log_odds[-1] + beta @ basis
        return float(weight @ (np.logaddexp(0, eta) - wrong * eta) + _PENALTY * beta @ beta / 2)

    beta = np.zeros(len(basis))
    now = loss(beta)
    for _ in range(50):
        q = expit(log_odds[-1] + beta @ basis)
        curvature = (basis * (weight * q * (1 - q))) @ basis.T + _PENALTY * np.eye(len(beta))
        step = np.linalg.solve(curvature, basis @ (weight * (wrong - q)) - _PENALTY * beta)
        before = now
        while (now := loss(beta + step)) > before + 1e-9 * (1 + before):
            step /= 2
        beta += step
        if before - now < 1e-4:
            break
    chances: Floats = expit(log_odds[-1] + beta @ basis)
    return chances
