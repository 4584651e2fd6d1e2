"""The classes of a fit on many, and doubts about its labels and scores."""

from __future__ import annotations

import math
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
from abstain._rules.kinds.class_gates import ROUNDING, in_parts
from abstain._rules.kinds.window import checked_labels
from abstain._types import Floats, Ints

_SAMPLED = 100_000  # scores
_MOST_CELLS = 4_000_000
_TELLING = 12  # rows
_SURPRISING = math.log(10_000)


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


def top_columns(rows: MemoryRows) -> Ints:
    """The column of each row's highest score."""
    return np.concatenate([part.argmax(axis=0) for part in in_parts(rows.scores)])


def if_out_of_order(rows: MemoryRows, top: Ints) -> Iterator[Note]:
    """A refusal if each row's `top` column speaks for another class than the one it stands for."""
    size, width = len(rows.scores), len(rows.classes)
    if len(rows) < _TELLING or size * width > _MOST_CELLS:
        return
    counts = np.bincount(top.astype(np.intp) * width + rows.truth, minlength=size * width)
    counts = counts.reshape(size, width)
    right = float(counts.trace())
    by_chance = float(counts.sum(axis=1) @ counts.sum(axis=0)[:size]) / len(rows)
    order = _better_order(counts)
    if order is not None:
        classes = [rows.classes[k] for k in order]
        better = counts[np.arange(size), order].sum()
        yield Note(
            "class_order",
            f"The classes look out of order. The best column is right on {right:,.0f} of the "
            f"{len(rows):,} rows, and would be on {better:,} with classes={classes[:50]} "
            f"(--classes {','.join(map(str, classes[:50]))}).",
        )
    elif size > 2 and _are_ranked(rows.scores) and _overstates(rows.scores[0], right):
        yield Note(
            "class_order",
            "In every row the scores fall from the first column to the last, as in a model's top "
            "few answers. Each column must hold the score of one class, so sort them by class.",
        )
    elif right < 0.8 * by_chance and (by_chance - right) ** 2 / (2 * by_chance) > _SURPRISING:
        yield Note(
            "reversed",
            f"The best column is right on {right:,.0f} of the {len(rows):,} rows, where a guess "
            f"would be on {by_chance:,.0f}. If low scores are best, negate them; otherwise give "
            "classes (--classes) in the order of the columns.",
        )


def _better_order(counts: Ints) -> Ints | None:
    """The class of each column that is most often right, if it beats the given one beyond doubt.

    A weak model may favour a wrong class on every row, so two columns must each gain, and the order
    must beat guessing too.
    """
    own = counts.diagonal()
    if np.count_nonzero(_surprise(counts.max(axis=1), own) > _SURPRISING / 3) < 2:
        return None
    from scipy.optimize import linear_sum_assignment

    columns, order = linear_sum_assignment(counts + np.eye(*counts.shape) / 2, maximize=True)
    moved = order != columns
    gained, lost = counts[columns, order][moved], own[moved]
    if np.count_nonzero(_surprise(gained, lost) > _SURPRISING / 3) < 2:
        return None
    right = gained.sum()
    guessed = (counts.sum(axis=1) * counts.sum(axis=0)[order])[moved].sum() / counts.sum()
    over_guessing = right * math.log(max(right / guessed, 1)) - max(right - guessed, 0)  # Poisson
    orders_tried = np.count_nonzero(moved) * math.log(len(columns))  # their logarithm, at most
    is_better = min(_surprise(right, lost.sum()), over_guessing) > _SURPRISING + orders_tried
    return order if is_better else None


def _surprise(wins: Any, losses: Any) -> Any:
    """At least minus the logarithm of the chance that a fair coin does so well (Hoeffding)."""
    return np.maximum(wins - losses, 0) ** 2 / (2 * np.maximum(wins + losses, 1))


def _overstates(first: Floats, right: float) -> bool:
    """Whether the first column is far less often right than it says, or than most rows need."""
    promised = float(first.mean()) if 0 <= first.min() <= first.max() <= 1 else 0.5
    return promised - right / len(first) > 0.1 + 2 / math.sqrt(len(first))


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


def refuse_strays(rows: MemoryRows, user: str) -> None:
    """Scores must be from 0 to 1, though they need not add up to 1."""
    for index, score in enumerate(rows.scores):
        strays = ((score < -ROUNDING) | (score > 1 + ROUNDING)).nonzero()[0]
        if len(strays):
            name = rows.score_columns[index] if rows.score_columns else f"y_proba[:, {index}]"
            raise InputError(
                f"{user} needs probabilities, but {shown(name)} is {score[strays[0]]:g} at "
                f"{position(int(strays[0]))}. Divide percentages by 100, and turn logits into "
                "probabilities with a softmax, or for separate labels with 1 / (1 + exp(-x))."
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
        "logits" if stray.sum() >= _TELLING else "perhaps_logits",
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
