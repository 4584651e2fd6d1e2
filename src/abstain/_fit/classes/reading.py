"""The classes of a fit on many, and doubts about its labels and scores."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from abstain._errors import InputError, Note, listed, shown
from abstain._io.arrays import Place, name_of
from abstain._io.columns import Coded, position
from abstain._io.several import as_labels
from abstain._rows.given import Classes
from abstain._rows.in_memory import MemoryRows
from abstain._rows.labels import find
from abstain._rules.kinds.class_gates import ROUNDING
from abstain._rules.kinds.window import checked_labels
from abstain._types import Bools, Floats

_SAMPLED = 100_000  # scores


def classes_of(classes: Any, scores: Mapping[str, Any]) -> tuple[Any, ...]:
    """The class of each score column: as given, or else the columns' names."""
    if len(scores) < 2 and classes is None:
        raise InputError(
            "y_proba needs a column for each class. Name each (repeat --score), or give a pattern "
            "like 'p*'."
        )
    if classes is None:
        classes = _named(scores)
    if isinstance(classes, str | set) or not hasattr(classes, "__len__") or len(classes) < 2:
        raise InputError(f"classes must list two or more labels in order, not {shown(classes)}.")
    if len(classes) != len(scores):
        raise InputError(
            f"There are {len(classes):,} classes ({listed(classes)}) but {len(scores):,} score "
            "column(s). y_proba needs a column for each class."
        )
    return checked_labels(classes, len(scores))


def with_unknown(labels: tuple[Any, ...], from_names: bool) -> Classes:
    """The model's classes, then any other labels. If no label is a class, that is a slip."""

    def classes(column: Coded, what: str, place: Place) -> Sequence[Any]:
        others = [value for value in column.values if find(value, labels, column.from_text) is None]
        if len(others) < len(column.values) or not others:
            return (*labels, *others)
        if from_names:
            raise InputError(
                f"{what} has the labels {listed(others)}, and none is the name of a score column "
                f"({listed(labels)}). So the fit needs classes=: the class of each, in order "
                "(--classes)."
            )
        raise InputError(
            f"{what} has the label {shown(others[0])} at {place(int((column.codes == 0).argmax()))}"
            f", but the classes are {listed(labels)}. Name the class of each score, in order, "
            "with classes (--classes)."
        )

    return classes


def if_unknown(rows: MemoryRows) -> Iterator[Note]:
    """A note if some rows are of a class that has no score column."""
    size = len(rows.scores)
    if len(rows.classes) == size:
        return
    counts = np.bincount(rows.truth, minlength=len(rows.classes))
    count = int(counts[size:].sum())
    if not count:
        return
    others = [rows.classes[k] for k in range(size, len(counts)) if counts[k]]
    absent = [rows.classes[k] for k in range(size) if not counts[k]]
    check = f" No row has {listed(absent)}, so check that classes is right." if absent else ""
    yield Note(
        "unknown_class",
        f"{count:,} of the {len(rows):,} rows {'has' if count == 1 else 'have'} a label that is "
        f"none of the model's classes: {listed(others)}. Any answer to such a row counts as "
        f"wrong.{check}",
    )


def if_worse_than_guessing(rows: MemoryRows, right: Bools) -> Iterator[Note]:
    """A note if the top class is so seldom right that the classes may be out of order."""
    size = len(rows.scores)
    known = np.count_nonzero(rows.truth < size)
    if size > 2 and known >= 30 and _are_ranked(rows.scores):
        yield Note(
            "ranked_scores",
            "In every row the scores fall from the first column to the last, as in a model's top "
            "few answers. Each column must hold the score of one class, so sort them by class.",
        )
    elif known >= 30 * size and right.sum() < 0.9 * known / size:
        yield Note(
            "worse_than_guessing",
            "The most probable class is right less often than a guess would be. Check that "
            "classes is in the order of the score columns.",
        )


def _are_ranked(scores: Sequence[Floats]) -> bool:
    """Whether scores that differ from row to row fall from column to column in every row."""
    falling = all((a >= b).all() for a, b in pairwise(scores))
    return falling and bool((scores[0] != scores[0][0]).any())


def check_probabilities(part: Floats, start: int, user: str) -> None:
    """Refuse scores, as classes x the rows from `start`, that are not probabilities."""
    with np.errstate(over="ignore", invalid="ignore"):
        total = part.sum(axis=0)
    faulty = ~(np.abs(total - 1) <= ROUNDING)
    if part.min() < -ROUNDING or part.max() > 1 + ROUNDING or faulty.any():
        stray = (part < -ROUNDING) | (part > 1 + ROUNDING)
        at = int((faulty | stray.any(axis=0)).argmax())
        strays = part[stray[:, at], at]
        fault = f"has {strays[0]:g}" if len(strays) else f"sums to {total[at]:g}"
        raise InputError(
            f"{user} needs probabilities, one for every class, but {position(start + at)} {fault}. "
            "If the scores are logits, turn them into probabilities with a softmax."
        )


def if_logits(rows: MemoryRows, remedy: str) -> Iterator[Note]:
    """A note if a row's highest score need not tell how sure the model is.

    It does for scores from 0 to 1, for shares of any one total, and for the logarithms of either.
    """
    step = len(rows) * len(rows.scores) // _SAMPLED + 1
    scores = np.array([score[::step] for score in rows.scores], np.float64)
    stray = ((scores < -ROUNDING) | (scores > 1 + ROUNDING)).any(axis=0)
    if stray.mean() <= 0.01 or scores.max() <= ROUNDING:
        return
    if scores.min() >= 0:
        totals = (scores / scores.max()).sum(axis=0)
        if np.ptp(totals) <= 2 * ROUNDING * totals.max():
            return
    yield Note(
        "not_probabilities",
        f"These scores are not probabilities: they run from {scores.min():.3g} to "
        f"{scores.max():.3g}, and the highest need not tell how sure the model is. If they "
        f"are logits, {remedy}.",
    )


def _named(scores: Mapping[str, Any]) -> list[Any]:
    """The names, as integers if they all are, which is how a file's own labels are read."""
    names = [column if isinstance(column, str) else name_of(column) for column in scores.values()]
    if None in names:
        raise InputError(
            "The score columns have no names, so the fit needs classes=: the class of each "
            "column, in order."
        )
    return as_labels(names)
