"""`Labelling`: which rows to label next, and the rule that their labels certify."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from abstain._atomic import write_text
from abstain._errors import InputError, warn
from abstain._goals import checks
from abstain._goals.limits import Target
from abstain._io.arrays import as_column, labels_of
from abstain._io.frames import opened
from abstain._labelling.certified import certified_rule
from abstain._labelling.limits import limits_in
from abstain._labelling.outlook import described, not_certified
from abstain._labelling.plan_file import load_plan, plan_in, plan_text
from abstain._labelling.pool import Pool
from abstain._labelling.state import State
from abstain._labelling.walk import UNKNOWABLE, UNTOLD
from abstain._pickles import Pickled
from abstain._progress import progress
from abstain._rows.inputs import gather
from abstain._rows.labels import as_written, class_indices
from abstain._rules.kinds.window import checked_labels
from abstain._rules.rule import Rule
from abstain._text import counted
from abstain._types import Ints


class Labelling(Pickled):
    """Certify a rule from few labels, by labelling only the rows that it might answer.

    The pool must be a random sample of the rows to come. The guarantee holds for one plan: starting
    again with another seed, goal or number of labels runs the risk of a false certificate again.
    Printing a plan says whether its labels can be enough, and later what they have certified.

    Args:
        y_score: The pool's scores, or with `data`, the name of their column.
        goal: A `Target` with a `confidence`, and a limit on `error`, on `overall_error`, or on
            `ppv`, `npv` or both.
        max_labels: The most rows that will be asked for.
        data: A data frame, a path or a `File`.
        kind: `"window"` for a score of two classes, or `"gate"` for a confidence in an answer.
        labels: The negative and the positive label. For a gate, those of wrong and of right.
        lower_is_positive: Whether low scores mean positive, or for a gate, confident.
        random_state: The seed of the order in which rows are asked for.

    Raises:
        InfeasibleError: Even without one error, `max_labels` or the pool would not be enough.

    Examples:
        >>> from abstain import Target
        >>> score = np.linspace(0, 1, 2000)
        >>> plan = Labelling(score, Target(error=0.05, confidence=0.95), max_labels=300)
        >>> while len(rows := plan.ask(30)):
        ...     plan.tell(rows, score[rows] > 0.5)
        >>> plan.rule().certificate.bounds
        {'error': 0.05}
    """

    def __init__(
        self,
        y_score: Any,
        goal: Target,
        *,
        max_labels: int,
        data: Any = None,
        kind: str = "window",
        labels: Sequence[Any] = (0, 1),
        lower_is_positive: bool = False,
        random_state: int = 0,
    ) -> None:
        limits_in(goal, kind)
        max_labels = checks.whole("max_labels", max_labels, 1)
        labels = checked_labels(labels, 2)
        flipped = checks.flag("lower_is_positive", lower_is_positive)
        seed = checks.whole("random_state", random_state)
        with opened(data) as table:
            if table is not None and table.predicted is not None:
                raise InputError(
                    "A labelling plan cannot take predicted (--predicted). The probability of the "
                    'predicted class is a confidence, so give kind="gate" (--kind gate) instead.'
                )
            read = gather(table, {"y_score": y_score}, {}, narrow=())
        pool = Pool(read.numbers["y_score"], flipped, seed)
        untold = np.full(len(pool), UNTOLD, np.int8)
        state = State(pool, goal, kind, max_labels, labels, read.names["y_score"], untold)
        self._state = state.begun()

    @progress("Choosing rows")
    def ask(self, count: int) -> Ints:
        """Up to `count` rows to label next, as positions in the pool. It is empty when done.

        Asking changes nothing: a row comes again until its label has been told, and never after.
        """
        return self._state.wanted(checks.whole("count", count, 1))

    @progress("Taking the labels")
    def tell(self, rows: Any, labels: Any) -> None:
        """Record the true labels of some rows. For a gate, they say whether the answer was right.

        `None` stands for a row that nobody could label. It counts as an error unless a label
        follows. Any other label is final, and if one is refused, none is recorded.
        """
        state, at, column = self._state, self._positions(rows), labels_of(labels, "labels")
        if len(at) != len(column.codes):
            raise InputError(
                f"There must be one label for each row, not {len(column.codes):,} for {len(at):,}."
            )
        known = (column.codes >= 0).nonzero()[0]
        classes = np.full(len(at), UNKNOWABLE, np.int8)
        classes[known] = class_indices(
            column.take(known),
            as_written(column, state.labels),
            "labels",
            lambda index: f"row {at[known[index]]} of the pool",
        )
        told, before = state.told(at, classes), state.classes[at]
        differs = (told.classes[at] != classes) | ((before >= 0) & (before != classes))
        if differs.any():
            raise InputError(
                f"Row {at[differs.argmax()]} of the pool has been given two different labels. To "
                "correct one, make the plan again with the same arguments, and tell it all the "
                "true labels."
            )
        self._state = told

    def rule(self) -> Rule:
        """The rule that the labels so far certify: a `Window`, or for `kind="gate"` a `Gate`.

        Raises:
            InfeasibleError: No rule has passed its test.
        """
        bounds = self._state.certified()
        if bounds is None:
            raise not_certified(self._state)
        rule = certified_rule(self._state, bounds)
        for note in rule.notes:
            warn(note)
        return rule

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the plan as JSON, with the pool's scores and every label that was told."""
        write_text(path, plan_text(self._state))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Labelling:
        """The plan that `save` wrote."""
        plan = cls.__new__(cls)
        plan._state = load_plan(path)
        return plan

    def __getstate__(self) -> str:
        return plan_text(self._state)

    def _restore(self, written: str) -> None:
        self._state = plan_in(written)

    def __str__(self) -> str:
        return described(self._state)

    def __repr__(self) -> str:
        state = self._state
        labels = counted(state.max_labels, "label")
        return f"<Labelling of {len(state.pool):,} rows, with {state.used:,} of at most {labels}>"

    def _positions(self, rows: Any) -> Ints:
        at, size = as_column(rows, "rows"), len(self._state.pool)
        if len(at) and (at.dtype.kind not in "iu" or at.min() < 0 or at.max() >= size):
            raise InputError(
                f"rows must be positions in the pool, from 0 to {size - 1:,}, as ask gives them."
            )
        return at.astype(np.intp)
