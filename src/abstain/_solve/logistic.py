"""Ridge logistic regression, by Newton's method with step halving.

The log-odds of a row are offset + features @ beta, and beta minimises

    -log-likelihood + sum_k penalty[k] * beta[k]^2 / 2.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from abstain._solve.special import expit
from abstain._types import Floats

_MOST_STEPS, _MOST_HALVINGS = 50, 40
_CONVERGED = 1e-3  # a fall in the loss, so the counts must be on the scale of rows


class Estimate(NamedTuple):
    """`evidence` is the log marginal likelihood, by Laplace's approximation."""

    beta: Floats
    log_odds: Floats
    evidence: Floats


@dataclass(frozen=True)
class Logistic:
    """One regression, or with a first axis on `features` and `penalty`, several of the same rows.

    Attributes:
        features: Rows x coefficients. An intercept is a column of ones.
        count: Each row's weight.
        hits: The part of that weight which is positive.
        penalty: Above zero for each coefficient, so that separable classes have a finite fit.
    """

    features: Floats
    count: Floats
    hits: Floats
    penalty: Floats
    offset: Floats | float = 0.0

    def fit(self, start: Floats | None = None) -> Estimate:
        beta = np.zeros(self.penalty.shape) if start is None else start
        log_odds, loss = self._at(beta)
        for _ in range(_MOST_STEPS):
            q = expit(log_odds)
            variance = self.count * q * (1 - q)
            step, log_determinant = self.newton_step(beta, self.hits - self.count * q, variance)
            before = loss
            for _ in range(_MOST_HALVINGS):
                log_odds, loss = self._at(beta + step)
                worse = loss > before * (1 + 1e-9) + 1e-9
                if not worse.any():
                    break
                step[worse] /= 2
            beta = beta + step
            if (before - loss).max() < _CONVERGED:
                break
        evidence = (np.log(self.penalty).sum(axis=-1) - log_determinant) / 2 - loss
        return Estimate(beta, log_odds, evidence)

    def log_odds(self, beta: Floats) -> Floats:
        return self.offset + (self.features @ beta[..., None])[..., 0]

    def newton_step(
        self, beta: Floats, residual: Floats, variance: Floats
    ) -> tuple[Floats, Floats]:
        """The full step, and the log determinant of the Hessian."""
        columns = self.features.swapaxes(-1, -2)
        ridge = self.penalty + 1e-14 * self.count.sum()  # huge counts would swamp the penalty
        hessian = (columns * variance[..., None, :]) @ self.features
        hessian += ridge[..., None] * np.eye(ridge.shape[-1])
        downhill = columns @ residual[..., None] - (self.penalty * beta)[..., None]
        step = np.linalg.solve(hessian, downhill)[..., 0]
        return np.asarray(step, np.float64), np.linalg.slogdet(hessian)[1]

    def _at(self, beta: Floats) -> tuple[Floats, Floats]:
        log_odds = self.log_odds(beta)
        ridge = (self.penalty * beta**2).sum(axis=-1) / 2
        return log_odds, log_loss(log_odds, self.count, self.hits) + ridge


def log_loss(log_odds: Floats, count: Floats, hits: Floats) -> Floats:
    """Minus the log-likelihood, summed over the last axis."""
    return np.logaddexp(0, log_odds) @ count - log_odds @ hits


def as_row_counts(weight: Floats) -> Floats:
    """The weights, scaled to add up to the number of equal rows that would tell as much (Kish)."""
    relative: Floats = weight / weight.max()
    return relative * float(relative.sum() / (relative @ relative))
