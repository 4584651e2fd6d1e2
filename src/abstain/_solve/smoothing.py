"""A smooth estimate of q(s) = P(positive | score = s).

The log-odds are fitted by penalised maximum likelihood as

    a + b*x                              a logistic curve, or
    a + b*u + sum_k c_k sin(pi*k*u)      a spline, with the penalty lambda * sum_k k^4 c_k^2.

x is the score, or its logit if it is a probability. u is the normal quantile of its rank, scaled
to [0, 1]. The penalty is the integral of the squared second derivative. The logistic curve is
best when it is right and the spline is safe when it is not, so AIC chooses between them.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from abstain._solve.tally import run_starts
from abstain._types import Floats

BINS = 200
WAVES = np.arange(1, 13)
STIFFNESS = 10.0 ** np.arange(1, -4.1, -1)
RIDGE = 1e-3
"""Keeps the slope finite when the classes separate."""


def smoother(score: Floats, negative: Floats, positive: Floats) -> Callable[[Floats], Floats]:
    """The function q, from ascending distinct scores and the weight of each class at each.

    Weights are on the scale of row counts. q is level beyond the scores given, and need not be
    monotone.
    """
    from scipy.special import expit, ndtri

    weight = negative + positive
    if not weight.all():
        score, negative, positive, weight = (
            a[weight > 0] for a in (score, negative, positive, weight)
        )
    total = float(weight.sum())
    if len(score) == 1 or not negative.any() or not positive.any():
        return lambda s: np.full(np.shape(s), positive.sum() / total)
    scale = _scale(score)
    edge = 0.25 / max(total, len(score))
    z = ndtri(((weight.cumsum() - weight / 2) / total).clip(edge, 1 - edge))
    u = (z - z[0]) / (z[-1] - z[0])
    starts = run_starts((u * BINS).round())
    sums = np.add.reduceat([weight, positive, weight * scale(score), weight * u], starts, axis=1)
    count, hits = sums[:2]
    x, u = sums[2:] / count
    line = np.column_stack([np.ones(len(x)), _standard(x, count)])
    waves = np.column_stack([line[:, 0], _standard(u, count), np.sin(np.pi * u[:, None] * WAVES)])
    fits = [_fit(line, np.array([0, RIDGE]), count, hits)]
    fits += [_fit(waves, np.append([0, RIDGE], s * WAVES**4), count, hits) for s in STIFFNESS]
    log_odds = min(fits, key=lambda fit: fit[0])[1]
    return lambda s: expit(np.interp(scale(s), x, log_odds))


def _scale(score: Floats) -> Callable[[Floats], Floats]:
    from scipy.special import logit

    low, high = score[0], score[-1]
    inner = score[(score > 0) & (score < 1)]
    if low >= 0 and high <= 1 and len(inner):
        least, most = logit(inner[0]) - 1, logit(inner[-1]) + 1
        return lambda s: logit(np.clip(s, low, high)).clip(least, most)
    low, high = np.clip([low, high], -1e150, 1e150)
    return lambda s: np.clip(s, low, high)


def _standard(x: Floats, count: Floats) -> Floats:
    centred = x - np.average(x, weights=count)
    return centred / (float(np.average(centred**2, weights=count)) ** 0.5 or 1.0)  # type: ignore[no-any-return]


def _fit(basis: Floats, penalty: Floats, count: Floats, hits: Floats) -> tuple[float, Floats]:
    from scipy.special import expit

    def loss(beta: Floats) -> float:
        eta = basis @ beta
        return float(count @ np.logaddexp(0, eta) - hits @ eta + penalty @ beta**2 / 2)

    beta = np.zeros(len(penalty))
    now = loss(beta)
    for _ in range(50):
        q = expit(basis @ beta)
        information = (basis.T * (count * q * (1 - q))) @ basis
        inverse = np.linalg.inv(information + np.diag(penalty + 1e-9))
        step = inverse @ (basis.T @ (hits - count * q) - penalty * beta)
        while (then := loss(beta + step)) > now + 1e-9 * now:
            step /= 2
        beta, gain, now = beta + step, now - then, then
        if gain < 1e-4:
            break
    return 2 * now - penalty @ beta**2 + 2 * float((inverse * information).sum()), basis @ beta
