"""The best window for all costs at once: Friedel's two types of cost curve."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from abstain._errors import InputError
from abstain._goals.checks import LARGEST_COST
from abstain._io.arrays import as_numbers
from abstain._progress import progress
from abstain._solve.tally import TOLERANCE
from abstain._solve.window.hull import best_cuts
from abstain._types import Array, Bools, Floats
from abstain.curves._result import Curve, checked_resolution
from abstain.curves._scored import Scored, scored

MOST_STEPS = 2000
_POINTS_AT_ONCE = 1 << 15
_VALUES = ("cost", "abstention", "lower", "upper", "fpr", "fnr", "constant_cost")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Surface(Curve):
    """The best window at each point of a grid of costs. Arrays are indexed by the two axes.

    Attributes:
        cost: The least cost.
        abstention: The share of rows that the best window abstains on.
        lower: Its lower bound.
        upper: Its upper bound.
        fpr: The share of all negatives that it calls positive.
        fnr: The share of all positives that it calls negative.
        constant_cost: The least cost of one action for every row, which needs no model.
        volume: The integral of `cost` over the unit square or triangle. It is exact, whatever
            the grid, and lower is better.
        prevalence: The (weighted) share of positives.
    """

    _axis_names: ClassVar[tuple[str, str]]
    cost: Floats
    abstention: Floats
    lower: Floats
    upper: Floats
    fpr: Floats
    fnr: Floats
    constant_cost: Floats
    volume: float
    prevalence: float

    @property
    def operating_range(self) -> Bools:
        """Where the model is strictly cheaper than every constant rule."""
        return self.cost < self.constant_cost * (1 - TOLERANCE)

    def to_table(self) -> dict[str, Array]:
        """A row for each point of the grid."""
        return self._long({name: getattr(self, name) for name in (*_VALUES, "operating_range")})

    @property
    def _axes(self) -> tuple[Floats, Floats]:
        return getattr(self, self._axis_names[0]), getattr(self, self._axis_names[1])

    def _long(self, values: dict[str, Array]) -> dict[str, Array]:
        """Arrays on this grid as columns, beside the coordinates of their points."""
        grid = dict(zip(self._axis_names, np.meshgrid(*self._axes, indexing="ij"), strict=True))
        inside = ~np.isnan(self.cost)
        return {name: column[inside] for name, column in (grid | values).items()}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CostSurface(Surface):
    """The type II surface. Arrays are indexed `[mu, nu]`, and `cost` is the mean per row.

    Attributes:
        mu: The cost of a false positive, where a false negative costs 1.
        nu: The cost of abstaining, likewise.
    """

    _axis_names: ClassVar[tuple[str, str]] = ("mu", "nu")
    mu: Floats
    nu: Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ProbabilityCostSurface(Surface):
    """The type I surface. Arrays are indexed `[x, y]`, and are NaN where x + y > 1.

    Attributes:
        x: The probability cost of the positives.
        y: That of the negatives.
    """

    _axis_names: ClassVar[tuple[str, str]] = ("x", "y")
    x: Floats
    y: Floats


@progress("Computing the curve")
def cost_surface(
    y_true: Any,
    y_score: Any,
    *,
    resolution: int = 100,
    mu: Any = None,
    nu: Any = None,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    lower_is_positive: bool = False,
) -> CostSurface:
    """The best window for every pair of costs, at a fixed prevalence (Friedel's type II).

    Each point is what `fit` finds for `Costs(false_negative=1, false_positive=mu, abstain=nu)`.

    Args:
        y_true: Each row's true label. This and the last five arguments are as in `fit`.
        y_score: Each row's score.
        resolution: The number of steps from 0 to 1 on each axis, at most 2,000.
        mu: Rising costs of a false positive, in place of those steps. They may exceed 1.
        nu: Likewise for abstaining. A rare class calls for `numpy.geomspace(1e-4, 1)`.

    Examples:
        >>> surface = cost_surface([0, 1, 0, 1], [1, 2, 3, 4], resolution=4)
        >>> surface.abstention[-1].tolist()  # at mu = 1, as nu rises
        [0.5, 0.5, 0.0, 0.0, 0.0]
    """
    steps = checked_resolution(resolution, MOST_STEPS)
    axes = _axis("mu", mu, steps), _axis("nu", nu, steps)
    options = data, pos_label, sample_weight, prevalence, lower_is_positive
    hull = scored(y_true, y_score, *options).hull()
    return surface_on(hull, *axes)


def surface_on(hull: Scored, mu: Floats, nu: Floats) -> CostSurface:
    """`cost_surface` from a hull.

    A block with the share q of positives costs min(q, mu * (1 - q), nu) per row. With
    z = min(q, 1 - q) and x = min(q / (1 - q), 1), the integral of that over the unit square is
    x * (z/2 - z^2/6) + (1 - x) * (z - z^2/2).
    """
    negative, positive, weight = hull.tally.negative, hull.tally.positive, hull.tally.weight
    z, x = np.minimum(negative, positive) / weight, positive / np.maximum(negative, positive)
    volumes = x * (z / 2 - z**2 / 6) + (1 - x) * (z - z**2 / 2)
    volume = float(volumes @ weight / hull.total)
    values = _solved(hull, np.ones((len(mu), 1)), mu[:, None], nu[None, :])
    return CostSurface(mu=mu, nu=nu, volume=volume, **values)


@progress("Computing the curve")
def probability_cost_surface(
    y_true: Any,
    y_score: Any,
    *,
    resolution: int = 100,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    lower_is_positive: bool = False,
) -> ProbabilityCostSurface:
    """The best window for every pair of probability costs (Friedel's type I).

    With prevalence p, and D = p * fn + (1 - p) * fp + abstain from the three costs, the axes are
    x = p * fn / D and y = (1 - p) * fp / D. The cost is the mean per row divided by D:
    `fnr * x + fpr * y + abstention * (1 - x - y)`. Abstention depends on the prevalence, so for
    another one pass `prevalence` rather than read this surface at other x and y.

    Examples:
        >>> surface = probability_cost_surface([0, 1, 0, 1], [1, 2, 3, 4], resolution=5)
        >>> round(float(surface.cost[2, 2]), 3), float(surface.abstention[2, 2])
        (0.1, 0.5)
    """
    steps = checked_resolution(resolution, MOST_STEPS)
    options = data, pos_label, sample_weight, prevalence, lower_is_positive
    hull = scored(y_true, y_score, *options).hull()
    hull.need_both_classes("A probability cost surface")
    index = np.arange(steps + 1)
    axis, rest = index / steps, (steps - index[:, None] - index) / steps
    false_negative, false_positive = (
        axis * hull.total / t for t in (hull.positives, hull.negatives)
    )
    values = _solved(hull, false_negative[:, None], false_positive[None, :], rest.clip(0))
    outside = rest < 0
    for name in _VALUES:
        values[name][outside] = np.nan
    # The integral of min(a x, b y, c (1 - x - y)) over the triangle is 1 / (6 (1/a + 1/b + 1/c)).
    tally = hull.tally
    with np.errstate(divide="ignore", over="ignore"):
        inverse = hull.positives / tally.positive + hull.negatives / tally.negative
        volume = float((1 / (inverse + hull.total / tally.weight)).sum() / 6)
    return ProbabilityCostSurface(x=axis, y=axis.copy(), volume=volume, **values)


def _solved(hull: Scored, *costs: Floats) -> dict[str, Any]:
    """A surface's fields, from the costs of a false negative, a false positive and abstaining."""
    shape = np.broadcast_shapes(*(cost.shape for cost in costs))
    values = {name: np.empty(shape) for name in _VALUES}
    missed, false_alarms = hull.below[1] / hull.total, hull.above[0] / hull.total
    step = max(_POINTS_AT_ONCE // shape[1], 1)
    for start in range(0, shape[0], step):
        part = slice(start, start + step)
        fn, fp, abstain = (cost[part] if len(cost) > 1 else cost for cost in costs)
        i, j = best_cuts(hull.tally, fn, fp, abstain, abstain)
        found = hull.windows(i, j)
        found["cost"] = fn * missed.take(i) + fp * false_alarms.take(j)
        found["cost"] += abstain * found["abstention"]
        answering = np.minimum(fn * missed[-1], fp * false_alarms[0])
        found["constant_cost"] = np.minimum(answering, abstain)
        for name, value in found.items():
            values[name][part] = value
    return {**values, "prevalence": hull.positives / hull.total, "binned": hull.binned}


def _axis(name: str, given: Any, steps: int) -> Floats:
    if given is None:
        return np.arange(steps + 1) / steps
    axis = np.array(as_numbers([given] if np.isscalar(given) else given, name), dtype=np.float64)
    if not 0 < len(axis) <= MOST_STEPS + 1:
        raise InputError(f"{name} needs from 1 to {MOST_STEPS + 1:,} costs, not {len(axis):,}.")
    if not (axis[0] >= 0 and axis[-1] <= LARGEST_COST and (axis[1:] > axis[:-1]).all()):
        raise InputError(f"The costs in {name} must be finite, not negative, and in rising order.")
    return axis
