"""Rates that a `Target` knows by another name, and the limit to write for each."""

from __future__ import annotations

import functools
from collections.abc import Callable
from decimal import Decimal
from numbers import Real
from typing import Any, TypeVar

from abstain._errors import InputError

SYNONYMS = {
    "sensitivity": "fnr",
    "recall": "fnr",
    "tpr": "fnr",
    "specificity": "fpr",
    "tnr": "fpr",
    "precision": "ppv",
}
_MEANINGS = {
    "fnr": "the share of positives that are called negative, and an abstention is no miss",
    "fpr": "the share of negatives that are called positive, and an abstention is no false alarm",
    "ppv": "the share of positive answers that are right",
}

T = TypeVar("T")


class SynonymError(InputError, TypeError):
    """An argument that does not exist, but whose meaning is plain."""


def advice(name: str, value: Any, as_flag: bool = False) -> str:
    """What to write for a floor of `value` on one of the `SYNONYMS`."""
    limit = SYNONYMS[name]
    is_number = isinstance(value, Real) and 0 <= float(value) <= 100
    floor = Decimal(f"{float(value):.12g}") if is_number else Decimal("0.95")
    floor = floor / 100 if floor > 1 else floor
    bound = floor if limit == "ppv" else 1 - floor
    asked, percent = (f"{(100 * share).normalize():f}%" for share in (floor, bound))
    if as_flag:
        written, single = f"--{'min' if limit == 'ppv' else 'max'}-{limit} {percent}", "--budget 0"
    else:
        written, single = f"Target({limit}={bound.normalize():f})", "max_abstention=0"
    return (
        f"For a {name} of at least {asked}, write {written}. {limit.upper()} is "
        f"{_MEANINGS[limit]}. For one threshold that never abstains, add {single}."
    )


def explaining_synonyms(cls: type[T]) -> type[T]:
    """Make a class answer a synonym among its arguments with `advice`. Its signature stays."""
    plain: Callable[..., None] = cls.__init__

    @functools.wraps(plain)
    def checked(self: T, *args: Any, **arguments: Any) -> None:
        rates = {key.removeprefix("min_"): value for key, value in arguments.items()}
        told = [advice(name, value) for name, value in rates.items() if name in SYNONYMS]
        if told:
            raise SynonymError("\n".join(told))
        plain(self, *args, **arguments)

    cls.__init__ = checked  # type: ignore[assignment, method-assign]
    return cls
