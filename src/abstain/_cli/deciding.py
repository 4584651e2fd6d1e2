"""The first step of `apply`: a rule's decisions on a file, from the rule's own columns.

The rule and its queue decide each piece. What is here only joins the pieces up, keeping one byte
for each row, and a few numbers more if there is a queue.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._errors import Note
from abstain._io.table import spelling
from abstain._rows.pieces import Pieces
from abstain._rules.queue import Queue, beyond, unpriced_note
from abstain._rules.reading import unseen_note
from abstain._rules.rule import Rule
from abstain._rules.shortlist import Shortlist
from abstain._types import Array, Ints

_SAMPLE = 1000


@dataclass(frozen=True)
class Decided:
    """What `Decisions` holds, in less room.

    Attributes:
        codes: Each row's index into the rule's labels, or one past them for an abstention.
        columns: The arrays that `Queue.columns` names.
        counts: How many rows have each code.
        wanted: The same before any overflow.
        missing: How many of the abstentions lack a score.
        unseen: How many rows have no segment of their own.
        audited: How many of the answers are to be checked.
        notes: The rule's doubts about these rows.
    """

    codes: Ints
    columns: dict[str, Array]
    counts: list[int]
    wanted: list[int]
    missing: int
    unseen: int
    audited: int
    notes: list[Note]


def decide(rule: Rule, pieces: Pieces, queue: Queue, advance: Callable[[float], None]) -> Decided:
    """What `rule.decide` gives on all the pieces at once."""
    size, abstention = len(pieces), len(rule.labels)
    actions = np.empty(size, np.min_scalar_type(-abstention - 2))
    types = {"priority": np.float64, "overflow": np.bool_, "label_weight": np.float64}
    columns: dict[str, Array] = {key: np.zeros(size, types[key]) for key in queue.columns("")}
    guesses = actions if queue.capacity is None else np.empty_like(actions)
    marks = np.empty(0 if queue.rates is None else size, np.int64)
    groups: list[Ints] = [np.empty(0, np.int32)]
    known: dict[Any, int] = {}
    start = missing = unpriced = unseen = 0
    for cases in pieces:
        rows = slice(start, start := start + len(cases))
        actions[rows] = own = rule._actions(cases)
        missing += rule._missing(cases, own)
        unpriced += rule._unpriced(cases)
        unseen += rule._unseen(cases)
        if queue.capacity is not None:
            waiting = (own == ABSTAIN).nonzero()[0]
            columns["priority"][rows] = rule._compute(cases, "priority")
            guesses[rows] = own
            guesses[rows][waiting] = rule._compute(cases.take(waiting), "guess")
            if (per := cases.categories.get("per")) is None:
                groups.append(np.zeros(len(waiting), np.int32))
            else:
                numbers = [known.setdefault(value, len(known)) for value in per.values]
                groups.append(np.array(numbers, np.int32)[per.codes[waiting]])
        if queue.rates is not None:  # each row is audited as the answer that it would get
            ids = cases.categories["row_id"]
            columns["label_weight"][rows] = queue.label_weight(guesses[rows], ids, cases.place)
            marks[rows] = np.array([hash(spelling(each)) for each in ids.values])[ids.codes]
        advance(len(cases))
    _refuse_repeats(marks, pieces, queue)
    notes, wanted = _doubts(rule, pieces, actions, unpriced, unseen), _counts(actions, abstention)
    counts, audited = wanted, 0
    if queue.capacity is not None:
        waiting = (actions == ABSTAIN).nonzero()[0]
        over = waiting[beyond(queue.capacity, columns["priority"][waiting], np.concatenate(groups))]
        actions[over], columns["overflow"][over] = guesses[over], True
        counts = _counts(actions, abstention)
    if queue.rates is not None:
        columns["label_weight"][actions == ABSTAIN] = 1
        audited = int(np.count_nonzero(columns["label_weight"])) - counts[-1]
    codes = np.remainder(actions, actions.dtype.type(abstention + 1), out=actions)
    return Decided(codes, columns, counts, wanted, missing, unseen, audited, notes)


def written_lists(rule: Shortlist, pieces: Pieces, lengths: Ints) -> tuple[Ints, list[str]]:
    """Each row's index into the distinct lists, as JSON text, or one past them if it abstained."""
    codes, start = np.empty(len(pieces), np.int32), 0
    known: dict[str, int] = {}
    for cases in pieces:
        own, texts = rule._written(cases)
        numbers = np.array([known.setdefault(text, len(known)) for text in texts], np.int32)
        codes[start : (start := start + len(cases))] = numbers[own]
    codes[lengths == len(rule.labels)] = len(known)
    return codes, [*known]


def _counts(actions: Ints, labels: int) -> list[int]:
    """How many rows have each label, and last how many abstain. `bincount` copies its input."""
    parts = np.array_split(actions, len(actions) // 2**18 + 1)
    counts = np.sum([np.bincount(part + 1, minlength=labels + 1) for part in parts], axis=0)
    return [*counts[1:].tolist(), int(counts[0])]


def _refuse_repeats(marks: Ints, pieces: Pieces, queue: Queue) -> None:
    """Show the queue each group of rows, from different pieces, whose ids have one hash."""
    ordered = np.sort(marks)
    for mark in ordered[1:][ordered[1:] == ordered[:-1]]:
        cases = pieces.take((marks == mark).nonzero()[0][:_SAMPLE])
        queue.label_weight(np.zeros(len(cases), np.intp), cases.categories["row_id"], cases.place)


def _doubts(rule: Rule, pieces: Pieces, actions: Ints, unpriced: int, unseen: int) -> list[Note]:
    """The rule's doubts about rows from all over the file, with any count made whole."""
    if not len(pieces):
        return []
    rows = np.arange(0, len(pieces), len(pieces) // _SAMPLE + 1 if pieces.is_split else 1)
    notes = [*rule._doubts(pieces.take(rows), actions[rows])]
    notes += [unpriced_note(unpriced)] if unpriced else []
    notes += [unseen_note(unseen)] if unseen else []
    return [*{note.code: note for note in notes}.values()]
