"""Checks on single numbers that users pass."""

from __future__ import annotations

import math
from numbers import Integral, Real
from typing import Any

from abstain._errors import InputError, shown

LARGEST_COST = 1e100
"""Prohibitive beside any real price, yet its square can be summed without overflow."""


def number(name: str, value: Any) -> float:
    """`value` as a float that is not NaN."""
    if not isinstance(value, bool) and (isinstance(value, Real) or hasattr(value, "is_nan")):
        try:
            if not math.isnan(value):
                return float(value)
        except (OverflowError, TypeError, ValueError):
            pass
    raise InputError(f"{name} must be a number, not {shown(value)}.")


def price(name: str, value: object) -> float:
    """`value` as a cost."""
    cost = number(name, value)
    if cost < 0:
        raise InputError(
            f"{name} is {cost:g}, but a cost cannot be negative. To express a gain, add the "
            "same amount to every cost of that class: the best rule stays the same."
        )
    if cost > LARGEST_COST:
        raise InputError(f"{name} is {cost:g}, but a cost must be finite (at most 1e100).")
    return cost


def share(name: str, value: object) -> float:
    """`value` as a share from 0 to 1."""
    part = number(name, value)
    if not 0 <= part <= 1:
        hint = f" For {part:g}%, write {part / 100:g}." if 1 < part <= 100 else ""
        raise InputError(f"{name} is a share from 0 to 1, not {part:g}.{hint}")
    return part


def open_share(name: str, value: object) -> float:
    """`value` as a share that is neither 0 nor 1."""
    part = share(name, value)
    if part in (0, 1):
        raise InputError(f"{name} must lie strictly between 0 and 1, not at {part:g}.")
    return part


def level(name: str, value: object) -> float:
    """`value` as a level of confidence. One under a half is a significance level by mistake."""
    part = open_share(name, value)
    if part < 0.5:
        raise InputError(
            f"{name} is a level such as 0.95, not {part:g}. Did you mean {1 - part:g}?"
        )
    return part


def whole(name: str, value: Any, least: int = 0) -> int:
    """`value` as an integer that is at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number from {least} up, not {shown(value)}.")
    return int(value)


def flag(name: str, value: Any) -> bool:
    """`value` as a boolean; text such as "false" is not one."""
    if hasattr(value, "__len__") or value not in (True, False):
        raise InputError(f"{name} must be True or False, not {shown(value)}.")
    return bool(value)


def label(name: str, value: Any) -> Any:
    """`value`, if it is a label that JSON and SQL can hold."""
    if type(value) in (str, bool, int) or (type(value) is float and math.isfinite(value)):
        return value
    raise InputError(
        f"{name} is {shown(value)}, but only text, finite numbers and booleans can be written "
        "out as labels."
    )
