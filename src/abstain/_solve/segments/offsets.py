"""How far each segment's chance of a positive lies from the pooled curve.

With f the pooled log-odds at a row's score, those of a row of segment g are

    a + b * f + u[g],    with the penalty  sum_g u[g]^2 / (2 * spread^2).

A small segment thus stays near the others, and a large one goes its own way. b undoes the
flattening that pooling unlike segments causes. The spread is the one of highest marginal
likelihood (Laplace's approximation), and at 0 every segment has the pooled curve.
"""

from __future__ import annotations

import numpy as np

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
    f = np.bincount(cell, count * log_odds)
    count, hits = (added_up(cell, each) for each in (count, hits))
    model = _Model(f / count, keys // (level.max() + 1), count, hits, segments)
    shared, own = np.zeros(2), np.zeros(segments)
    best = model.fit(shared, own, 1e-6)[2], shared, own
    for spread in SPREADS:
        shared, own, evidence = model.fit(shared, own, spread)
        if evidence > best[0]:
            best = evidence, shared, own
        elif evidence < best[0] - 10:
            break
    return 1 + float(best[1][1]), best[1][0] + best[2]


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
    if (seen := base > 0).sum() < 2:
        return np.ones(segments)
    ratio = np.divide(total(weight * actual), base, out=np.ones(segments), where=seen)
    spare = max(len(actual) - seen.sum(), 1) / len(actual)
    within = np.average((actual - ratio[segment] * usual) ** 2, weights=weight) / spare
    noise = within * total(weight**2)[seen] / base[seen] ** 2
    between = max(np.average((ratio[seen] - 1) ** 2 - noise, weights=base[seen]), 0.0)
    kept = np.zeros(segments)
    kept[seen] = between / (between + noise) if between else 0.0
    return 1 + kept * (ratio - 1)  # type: ignore[no-any-return]


class _Model:
    """The penalised likelihood. `shared` is (a, b - 1) and `own` is u."""

    def __init__(
        self, f: Floats, segment: Ints, count: Floats, hits: Floats, segments: int
    ) -> None:
        self.f, self.segment, self.count, self.hits = f, segment, count, hits
        self.basis, self.segments = np.array([np.ones(len(f)), f]), segments

    def fit(self, shared: Floats, own: Floats, spread: float) -> tuple[Floats, Floats, float]:
        """Newton's method from a start, and the log marginal likelihood.

        The curvature in u is diagonal, so eliminating u leaves two equations.
        """
        from scipy.special import expit

        eta, loss = self._at(shared, own, spread)
        for _ in range(50):
            q = expit(eta)
            bend, residual = self.count * q * (1 - q), self.hits - self.count * q
            diagonal = self._by_segment(bend) + spread**-2
            cross = np.array([self._by_segment(bend * column) for column in self.basis])
            corner = (self.basis * bend) @ self.basis.T + np.diag(RIDGE)
            corner -= (cross / diagonal) @ cross.T
            slope = self._by_segment(residual) - own / spread**2
            pull = self.basis @ residual - RIDGE * shared - cross @ (slope / diagonal)
            step = np.linalg.solve(corner, pull)
            own_step, before = (slope - step @ cross) / diagonal, loss
            for _ in range(40):
                eta, loss = self._at(shared + step, own + own_step, spread)
                if loss <= before * (1 + 1e-9) + 1e-9:
                    break
                step, own_step = step / 2, own_step / 2
            shared, own = shared + step, own + own_step
            if before - loss < 1e-3:
                break
        volume = np.log(diagonal * spread**2).sum() + np.linalg.slogdet(corner)[1]
        return shared, own, float(-loss - volume / 2)

    def _at(self, shared: Floats, own: Floats, spread: float) -> tuple[Floats, float]:
        eta = self.f + shared @ self.basis + own[self.segment]
        penalty = RIDGE @ shared**2 + own @ own / spread**2
        return eta, float(np.logaddexp(0, eta) @ self.count - eta @ self.hits + penalty / 2)

    def _by_segment(self, values: Floats) -> Floats:
        return added_up(self.segment, values, self.segments)
