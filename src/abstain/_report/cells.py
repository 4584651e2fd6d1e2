"""What a page is filled with: tables, their cells, and lines about limits."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from abstain._text import amount, percent


class Table(NamedTuple):
    """Each of the `parts` has a line of heads first. With `totalled`, its last line adds up."""

    key: str
    title: str
    parts: Sequence[Sequence[Sequence[str]]]
    note: str = ""
    totalled: bool = False


class Check(NamedTuple):
    """A line about one limit.

    Attributes:
        status: `"Met"`, `"Missed"`, `"Uneven"`, `"Unknown"` or `"Certified"`.
        headline: What the page leads with, if this line is bad news.
    """

    status: str
    text: str
    headline: str = ""


class Card(NamedTuple):
    """A question on the first screen, with its answer."""

    key: str
    question: str
    answer: str
    detail: str
    is_warning: bool = False
    checks: Sequence[Check] = ()


def part_of_sum(value: float, whole: float) -> str:
    """A part of a sum, to the same decimal place as the sum, so that a column adds up."""
    if not 1e-6 <= whole < 1e15 or math.isnan(value):
        return amount(value)
    return amount(round(value, max(3 - math.floor(math.log10(whole)), 0)) + 0.0)


def ratio(part: float, whole: float) -> str:
    """A percentage that rounding cannot take past 100, or none if the whole is 0."""
    return percent(min(part / whole, 1.0) if whole > 0 else None)
