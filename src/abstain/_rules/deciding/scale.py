"""Noticing scores that are on another scale than those a rule was fitted on."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from abstain._errors import Note
from abstain._rows.base import Cases
from abstain._types import Ints

Scale = tuple[float, float]
"""Bounds on a score: 0 or minus a power of ten, and 0 or a power of ten."""

_MOST_ROWS, _MOST_COLUMNS = 1000, 5


def scales_of(ranges: Sequence[tuple[float, float]]) -> tuple[Scale, ...]:
    """The scale of each column, from its lowest and highest score. Equal ones are told once."""
    scales = [
        (-_magnitude(-low) if low < -0.02 else 0.0, _magnitude(high) if high > 0 else 0.0)
        for low, high in ranges
    ]
    return tuple(scales[:1] if len(set(scales)) == 1 else scales)


def if_on_another_scale(
    scales: Sequence[Scale],
    shares: Sequence[float],
    cases: Cases,
    actions: Ints,
    used: Sequence[int],
) -> Iterator[Note]:
    """A note if many scores lie far outside the fitted ones, or fill only a telling part.

    Args:
        shares: The share of each action at the fit, with abstention last.
    """
    step = len(actions) // _MOST_ROWS + 1
    for column in used[:_MOST_COLUMNS] if scales and len(actions) else ():
        low, high = scales[column if len(scales) > 1 else 0]
        score, span = cases.scores[column][::step], max(high - low, 1.0)
        least, most = float(np.fmin.reduce(score)), float(np.fmax.reduce(score))
        if least < low - span or most > high + span:
            far = np.count_nonzero(
                np.isfinite(score) & ((score < low - span) | (score > high + span))
            )
            unlike = bool(far >= 3 and far > len(score) / 4)
            how = "far outside"
        else:
            unit = 0 <= least < most <= 1 < span
            unlike = unit and bool((score % 1).any()) and _lacks_an_action(shares, actions)
            how = "far narrower than"
        if unlike:
            yield Note(
                "scale",
                f"These scores run from {least:.3g} to {most:.3g}, which is {how} "
                f"those that the rule was fitted on, which lay within {low:g} to {high:g}. Check "
                "that they are the same model's, on the same scale (probability, percentage or "
                "logit).",
            )
            return
        is_top = (low, high) == (0, 1) and 0.5 <= least < 0.6 and 0.9 < most < 1.001
        if is_top and len(shares) == 3 and len(used) == 1 and _lacks_an_action(shares, actions):
            yield Note(
                "scale",
                "Every score is from 0.5 to 1, unlike those that the rule was fitted on. If they "
                "are the probability of the predicted class, name the column of predicted "
                "classes: --predicted COLUMN, or data=File(path, predicted=COLUMN).",
            )


def _magnitude(value: float) -> float:
    """The power of ten, from 1 up, that a positive value is within, give or take rounding."""
    return 10.0 ** min(max(math.ceil(math.log10(value / 1.02)), 0), 308)


def _lacks_an_action(shares: Sequence[float], actions: Ints) -> bool:
    """Whether actions are absent that so many ordinary rows would all but surely have."""
    seen = np.bincount(actions % max(len(shares), 1), minlength=len(shares)) > 0
    return bool(shares) and float(np.dot(shares, seen)) ** len(actions) < 1e-6
