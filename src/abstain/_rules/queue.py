"""A queue of fixed size for the abstentions, and an audit of the answers."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._errors import InputError, Note, listed, shown, unknown, warn
from abstain._goals import checks
from abstain._io.arrays import Place
from abstain._io.columns import Coded, position, spelling
from abstain._rows.base import Cases
from abstain._rows.labels import find
from abstain._rules.policy import Policy
from abstain._text import counted
from abstain._types import Floats, Ints


@dataclass(frozen=True)
class Queue:
    """The user's `capacity` and `audit`, checked.

    Attributes:
        rates: The share of each of the rule's answers that is audited.
    """

    capacity: int | None = None
    rates: tuple[float, ...] | None = None

    @classmethod
    def of(
        cls,
        labels: Sequence[Any],
        capacity: Any,
        per: Any = None,
        audit: Any = None,
        row_id: Any = None,
    ) -> Queue:
        """The queue for a rule with these labels."""
        if capacity is not None:
            capacity = _checked_capacity(capacity)
        elif per is not None:
            raise InputError("per (--per) says what a capacity is for, so give capacity too.")
        if audit is not None and row_id is None:
            raise InputError(
                "An audit draws from each row's id, so that it can be repeated. Give row_id "
                "(--row-id), with ids that are unique over the whole log."
            )
        return cls(capacity, None if audit is None else _checked_rates(audit, labels))

    @property
    def categories(self) -> tuple[str, ...]:
        """The arguments that it reads, beside those that the rule does."""
        return ("per",) if self.rates is None else ("per", "row_id")

    @property
    def in_place_from(self) -> float:
        """For `open_rows`: a capacity ranks single rows, and so needs them in memory."""
        return 0 if self.capacity is None else math.inf

    def columns(self, name: str) -> dict[str, str]:
        """For each attribute of `Decisions` that goes beside the column `name`, its own column."""
        values = [] if self.capacity is None else ["priority", "overflow"]
        values += [] if self.rates is None else ["label_weight"]
        return {value: value if name == "decision" else f"{name}_{value}" for value in values}

    def overflow(self, rule: Policy, cases: Cases, actions: Ints) -> Ints:
        """The rows on which the rule abstains, and for which there is no room."""
        waiting: Ints = (actions == ABSTAIN).nonzero()[0]
        if self.capacity is None or len(waiting) <= self.capacity:
            return waiting[:0]
        per = cases.categories.get("per")
        groups = np.zeros(len(waiting), np.intp) if per is None else per.codes[waiting]
        return waiting[
            beyond(self.capacity, rule._compute(cases.take(waiting), "priority"), groups)
        ]

    def label_weight(self, actions: Ints, ids: Coded | None, place: Place = position) -> Floats:
        """How many rows each row's label will stand for."""
        weight: Floats = (actions == ABSTAIN).astype(np.float64)
        if self.rates is not None:
            assert ids is not None
            _refuse_repeats(ids, place)
            rate = np.array([*self.rates, 1.0])[actions]
            np.divide(1, rate, out=weight, where=lots_of(ids, "audit") < rate)
        return weight


def beyond(capacity: int, priority: Floats, groups: Ints) -> Ints:
    """Which of some abstentions, in order, do not fit. One of infinite priority always stays."""
    order = np.lexsort((-priority, groups))  # stable, so that the earlier row wins a tie
    ordered = groups[order]
    late = order[np.arange(len(order)) - ordered.searchsorted(ordered) >= capacity]
    if stuck := int(np.count_nonzero(priority[late] == np.inf)):
        warn(
            f"The queue is over its capacity of {capacity:,} by {counted(stuck, 'row')}, because "
            "rows without a usable score cannot be guessed."
        )
    return np.sort(late[priority[late] < np.inf])


def lots_of(ids: Coded, seed: object) -> Floats:
    """For each row a number in [0, 1), which is the same for the ids 17, 17.0 and "17"."""
    present = np.unique(ids.codes).tolist()
    texts = (
        f"{seed}:{spelling(ids.values[code])}".encode(errors="surrogatepass") for code in present
    )
    lots = np.zeros(len(ids.values))
    lots[present] = [int.from_bytes(hashlib.sha256(text).digest()[:6]) / 2**48 for text in texts]
    return lots[ids.codes]


def overflow_remark(rows: int, certified: bool) -> str:
    """What a summary says of the rows that did not fit."""
    caveat = (
        " The rule's certificate does not cover them."
        if certified
        else " No certificate covers such rows."
    )
    return f"The queue had no room for {counted(rows, 'row')}, which got the rule's guess.{caveat}"


def _checked_capacity(capacity: Any) -> int:
    rows = checks.number("capacity", capacity)
    if rows < 0 or not rows.is_integer():
        hint = " For a share of the rows, fit with a Budget (--budget)." if 0 < rows < 1 else ""
        raise InputError(f"capacity is a whole number of rows, from 0 up, not {rows:g}.{hint}")
    return int(rows)


def _checked_rates(audit: Any, labels: Sequence[Any]) -> tuple[float, ...]:
    shares = dict.fromkeys(range(len(labels)), audit)
    if isinstance(audit, Mapping):
        shares = {}
        for label, share in audit.items():
            if (index := find(label, labels, loosely=True)) is None:
                raise unknown("answer", label, labels, "audit")
            shares[index] = share
    rates = tuple(checks.share("audit", shares.get(index, 0)) for index in range(len(labels)))
    if not all(rates):
        absent = (label for label, rate in zip(labels, rates, strict=True) if not rate)
        raise InputError(
            f"audit needs a share above 0 for every answer, and has none for {listed(absent)}. "
            "The errors among answers that are never checked could not be estimated."
        )
    return rates


def _refuse_repeats(ids: Coded, place: Place) -> None:
    alike: dict[str, int] = {}
    codes = np.array([alike.setdefault(spelling(v), len(alike)) for v in ids.values], np.intp)[
        ids.codes
    ]
    if len(alike) < len(codes):
        first = np.unique(codes, return_index=True)[1]
        again = int(np.delete(np.arange(len(codes)), first)[0])
        raise InputError(
            f"An audit needs a different id for each row, but "
            f"{shown(ids.values[ids.codes[again]])} "
            f"is at {place(int((codes == codes[again]).argmax()))} and at {place(again)}."
        )


def unpriced_note(rows: int) -> Note:
    """Tells of abstentions that would otherwise fill a queue unexplained."""
    return Note(
        "unpriced", f"Rows with a missing, negative or infinite cost, which abstain: {rows:,}."
    )
