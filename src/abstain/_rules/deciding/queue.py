"""A queue of fixed size for the abstentions, and an audit of the answers."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import compress
from typing import Any

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._backends.texts import one_spelling
from abstain._errors import InputError, Note, listed, shown, unknown, warn
from abstain._goals import checks
from abstain._io.arrays import Place
from abstain._io.columns import Coded, spelling
from abstain._io.dates import shifts_of
from abstain._rows.base import Cases, Decider
from abstain._rows.labels import find
from abstain._text import counted
from abstain._types import Array, Floats, Ints

_RESPELT = re.compile(r"[^\w-]")
"""An id without such a character has its own spelling, but for letter case."""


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

    def overflow(self, rule: Decider, cases: Cases, actions: Ints) -> Ints:
        """The rows on which the rule abstains, and for which there is no room."""
        waiting: Ints = (actions == ABSTAIN).nonzero()[0]
        if self.capacity is None or len(waiting) <= self.capacity:
            return waiting[:0]
        per = cases.categories.get("per")
        groups = np.zeros(len(waiting), np.intp) if per is None else _queues(per, {})[waiting]
        return waiting[
            beyond(self.capacity, rule._compute(cases.take(waiting), "priority"), groups)
        ]


class Intake:
    """A rule's actions on their way through a queue and an audit, in one piece of rows or many.

    Attributes:
        actions: Each row's action. `settle` puts the guess where the queue has no room.
        columns: The arrays that `Queue.columns` names, which `settle` completes.
    """

    def __init__(self, queue: Queue, rule: Decider, size: int) -> None:
        self._queue, self._rule, self._size = queue, rule, 0
        self.actions: Ints = np.empty(size, np.min_scalar_type(-len(rule._answers) - 2))
        self.columns: dict[str, Array] = {
            key: np.zeros(size, bool if key == "overflow" else float) for key in queue.columns("")
        }
        self._guesses = [self.actions[:0]]  # these and the groups are of the abstentions alone
        self._groups: list[Ints] = [np.empty(0, np.int32)]
        self._group_numbers: dict[Any, int] = {}

    def add(self, cases: Cases, actions: Ints) -> None:
        """Take the next rows, and keep only a few numbers of each."""
        rows = slice(self._size, self._size + len(cases))
        self._size = rows.stop
        self.actions[rows] = actions
        if self._queue.rates is not None:  # the lot waits where its weight will be
            self.columns["label_weight"][rows] = lots_of(cases.categories["row_id"], "audit")
        if self._queue.capacity is None or not len(cases):
            return
        self.columns["priority"][rows] = self._rule._compute(cases, "priority")
        waiting = cases.take((actions == ABSTAIN).nonzero()[0])
        self._guesses.append(self._rule._compute(waiting, "guess").astype(self.actions.dtype))
        groups: Ints = np.zeros(len(waiting), np.int32)
        per = waiting.categories.get("per")
        if per is not None:
            groups = _queues(per, self._group_numbers)
        self._groups.append(groups)

    def settle(self, take: Callable[[Ints], Cases], place: Place) -> None:
        """Fill the queue, then audit the answers. `take` fetches a few of the rows again."""
        actions, capacity, rates = self.actions, self._queue.capacity, self._queue.rates
        if rates is not None:
            _refuse_repeats(self.columns["label_weight"], take, place)
        if capacity is not None:
            waiting = (actions == ABSTAIN).nonzero()[0]
            priority = self.columns["priority"][waiting]
            late = beyond(capacity, priority, np.concatenate(self._groups))
            actions[waiting[late]] = np.concatenate(self._guesses)[late]
            self.columns["overflow"][waiting[late]] = True
        if rates is not None:
            by_answer = np.resize(rates, len(self._rule._answers))  # lists have one rate for all
            lots, rate = self.columns["label_weight"], np.append(by_answer, 1.0)[actions]
            np.divide(lots < rate, rate, out=lots)


def _queues(per: Coded, known: dict[Any, int]) -> Ints:
    """The number of each row's queue. `known` has the numbers given so far, and gets the new."""
    numbers = [known.setdefault(key, len(known)) for key in shifts_of(per)]
    return np.array(numbers, np.int32)[per.codes]


def beyond(capacity: int, priority: Floats, groups: Ints) -> Ints:
    """Which of some abstentions, in order, do not fit. One of infinite priority always stays."""
    order = np.lexsort((-priority, groups))  # stable, so that the earlier row wins a tie
    ordered = groups[order]
    late = order[np.arange(len(order)) - ordered.searchsorted(ordered) >= capacity]
    stuck = int(np.count_nonzero(priority[late] == np.inf))
    if stuck:
        warn(
            f"The queue is over its capacity of {capacity:,} by {counted(stuck, 'row')}, because "
            "rows without a usable score cannot be guessed."
        )
    return np.sort(late[priority[late] < np.inf])


def lots_of(ids: Coded, seed: object) -> Floats:
    """For each row a number in [0, 1), which is the same for the ids 17, 17.0 and "17"."""
    present = np.bincount(ids.codes, minlength=len(ids.values)) > 0
    texts = [*map(str, compress(ids.values, present.tolist()))]
    if _RESPELT.search("".join(texts)):
        texts = [spelling(one_spelling(text)) if _RESPELT.search(text) else text for text in texts]
    # There may be millions, so all but the hash is done to one long text.
    lines = f"\n{seed}:".join(["", *texts]).casefold().encode("utf-8", "surrogatepass")
    digests = b"".join([sha256(line).digest() for line in lines.split(b"\n")[1:]])
    lots = np.zeros(len(ids.values))
    lots[present] = (np.frombuffer(digests, ">u8")[::4] >> 16) / 2**48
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
            index = find(label, labels, loosely=True)
            if index is None:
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


def _refuse_repeats(lots: Floats, take: Callable[[Ints], Cases], place: Place) -> None:
    """Rows with one id have one lot. Among millions, two ids may share a lot by chance too."""
    ordered = np.sort(lots)
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    first_with: dict[float, int] = {}
    for row in np.isin(lots, shared).nonzero()[0]:
        first = first_with.setdefault(lots[row], int(row))
        if first == row:
            continue
        ids = take(np.array([first, row])).categories["row_id"]
        one, other = (ids.values[code] for code in ids.codes)
        if spelling(one) == spelling(other):
            raise InputError(
                f"An audit needs a different id for each row, but {shown(other)} is at "
                f"{place(first)} and at {place(int(row))}."
            )


def unpriced_note(rows: int) -> Note:
    """Tells of abstentions that would otherwise fill a queue unexplained."""
    return Note(
        "unpriced", f"Rows with a missing, negative or infinite cost, which abstain: {rows:,}."
    )
