"""The paper's own way to find the two thresholds, as a baseline for the library's methods.

It averages the inner folds' ROC curves by threshold and takes their convex hull. Costs pick two
vertices. The bounded models search along the hull with Nelder-Mead, and a spline through the
vertices' thresholds turns the two points into thresholds.

The paper leaves the spline, the start and the handling of the constraint open. Here the spline is
monotone, the search starts at the best single threshold, and the constraint is a steep penalty.
A point on the hull is named by the share of rows called positive, since its false positive rate
does not identify it where the hull is vertical.
"""

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.optimize import isotonic_regression, minimize

PENALTY = 100


class Recipe:
    """Each method returns (lower, upper) for the given costs of the two errors."""

    def __init__(self, y, score, fold):
        # Averaging by threshold is pooling, with each fold's class weighted to the same total.
        cell = 2 * fold + y
        weight = np.where(y, y.mean(), 1 - y.mean()) / np.bincount(cell)[cell] / (fold.max() + 1)
        falling, group = np.unique(-score, return_inverse=True)
        positive, total = np.bincount(group, weight * y), np.bincount(group, weight)
        vertices = isotonic_regression(positive / total, weights=total, increasing=False).blocks
        true, self._called = (np.r_[0, np.cumsum(w)][vertices] for w in (positive, total))
        self._missed, self._false = np.maximum(true[-1] - true, 0), self._called - true
        between = -np.r_[falling[0], falling[:-1] / 2 + falling[1:] / 2, falling[-1]]
        self._spline = PchipInterpolator(self._called, between[vertices])

    def single(self, fn, fp):
        """Equation 2."""
        best = self._vertex(fn, fp)
        return self._thresholds(best, best)

    def cost(self, fn, fp, abstain):
        """Equations 6 and 7."""
        if abstain * (fn + fp) >= fn * fp:
            return self.single(fn, fp)
        return self._thresholds(
            self._vertex(abstain, fp - abstain), self._vertex(fn - abstain, abstain)
        )

    def budget(self, fn, fp, most):
        """Section 3.2.1."""
        return self._search(fn, fp, lambda k, ratio: ratio + PENALTY * max(0, k - most))

    def improvement(self, fn, fp, least):
        """Section 3.2.2."""
        return self._search(fn, fp, lambda k, ratio: k + PENALTY * max(0, ratio - (1 - least)))

    def _vertex(self, fn, fp):
        return self._called[np.argmin(fn * self._missed + fp * self._false)]

    def _search(self, fn, fp, objective):
        """Minimise a function of the abstention and of the cost over the single threshold's."""

        def ends(point):
            return sorted(min(max(share, 0.0), 1.0) for share in point.tolist())

        def cost(alpha, beta):
            false = np.interp(alpha, self._called, self._false)
            missed = np.interp(beta, self._called, self._missed)
            return (fp * false + fn * missed) / max(1 - (beta - alpha), 1e-12)

        def penalised(point):
            alpha, beta = ends(point)
            return objective(beta - alpha, cost(alpha, beta) / single)

        best = self._vertex(fn, fp)
        if (single := cost(best, best)) < 1e-12:
            return self._thresholds(best, best)
        simplex = [[best, best], [best - 0.05, best], [best, best + 0.05]]
        options = {"initial_simplex": simplex, "xatol": 1e-4, "fatol": 1e-4}
        found = minimize(penalised, simplex[0], method="Nelder-Mead", options=options)
        return self._thresholds(*ends(found.x))

    def _thresholds(self, alpha, beta):
        def at(share):
            if 1e-12 < share < 1 - 1e-12:
                return float(self._spline(share))
            return np.inf if share < 0.5 else -np.inf

        return min(at(beta), at(alpha)), at(alpha)
