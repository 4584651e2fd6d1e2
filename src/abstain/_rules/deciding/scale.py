"""Noticing scores that are on another scale than those a rule was fitted on."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from abstain._errors import Note
from abstain._rows.base import Cases
from abstain._rules.saving.record import Record
from abstain._types import Ints

Scale = tuple[float, float]
"""Bounds on a score: 0 or minus a power of ten, and 0 or a power of ten."""

CHECKED_ROWS = 5000
"""How many rows of a batch are looked at."""

_MOST_COLUMNS = 5
_TELLING = 12
"""So many scores in one place make a refusal of a warning."""


def scales_of(ranges: Sequence[tuple[float, float]]) -> tuple[Scale, ...]:
    """The scale of each column, from its lowest and highest score. Equal ones are told once."""
    scales = [
        (-_magnitude(-low) if low < -0.02 else 0.0, _magnitude(high) if high > 0 else 0.0)
        for low, high in ranges
    ]
    return tuple(scales[:1] if len(set(scales)) == 1 else scales)


def if_on_another_scale(
    record: Record, cases: Cases, actions: Ints, used: Sequence[int]
) -> Iterator[Note]:
    """A note if many scores lie far outside the fitted ones, or fill only a telling part."""
    scales, shares = record.scales, record.shares
    step = len(actions) // CHECKED_ROWS + 1
    for column in used[:_MOST_COLUMNS] if scales and len(actions) > 2 else ():
        low, high = scales[column if len(scales) > 1 else 0]
        score, span = cases.scores[column][::step], max(high - low, 1.0)
        least, most = float(np.fmin.reduce(score)), float(np.fmax.reduce(score))
        if least < low - span or most > high + span:
            far = score[np.isfinite(score) & ((score < low - span) | (score > high + span))]
            # Had the fitting rows been like these, each far score could have fallen among them.
            is_sure = len(far) >= _TELLING and (1 + record.rows / len(score)) ** -len(far) < 1e-6
            is_percent = (low, high) == (0, 1) and least >= 0 and 50 < most <= 100
            is_common = len(far) >= 3 and len(far) > len(score) / 4
            if is_common or (is_sure and is_percent and len(np.unique(far)) > 3):
                yield _unlike(is_sure, least, most, "far outside", (low, high))
                return
        elif 0 <= least < most <= 1 < span and (score % 1).any():
            is_sure = int(np.count_nonzero(score > 0.5)) >= _TELLING
            if _lacks_an_action(shares, actions):
                yield _unlike(is_sure, least, most, "far narrower than", (low, high))
                return
        is_top = (low, high) == (0, 1) and 0.5 <= least < 0.6 and 0.9 < most < 1.001
        if is_top and len(shares) == 3 and len(used) == 1 and _lacks_an_action(shares, actions):
            # A batch of sure positives has few scores near 0.5, and none below it only by chance.
            is_sure = int(np.count_nonzero(score < 0.6)) >= _TELLING
            yield Note(
                "top_label" if is_sure else "perhaps_top_label",
                "Every score is from 0.5 to 1, unlike those that the rule was fitted on. If they "
                "are the probability of the predicted class, name the column of predicted "
                "classes: --predicted COLUMN, or data=File(path, predicted=COLUMN).",
            )


def _unlike(is_sure: bool, least: float, most: float, how: str, scale: Scale) -> Note:
    return Note(
        "scale" if is_sure else "perhaps_scale",
        f"These scores run from {least:.3g} to {most:.3g}, which is {how} those that the rule was "
        f"fitted on, which lay within {scale[0]:g} to {scale[1]:g}. Give the same model's scores "
        "on the same scale (probability, percentage or logit), such as --score 'p / 100'.",
    )


def _magnitude(value: float) -> float:
    """The power of ten, from 1 up, that a positive value is within, give or take rounding."""
    return 10.0 ** min(max(math.ceil(math.log10(value / 1.02)), 0), 308)


def _lacks_an_action(shares: Sequence[float], actions: Ints) -> bool:
    """Whether actions are absent that so many ordinary rows would all but surely have."""
    seen = np.bincount(actions % max(len(shares), 1), minlength=len(shares)) > 0
    return bool(shares) and float(np.dot(shares, seen)) ** len(actions) < 1e-6
