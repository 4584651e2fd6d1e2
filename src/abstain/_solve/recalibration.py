"""Turning a model's probabilities for many classes into ones that hold on labelled rows.

With x = ln max(p, floor), the new probabilities are softmax(power * x + offsets + x @ matrix). The
fit has the greatest likelihood under a ridge on the matrix, which pulls it toward one temperature.
Held-out rows choose the strength of the ridge.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from abstain._solve.logistic import as_row_counts
from abstain._types import Floats, Ints

MOST_MIXED = 30
"""The most classes that get a matrix. More get only the power and the offsets."""

_RIDGES, _FOLDS = (1000.0, 100.0, 10.0, 1.0), 3
_PLENTY, _PLENTY_PER_NUMBER, _WITH_PLENTY = 20_000, 250, 10.0
"""With so many rows, and so many for each number of the matrix, any ridge does, and this is it."""


class Recalibration(NamedTuple):
    """The formula's numbers. An offset beyond the model's classes stands for any other class."""

    floor: float
    power: float
    offsets: Sequence[float] | Floats
    matrix: Sequence[Sequence[float]] | Floats | None

    def chances(self, scores: Floats) -> Floats:
        """Classes x rows: the new probabilities."""
        x = np.log(scores.clip(self.floor, 1))
        return np.exp(_log_chances(x, self.power, self.offsets, self.matrix)[: len(x)])


def recalibration(scores: Floats, truth: Ints, weight: Floats) -> Recalibration:
    """The fit to scores, as classes x rows. A `truth` past the last class is another class."""
    size = len(scores)
    least = float(f"{scores.min(where=scores > 0, initial=1):.0e}")  # one digit tells no score
    floor = min(max(least / 2, 1e-6), 0.01)
    x, truth = np.log(scores.clip(floor, 1)), np.minimum(truth.astype(np.intp), size)
    outputs = size + int((truth == size).any())
    weight = as_row_counts(weight)
    ridge = _best_ridge(x, truth, weight, outputs) if size <= MOST_MIXED else math.inf
    power, offsets, matrix = _fitted(x, truth, weight, outputs, ridge)
    rows = None if matrix is None else tuple(map(tuple, matrix.tolist()))
    return Recalibration(float(floor), power, tuple(offsets.tolist()), rows)


def _best_ridge(x: Floats, truth: Ints, weight: Floats, outputs: int) -> float:
    """Loosen the ridge for as long as that makes the held-out classes likelier."""
    if weight.sum() >= max(_PLENTY, _PLENTY_PER_NUMBER * len(x) * outputs):
        return _WITH_PLENTY
    fold = truth.argsort(kind="stable").argsort() % _FOLDS
    best, least = _RIDGES[0], math.inf
    for ridge in _RIDGES if len(truth) >= 10 * _FOLDS else ():
        loss = 0.0
        for held in (fold == index for index in range(_FOLDS)):
            fit = _fitted(x[:, ~held], truth[~held], weight[~held], outputs, ridge)
            loss -= weight[held] @ _log_chances(x[:, held], *fit)[truth[held], range(held.sum())]
        if loss >= least:
            break
        best, least = ridge, loss
    return best


def _fitted(
    x: Floats, truth: Ints, weight: Floats, outputs: int, ridge: float
) -> tuple[float, Floats, Floats | None]:
    """The power, offsets and matrix. The first two have weak ridges, toward 1 and 0."""
    from scipy.optimize import minimize

    size, own = len(x), (truth, np.arange(len(truth)))
    centre = np.average(x, axis=1, weights=weight)[:, None]
    spread = math.sqrt(np.average(((x - centre) ** 2).mean(axis=0), weights=weight))
    spread = max(spread, 0.1)
    mixed = ((x - centre) / spread)[: size if ridge < math.inf else 0]

    def parts(values: Floats) -> tuple[float, Floats, Floats]:
        return (
            values[0] / spread,
            values[1 : outputs + 1],
            values[outputs + 1 :].reshape(-1, outputs),
        )

    def loss(values: Floats) -> tuple[float, Floats]:
        power, offsets, matrix = parts(values)
        logs = _normalised(_logits(x, power, offsets) + matrix.T @ mixed)
        excess = np.exp(logs) * weight
        excess[own] -= weight
        pull = np.concatenate([[(power - 1) / spread], offsets, matrix.ravel() * ridge])
        slope = [
            [np.vdot(excess[:size], x) / spread],
            excess.sum(axis=1),
            (mixed @ excess.T).ravel(),
        ]
        return pull @ (values - start) / 2 - weight @ logs[own], pull + np.concatenate(slope)

    start = np.append(spread, np.zeros(outputs * (1 + len(mixed))))
    options = {"ftol": 1e-7, "maxiter": 200}
    power, offsets, matrix = parts(
        minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    )
    if not len(mixed):
        return float(power), offsets, None
    return float(power), offsets - centre[:, 0] @ matrix / spread, matrix / spread


def _log_chances(
    x: Floats,
    power: float,
    offsets: Sequence[float] | Floats,
    matrix: Sequence[Sequence[float]] | Floats | None,
) -> Floats:
    logits = _logits(x, power, offsets)
    return _normalised(logits if matrix is None else logits + np.transpose(matrix) @ x)


def _logits(x: Floats, power: float, offsets: Sequence[float] | Floats) -> Floats:
    logits: Floats = np.repeat(np.array(offsets, np.float64)[:, None], x.shape[1], axis=1)
    logits[: len(x)] += power * x
    return logits


def _normalised(logits: Floats) -> Floats:
    logits -= logits.max(axis=0)
    logits -= np.log(np.exp(logits).sum(axis=0))
    return logits
