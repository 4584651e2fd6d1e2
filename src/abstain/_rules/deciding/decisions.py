"""A rule's decisions, held so that an abstention cannot be mistaken for a class."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._errors import InputError
from abstain._goals.costs import plain
from abstain._text import counted
from abstain._types import Array, Bools, Floats, Ints

_NONE: Ints = np.empty(0, np.intp)


class Decisions:
    """What a rule decided for each row: one of its labels, or to abstain.

    This is deliberately not an array, because any array would let a metric count abstentions as
    a class. Say what should stand for them, with `fill` or `to_list`.

    `priority` and `guess` are computed when first used, from the arrays that were decided.

    Examples:
        >>> from abstain import Window
        >>> decisions = Window(3, 7).decide([2, 3, 6, 7])
        >>> decisions.to_list()
        [0, None, None, 1]
        >>> decisions.fill(-1)
        array([ 0, -1, -1,  1])
    """

    __slots__ = ("_actions", "_compute", "_known", "_labels", "_missing", "_overflow", "_unseen")
    __array_ufunc__ = None
    __pandas_priority__ = 5000
    __hash__ = None  # type: ignore[assignment]

    def __init__(
        self,
        actions: Ints,
        labels: Sequence[Any],
        missing: int = 0,
        compute: Callable[[Any], Array] | None = None,
    ) -> None:
        """`compute` gives every row's "priority" or "guess", when that is first asked for."""
        self._actions, self._labels, self._missing = actions, tuple(labels), missing
        self._compute, self._overflow, self._unseen = compute, _NONE, 0
        self._known: dict[str, Array] = {}

    @property
    def abstained(self) -> Bools:
        """For each row, whether the rule abstained."""
        return np.equal(self._actions, ABSTAIN)

    @property
    def missing(self) -> int:
        """How many of the abstentions are on rows that lack a score."""
        return self._missing

    @property
    def unseen(self) -> int:
        """For `Segments`, how many rows had a new or missing category, and so got the default."""
        return self._unseen

    @property
    def priority(self) -> Floats:
        """For each row, what a review is worth. It is infinite without a usable score."""
        return self._value("priority")

    @property
    def guess(self) -> Decisions:
        """The decisions if nobody could review. They abstain only without a usable score."""
        guesses = self._value("guess")
        lacking = min(self._missing, int(np.count_nonzero(guesses == ABSTAIN)))
        return Decisions(guesses, self._labels, lacking, self._compute)

    @property
    def overflow(self) -> Bools:
        """For each row, whether the rule abstained but `capacity` made it guess."""
        marks = np.zeros(len(self), dtype=bool)
        marks[self._overflow] = True
        return marks

    @property
    def label_weight(self) -> Floats:
        """How many rows each label stands for: 1 if abstained, 1 / rate if audited, or else 0."""
        return self._known.get("label_weight", self.abstained.astype(np.float64))

    def _value(self, name: str) -> Array:
        if name not in self._known:
            if self._compute is None:
                raise InputError(
                    f"These decisions were not made by a rule, so they have no {name}."
                )
            self._known[name] = self._compute(name)
        return self._known[name]

    def fill(self, label: Any) -> Array:
        """The decisions as an array, with `label` for an abstention. Labels keep their type."""
        if isinstance(label, list) or len(getattr(label, "shape", ())):
            raise InputError(
                "fill takes one label for every abstention. For an answer in each row, use "
                "np.where(decisions.abstained, answers, decisions.fill(None))."
            )
        options = [*self._labels, plain(label)]
        kinds = set(map(type, options))
        if kinds in ({bool}, {str}) or kinds <= {int, float}:
            typed = np.array(options)
            if all(a == b or a != a for a, b in zip(typed.tolist(), options, strict=True)):
                return typed[self._actions]
        return np.fromiter(options, dtype=object)[self._actions]

    def to_list(self) -> list[Any]:
        """The decisions as a list, with `None` for an abstention."""
        options = (*self._labels, None)
        return [options[action] for action in self._actions.tolist()]

    def __len__(self) -> int:
        return len(self._actions)

    def __repr__(self) -> str:
        names = [*map(repr, self._labels), "abstained"]
        counts = np.bincount(self._actions % len(names), minlength=len(names))
        parts = [f"{name}: {count:,}" for name, count in zip(names, counts, strict=True)]
        if self._missing:
            parts[-1] += f" ({self._missing:,} with no score)"
        if self._unseen:
            parts.append(f"of a new or missing segment: {self._unseen:,}")
        if len(self._overflow):
            parts.append(f"guessed for want of room: {len(self._overflow):,}")
        return f"<Decisions on {counted(len(self), 'row')}; {', '.join(parts)}>"

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "Decisions is not an array, so that abstentions are never counted as a class. Use "
            ".abstained for a mask, .fill(label) for an array, or .to_list() for a list with None."
        )

    __array__ = __bool__ = __iter__ = __getitem__ = _refuse
    __eq__ = __ne__ = _refuse
