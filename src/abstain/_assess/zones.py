"""A rule as a diagnostic test: what each of its zones says about the truth."""

from __future__ import annotations

import math

import numpy as np

from abstain._assess.figures import Figures
from abstain._rules.interface import Policy
from abstain._types import Array, Bools

Estimate = tuple[float, float, float]
"""A value and the ends of its interval, each NaN where it is not defined."""

_UNDEFINED = (math.nan, math.nan, math.nan)


def zone_table(figures: Figures, rule: Policy, confidence: float) -> dict[str, Array]:
    """See `Evaluation.to_table`."""
    weight, binary = figures.outcomes.sums[0], bool(figures.judging.sides)
    size = weight.shape[1]
    order = [0, 2, 1] if binary else list(range(size))
    truth, action = np.indices(weight.shape)
    wrong = figures.cells["error"][0]

    def share(hits: Bools, among: Bools, name: str = "") -> Estimate:
        cells = hits & among, ~hits & among
        blind = figures.unknown | (figures.blind if name in ("ppv", "npv") else False)
        if blind[among.any(axis=0)].any():
            return _UNDEFINED
        ends = figures.rate_interval(cells, confidence, name)
        if ends is None:
            return _UNDEFINED
        return figures.rate(cells, name) or 0.0, *ends

    def of_zone(zone: int) -> dict[str, Estimate]:
        here = action == zone
        if not binary:
            return {"precision": share(~wrong, here) if zone < size - 1 else _UNDEFINED}
        negatives, positives = (share(here, truth == side) for side in (0, 1))
        name = ("npv", "ppv", "")[zone]
        return {
            "share_of_positives": positives,
            "share_of_negatives": negatives,
            "sensitivity": (share(~here, truth == 1), positives, _UNDEFINED)[zone],
            "specificity": (negatives, share(~here, truth == 0), _UNDEFINED)[zone],
            "ppv": share(truth == 1, here, name),
            "npv": share(truth == 0, here, name),
            "likelihood_ratio": ratio_of(positives, negatives),
        }

    counts = np.where(figures.unknown, np.nan, weight * figures.outcomes.weight_unit)
    names = ["negative", "positive", "abstain"] if binary else rule._action_names()
    table = {
        "zone": np.array(names, dtype=object)[order],
        "answer": np.fromiter((*rule._answers, None), dtype=object)[order],
        "rows": weight.sum(axis=0)[order] * figures.outcomes.weight_unit,
    }
    if binary:
        table |= {"positives": counts[1, order], "negatives": counts[0, order]}
    zones = [of_zone(zone) for zone in order]
    for name in zones[0]:
        columns = np.array([zone[name] for zone in zones]).T
        table |= dict(zip((name, f"{name}_low", f"{name}_high"), columns, strict=True))
    return table


def ratio_of(top: Estimate, bottom: Estimate) -> Estimate:
    """The ratio of two independent shares, with its interval recovered from theirs.

    This is Zou and Donner's method on the log scale. Where a share is 0, its end alone is used.
    """
    (a, a_low, a_high), (b, b_low, b_high) = top, bottom
    if math.isnan(a + b) or not a + b:
        return _UNDEFINED
    if not a or not b:
        return (0.0, 0.0, a_high / b_low) if b else (math.inf, a_low / b_high, math.inf)
    down = math.hypot(math.log(a / max(a_low, 1e-300)), math.log(b_high / b))
    up = math.hypot(math.log(a_high / a), math.log(b / b_low)) if b_low else math.inf
    return a / b, a / b / math.exp(down), a / b * math.exp(min(up, 700))
