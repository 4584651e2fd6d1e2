"""How far each segment's chance of a positive lies from the pooled curve.

With f the pooled log-odds at a row's score, those of a row of segment g are

    a + b * f + u[g],    with the penalty  sum_g u[g]^2 / (2 * spread^2).

A small segment thus stays near the others, and a large one goes its own way. b undoes the
flattening that pooling unlike segments causes. The spread is the one of highest marginal
likelihood (Laplace's approximation), and at 0 every segment has the pooled curve.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from abstain._solve.logistic import Logistic
from abstain._types import Floats, Ints, added_up

SPREADS = 0.1 * 2 ** (np.arange(13) / 2)
RIDGE = np.array([0.04, 1.0])
"""Weak penalties on a and on b - 1. They keep the fit finite if the classes separate."""

LEVELS = 10
"""Rows of one segment are summed in so many levels for each unit of log-odds."""


def offsets(
    log_odds: Floats, segment: Ints, count: Floats, hits: Floats, segments: int
) -> tuple[float, Floats]:
    """The slope b and each segment's a + u, from each row's weight and that of its positives."""
    level = np.round(log_odds * LEVELS).astype(np.intp)
    level -= level.min()
    keys, cell = np.unique(segment * (level.max() + 1) + level, return_inverse=True)
    f = added_up(cell, count * log_odds) / added_up(cell, count)
    count, hits = (added_up(cell, each) for each in (count, hits))
    features = np.array([np.ones(len(f)), f]).T
    penalty = np.append(RIDGE, np.full(segments, 1e12))
    model = _Model(features, count, hits, penalty, f, segment=keys // (level.max() + 1))
    best = model.fit()._replace(beta=np.zeros(len(penalty)))  # the pooled curve
    beta = best.beta
    for spread in SPREADS:
        fit = replace(model, penalty=np.append(RIDGE, np.full(segments, spread**-2))).fit(beta)
        beta = fit.beta
        if fit.evidence > best.evidence:
            best = fit
        elif fit.evidence < best.evidence - 10:
            break
    return 1 + float(best.beta[1]), best.beta[0] + best.beta[2:]


def shrunk_ratios(
    actual: Floats, usual: Floats, weight: Floats, segment: Ints, segments: int
) -> Floats:
    """Each segment's actual over its usual amounts, drawn towards 1 as far as it may be noise.

    A ratio keeps the share between / (between + noise) of its distance from 1 (Buhlmann's
    credibility). An amount that is the same throughout each segment has no noise.
    """

    def total(values: Floats) -> Floats:
        return added_up(segment, values, segments)

    unit = usual.max(initial=0) or 1.0  # squaring a gate's prohibitive price would overflow
    actual, usual = actual / unit, usual / unit
    base = total(weight * usual)
    seen = base > 0
    if seen.sum() < 2:
        return np.ones(segments)
    ratio = np.divide(total(weight * actual), base, out=np.ones(segments), where=seen)
    spare = max(len(actual) - seen.sum(), 1) / len(actual)
    within = np.average((actual - ratio[segment] * usual) ** 2, weights=weight) / spare
    noise = within * total(weight**2)[seen] / base[seen] ** 2
    between = max(np.average((ratio[seen] - 1) ** 2 - noise, weights=base[seen]), 0.0)
    kept = np.zeros(segments)
    kept[seen] = between / (between + noise) if between else 0.0
    return 1 + kept * (ratio - 1)  # type: ignore[no-any-return]


@dataclass(frozen=True, kw_only=True)
class _Model(Logistic):
    """beta is a, b - 1, and then each u. A column for each segment would take too much memory."""

    segment: Ints

    def log_odds(self, beta: Floats) -> Floats:
        return super().log_odds(beta[:2]) + beta[2:].take(self.segment)

    def newton_step(
        self, beta: Floats, residual: Floats, variance: Floats
    ) -> tuple[Floats, Floats]:
        """The Hessian in u is diagonal, so eliminating u leaves two equations."""
        by_segment = partial(added_up, self.segment, size=len(beta) - 2)
        columns, pull = self.features.T, self.penalty * beta
        diagonal = by_segment(variance) + self.penalty[2:]
        cross = np.array([by_segment(variance * column) for column in columns])
        schur = (columns * variance) @ self.features + np.diag(RIDGE) - (cross / diagonal) @ cross.T
        own = (by_segment(residual) - pull[2:]) / diagonal
        shared = np.linalg.solve(schur, columns @ residual - pull[:2] - cross @ own)
        step = np.append(shared, own - shared @ cross / diagonal)
        return step, np.log(diagonal).sum() + np.linalg.slogdet(schur)[1]
