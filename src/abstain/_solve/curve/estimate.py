"""A smooth estimate of q(s) = P(positive | score = s).

The log-odds are fitted by penalised maximum likelihood as a spline in some u from 0 to 1,

    a + b*u + sum_k c_k sin(pi*k*u),    with the penalty  stiffness * sum_k k^4 c_k^2,

which is the integral of the squared second derivative. The stiffest is a logistic curve. u is in
turn the score (its logit, if it is a probability), its rank, and the normal quantile of its rank.
Two more candidates have no shape to fit: the score itself, if it is a probability, and a separate
rate for each bin. Choosing one candidate would add noise, so their log-odds are averaged, each
weighted by the square root of its marginal likelihood (Laplace's approximation).
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from abstain._solve.logistic import Logistic, log_loss
from abstain._solve.special import expit, log_beta, logit, normal_quantile
from abstain._solve.tally import run_starts
from abstain._types import LARGEST, Floats

BINS = 200
WAVES = np.arange(1, 13)
STIFFNESS = 10.0 ** -np.arange(6)
RIDGE = 0.04, 0.1
"""Weak penalties on a and on the standardised b. They keep the fit finite if classes separate."""

ROUNDING = 1e-3
"""How far rounding may have carried a probability past 0 or 1."""


def smoother(score: Floats, negative: Floats, positive: Floats) -> Callable[[Floats], Floats]:
    """The function q, from ascending distinct scores and the weight of each class at each.

    Weights are on the scale of row counts. q is level beyond the scores given, and need not be
    monotone.
    """
    weight = negative + positive
    if not weight.all():
        return smoother(score[weight > 0], negative[weight > 0], positive[weight > 0])
    total = float(weight.sum())
    if len(score) == 1 or not negative.any() or not positive.any():
        return lambda s: np.full(np.shape(s), positive.sum() / total)
    as_log_odds = _log_odds(score)
    scale = as_log_odds or _rescaled(score)
    edge = 0.25 / max(total, len(score))
    rank = ((weight.cumsum() - weight / 2) / total).clip(edge, 1 - edge)
    z = normal_quantile(rank)
    starts = run_starts((_unit(z) * BINS).round())
    count, hits = (np.add.reduceat(part, starts) for part in (weight, positive))
    x, rank, z = (np.add.reduceat(weight * u, starts) / count for u in (scale(score), rank, z))
    x = np.maximum.accumulate(x)  # against rounding

    fits = [*zip(*_splines([x, rank, z], count, hits), strict=True)]
    if as_log_odds:  # either class's probability
        fits += [(eta, -log_loss(eta, count, hits)) for eta in (x, -x)]
    misses = np.add.reduceat(negative, starts)
    by_bin = (log_beta(hits + 0.5, misses + 0.5) - log_beta(0.5, 0.5)).sum()
    fits.append((np.log(hits + 0.5) - np.log(misses + 0.5), by_bin))
    curves, evidence = map(np.array, zip(*fits, strict=True))
    log_odds = np.average(curves, axis=0, weights=np.exp((evidence - evidence.max()) / 2))
    return lambda s: expit(np.interp(scale(s), x, log_odds))


def _splines(scales: list[Floats], count: Floats, hits: Floats) -> tuple[Floats, Floats]:
    """The log-odds by bin and the log marginal likelihood of every spline."""
    basis = np.array([_basis(_unit(u), count) for u in scales]).repeat(len(STIFFNESS), axis=0)
    penalty = np.array([[*RIDGE, *(stiff * WAVES**4)] for stiff in STIFFNESS] * len(scales))
    start = np.zeros(penalty.shape)
    start[:, 0] = np.log(hits.sum() + 0.5) - np.log(max(count.sum() - hits.sum(), 0) + 0.5)
    fit = Logistic(basis, count, hits, penalty).fit(start)
    return fit.log_odds, fit.evidence


def _basis(u: Floats, count: Floats) -> Floats:
    centred = u - np.average(u, weights=count)
    spread = max(float(np.average(centred**2, weights=count)) ** 0.5, 1e-9)
    return np.column_stack([np.ones(len(u)), centred / spread, np.sin(np.pi * u[:, None] * WAVES)])


def _unit(ascending: Floats) -> Floats:
    return (ascending - ascending[0]) / (ascending[-1] - ascending[0] or 1.0)  # type: ignore[no-any-return]


def _log_odds(score: Floats) -> Callable[[Floats], Floats] | None:
    """The logit, if the scores are probabilities, or minus them. 0 and 1 go just past the rest."""
    mirrored = _log_odds(-score[::-1]) if score[-1] <= 0 else None
    if mirrored:
        return lambda s: -mirrored(-np.asarray(s))
    low, high = min(float(score[0]), 0.0), max(float(score[-1]), 1.0)
    if low < -ROUNDING or high > 1 + ROUNDING:
        return None

    def share(s: Floats) -> Floats:
        return (np.clip(s, low, high) - low) / (high - low)

    shares = share(score)
    inner = shares[(shares > 0) & (shares < 1)]
    if not len(inner):
        return None
    least, most = logit(inner[0]) - 1, logit(inner[-1]) + 1
    return lambda s: logit(share(s)).clip(least, most)


def _rescaled(score: Floats) -> Callable[[Floats], Floats]:
    """The scores in a unit near their own size. Infinite ones go just past the rest."""
    finite = score[np.abs(score) < LARGEST]
    if not len(finite):
        finite = np.zeros(1)
    unit = float(np.sort(np.abs(finite))[len(finite) // 2]) or 1.0

    def scaled(s: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.clip(np.divide(s, unit), -1e100, 1e100)

    least, most = scaled(finite[[0, -1]])
    room = (most - least) / 10 or 1.0
    return lambda s: scaled(s).clip(least - room, most + room)
