"""Curves over single thresholds, and the ROC space of windows."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from abstain._progress import progress
from abstain._solve.tally import TOLERANCE
from abstain._solve.window.hull import block_starts
from abstain._types import Bools, Floats
from abstain.curves._result import Curve, checked_resolution
from abstain.curves._scored import scored


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RocCurve(Curve):
    """A point for each threshold that splits the rows differently, from no positives to all.

    Attributes:
        threshold: `Window(threshold, threshold)` gives the point's counts.
        fpr: The share of the negatives that are called positive.
        tpr: The share of the positives that are called positive.
        true_positives: The (weighted) count; likewise the other three.
        on_hull: Whether the point is a vertex of the convex hull.
        area: The area under the curve. A tie between classes counts half.
        hull_area: The area under the hull.
    """

    threshold: Floats
    fpr: Floats
    tpr: Floats
    true_positives: Floats
    false_positives: Floats
    true_negatives: Floats
    false_negatives: Floats
    on_hull: Bools
    area: float
    hull_area: float
    _scores: Floats = field(default_factory=lambda: np.empty(0))  # each group's highest, rising
    _classes: tuple[Any, ...] = ()
    _lower_is_positive: bool = False


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WindowRoc(Curve):
    """A point (`fpr`, `abstention`, 1 - `fnr`) for each window (`lower`, `upper`)."""

    lower: Floats
    upper: Floats
    abstention: Floats
    fpr: Floats
    fnr: Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CostCurve(Curve):
    """The corners of the least cost of a single threshold. It is straight between them.

    Attributes:
        probability_cost: The positives' share of the cost of getting every row wrong.
        cost: The least `fnr * x + fpr * (1 - x)`, where x is the probability cost.
        threshold: The best threshold from this corner to the next.
        operating_range: The probability costs between which the model beats both constant
            answers, or `None` if it never does.
        area: The mean cost over all probability costs.
    """

    probability_cost: Floats
    cost: Floats
    threshold: Floats
    operating_range: tuple[float, float] | None
    area: float


@progress("Computing the curve")
def roc_curve(
    y_true: Any,
    y_score: Any,
    *,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    lower_is_positive: bool = False,
) -> RocCurve:
    """The ROC curve, its convex hull and their areas.

    Examples:
        >>> curve = roc_curve([0, 1, 0, 1], [1, 2, 3, 4])
        >>> curve.threshold.tolist(), curve.area, curve.hull_area
        ([inf, 3.5, 2.5, 1.5, -inf], 0.75, 0.875)
    """
    rows = scored(y_true, y_score, data, pos_label, sample_weight, prevalence, lower_is_positive)
    rows.need_both_classes("A ROC curve")
    vertices = np.append(block_starts(rows.tally), len(rows.tally))
    on_hull = np.zeros(len(rows.tally) + 1, dtype=bool)
    on_hull[vertices] = True
    answered_positive, answered_negative = rows.above[:, ::-1], rows.below[:, ::-1]
    fpr, tpr = answered_positive / answered_positive[:, -1:]
    return RocCurve(
        threshold=rows.thresholds[::-1],
        fpr=fpr,
        tpr=tpr,
        true_positives=answered_positive[1] * rows.weight_unit,
        false_positives=answered_positive[0] * rows.weight_unit,
        true_negatives=answered_negative[0] * rows.weight_unit,
        false_negatives=answered_negative[1] * rows.weight_unit,
        on_hull=on_hull[::-1],
        area=rows.tally.area(),
        hull_area=rows.at(vertices).tally.area(),
        _scores=rows.plain.high,
        _classes=rows.classes,
        _lower_is_positive=rows.lower_is_positive,
        binned=rows.binned,
    )


@progress("Computing the curve")
def window_roc(
    y_true: Any,
    y_score: Any,
    *,
    resolution: int = 100,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    lower_is_positive: bool = False,
) -> WindowRoc:
    """The three-dimensional ROC of windows (Friedel 2005, definition 3.10).

    It has every window whose bounds are among `resolution` + 1 thresholds (at most 2,000),
    spread evenly over both classes. With no more distinct scores than that, it has all windows.

    Examples:
        >>> window_roc([0, 1], [1, 2]).abstention.tolist()
        [0.0, 0.5, 1.0, 0.0, 0.5, 0.0]
    """
    steps = checked_resolution(resolution, 2000)
    rows = scored(y_true, y_score, data, pos_label, sample_weight, prevalence, lower_is_positive)
    rows.need_both_classes("A ROC curve")
    rows = rows.at(rows.spread(steps))
    return WindowRoc(**rows.windows(*np.triu_indices(len(rows.tally) + 1)), binned=rows.binned)


@progress("Computing the curve")
def cost_curve(
    y_true: Any,
    y_score: Any,
    *,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    lower_is_positive: bool = False,
) -> CostCurve:
    """Drummond and Holte's cost curve: the best single threshold at every cost and prevalence.

    With prevalence p, the probability cost is x = p * fn / (p * fn + (1 - p) * fp), where fn and
    fp are the costs of the two errors. The axis spans all prevalences, so `prevalence` has no
    effect on the curve.

    Examples:
        >>> curve = cost_curve([0, 1, 0, 1], [1, 2, 3, 4])
        >>> curve.probability_cost.tolist(), curve.cost.tolist()
        ([0.0, 0.5, 1.0], [0.0, 0.25, 0.0])
    """
    options = data, pos_label, sample_weight, prevalence, lower_is_positive
    hull = scored(y_true, y_score, *options).hull()
    hull.need_both_classes("A cost curve")
    negative, positive = hull.tally.negative / hull.negatives, hull.tally.positive / hull.positives
    turns = (negative / (negative + positive))[::-1]  # each block turns positive at this x
    x = np.unique(np.concatenate([[0.0], turns, [1.0]]))
    cut = len(turns) - turns.searchsorted(x, side="right")
    best = hull.windows(cut, cut)
    useful = turns[-1] > turns[0] * (1 + TOLERANCE)
    return CostCurve(
        probability_cost=x,
        cost=best["fnr"] * x + best["fpr"] * (1 - x),
        threshold=best["lower"],
        operating_range=(float(turns[0]), float(turns[-1])) if useful else None,
        area=float((negative * positive / (negative + positive)).sum() / 2),
        binned=hull.binned,
    )
