"""What a rule reads, and finding that among the user's arguments."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from numbers import Real
from typing import Any

import numpy as np

from abstain._backends.categories import Category
from abstain._backends.formulas import as_formula, bracketed, in_sql, remembered
from abstain._errors import InputError, Note, listed, refuse, shown, warn
from abstain._goals.expression import Exact, Field, Summary
from abstain._io.arrays import name_of
from abstain._io.columns import spelling
from abstain._io.frames import is_records
from abstain._io.joined import joined_fields, joined_name
from abstain._io.nested import dig, opened, steps_into
from abstain._rows.base import Cases
from abstain._rows.given import Given
from abstain._rows.inputs import UNNAMED, are_several, column_names, several, spread
from abstain._rows.predicted import is_read_with_predicted, of_positive_in_sql
from abstain._rules.judging.base import Judging
from abstain._rules.saving.record import Record

_COMPUTED = re.compile(r"^\(.*\)$|[<>]|[=!]=")
"""How a remembered expression or comparison differs from the name of a column."""


@dataclass(frozen=True)
class Reads:
    """The columns that a decision rests on.

    Attributes:
        width: How many score columns there are.
        used: Those that can change a decision.
        columns: The names of other numeric columns.
        categories: The arguments that give ids or groups, such as `row_id`.
        classes: The class of each score column, where there is a column for each.
        by: The column of segments, if the rule reads `by` and remembers its name.
        by_text: Whether that is one column, and some of its categories are text.
    """

    width: int = 1
    used: Sequence[int] = (0,)
    columns: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    classes: tuple[Any, ...] = ()
    by: str | None = None
    by_text: bool = False


@dataclass(frozen=True)
class ScoreFinder:
    """Matches the user's scores to those that a rule reads and `known`, the names it remembers."""

    reads: Reads
    judging: Judging
    known: tuple[str, ...]
    record: Record

    def names(self, columns: str | Sequence[str] | None, data: Any = None) -> list[str]:
        """Every score column, in the rule's order: those given, or else those remembered."""
        names, width = given_names(columns), self.reads.width
        names = [name for name, _ in spread(names, data, split=width > 1)]
        names = [*map(self._as_known, names or self.known)]
        if not names:
            raise InputError("This rule does not remember a score column, so name one (--score).")
        if len(names) != width:
            raise InputError(
                f"This rule reads {width} score column(s) by name, not {listed(names)}."
            )
        given, known = ([*map(_key, each)] for each in (names, self.known))
        if not known and self.reads.classes:
            check_order(names, self.reads.classes)
        if not known or given == known:
            return names
        if sorted(given) == sorted(known) and len(set(known)) == len(known):
            return [names[given.index(name)] for name in known]
        for index, name in enumerate(given):
            if name in known and name != known[index] and given.count(name) == 1:
                raise InputError(
                    f"{shown(names[index])} is in the place of {shown(self.known[index])}. "
                    f"Name the score columns in the order of {listed(self.known)}."
                )
        caveat = self.caveat(names)
        if caveat:
            warn(caveat)
        return names

    def _as_known(self, name: str) -> str:
        """A column that the rule remembers stays one, whatever expression it looks like."""
        is_column = any(name == known and not remembered(known) for known in self.known)
        return Exact(name) if is_column else name

    def used_names(self, columns: str | Sequence[str] | None, data: Any = None) -> list[str]:
        """`names`, with a column that is used standing in for each that no decision needs."""
        names, used = self.names(columns, data), self.reads.used
        return [name if not used or i in used else names[used[0]] for i, name in enumerate(names)]

    def caveat(self, names: Sequence[str]) -> str | None:
        """What to say if a certified rule reads other columns than it was certified on."""
        given, known = ([*map(_key, each)] for each in (names, self.known))
        if not (self.record.certificate and given and known) or given == known:
            return None
        return (
            f"The rule's certificate was issued for {listed(self.known)}. It holds for "
            f"{listed(names)} only if those are the same model's scores."
        )

    def given(self, y_score: Any, data: Any, every: bool = False, **categories: Any) -> Given:
        """The rows to decide. With `every`, the score columns that are not used are read too."""
        if data is None and self._are_records(y_score):
            y_score, data = None, y_score
        if isinstance(data, Mapping) and _are_names(y_score) and self._is_record(data, y_score):
            data = [data]
        if data is not None and _are_names(y_score):
            names = (self.names if every else self.used_names)(y_score, data)
            scores, predicted = _keyed(names), self.predicted_for(names)
        else:
            scores, predicted = self._arrays(y_score, data), None
            if self.record.predicted is not None and not is_read_with_predicted(data):
                self.refuse_alone([name_of(column) or "" for column in scores.values()])
        if "by" in self.reads.categories:
            by = categories.get("by")
            if data is None and isinstance(y_score, Real) and not _depth(by) and by is not None:
                by = [by]
            categories["by"] = self.segments(by, named=data is not None)
        return Given(
            {},
            scores,
            lambda *_: self.judging.classes,
            data=data,
            columns=self.reads.columns,
            categories={
                name: value
                for name, value in categories.items()
                if value is not None and name in self.reads.categories
            },
            missing_scores=True,
            two_classes=bool(self.judging.sides),
            predicted=predicted,
        )

    def segments(self, by: Any, named: bool = True) -> Any:
        """The user's `by`, or else the column that the rule remembers, if names can be read."""
        if "by" not in self.reads.categories:
            if by is not None:
                raise InputError("by (--by) is for a rule that was fitted with segments.")
        elif by is None and (self.reads.by is None or not named):
            where = f", or data= with the column {shown(self.reads.by)}" if self.reads.by else ""
            raise InputError(f"This rule needs each row's segment. Give by (--by){where}.")
        return self.reads.by if by is None else by

    def _one_score(self, values: Any) -> Any:
        """The score itself, or computed from a frame or a matrix of the signals that it reads."""
        if not self.known or not are_several(values):
            return values
        formula = remembered(self.known[0])
        if formula and all(f.column == UNNAMED and f.steps for f in formula.fields):
            values = {UNNAMED: values}
        elif not hasattr(type(values), "columns"):
            return values
        [score] = several(values, "y_score", self.known).values()
        return score

    def _are_records(self, values: Any) -> bool:
        return is_records(values) or (isinstance(values, Mapping) and self._is_record(values))

    def _is_record(self, data: Mapping[Any, Any], columns: Any = None) -> bool:
        """Whether a dict is one row and not columns: what is read has no room for more rows."""
        for name in given_names(columns) or self.known:
            formula = None if name in data else as_formula(name)
            for column, steps in formula.fields if formula else [Field(name)]:
                if column in data:
                    indices = len([*takewhile(lambda step: isinstance(step, int), steps)])
                    indices += len(steps) == indices + 1 and isinstance(steps[-1], Summary)
                    if indices and _is_hollow(data[column]):
                        return not all(map(_depth, data.values()))
                    return _depth(data[column]) <= indices
        return not any(map(_depth, data.values()))

    def exported(self, ops: Any, columns: str | Sequence[str] | None, by: str | None) -> Cases:
        """What the rule reads, as SQL or ONNX. Only a name in brackets is an expression."""
        formulas = {_key(name): remembered(name) for name in self.known}
        names = self.used_names(columns)
        scores = []
        for name in names:
            formula = bracketed(name) or formulas.get(_key(name))
            scores.append(in_sql(formula, ops) if formula else ops.column(name))
        column = self.predicted_for(names)
        if column:
            scores = [of_positive_in_sql(ops, s, column, self.judging.classes) for s in scores]
        numbers = {}
        for name in self.reads.columns:
            formula = bracketed(name)
            numbers[name] = in_sql(formula, ops) if formula else ops.cost(name)
        column = self.segments(by)
        if column is None:
            return Cases(scores, numbers)
        if column_names(column):
            column = joined_name(column_names(column))
        parts = [ops.category(field) for field in joined_fields(column)]
        if parts:
            return Cases(scores, numbers, {"by": Category(parts)})
        if not isinstance(column, str) or (by is None and _COMPUTED.search(column)):
            raise InputError(
                f"An export reads the segments from a column, and {shown(column)} is not the name "
                "of one. Compute it as a column, and name that with by (--by)."
            )
        return Cases(scores, numbers, {"by": Category(ops.category(Field(column)))})

    @property
    def format(self) -> int:
        """The first rule format whose readers would find the right columns."""
        formulas = [*filter(None, map(remembered, (*self.known, *self.reads.columns)))]
        return max((2 if formula.is_linear else 3 for formula in formulas), default=1)

    def _arrays(self, y_score: Any, data: Any) -> dict[str, Any]:
        if y_score is None:
            raise InputError("Pass the scores as y_score, or pass data= that holds them.")
        width = self.reads.width
        if width == 1:
            if isinstance(y_score, Mapping):
                raise InputError(
                    f"{shown(y_score)} has a list where the rule reads one number. Pass columns "
                    "as data=, or records in a list."
                )
            return {"y_score": [y_score] if isinstance(y_score, Real) else self._one_score(y_score)}
        scores = several(y_score, "y_score", self.known)
        if len(scores) != width:
            known = f" ({listed(self.known)})" if self.known else ""
            raise InputError(
                f"This rule reads {width} score columns{known}; y_score has {len(scores)}."
            )
        if not self.known and self.reads.classes:
            check_order([name_of(column) or "" for column in scores.values()], self.reads.classes)
        return scores

    def predicted_for(self, names: Sequence[str]) -> str | None:
        """The column of predicted classes to read beside these scores, as at the fit."""
        column = self.record.predicted
        return column if column and {*map(_key, names)} & {*map(_key, self.known)} else None

    def refuse_alone(self, names: Sequence[str]) -> None:
        """A probability of the predicted class must not be taken for that of the positive one."""
        column = self.predicted_for([name for name in names if name])
        if column:
            raise InputError(
                f"When this rule was fitted, {listed(self.known)} was the probability of the class "
                f"in the column {shown(column)} (predicted=), so it means nothing alone. Pass both "
                "columns as data= to decide, or give the probability of "
                f"{shown(self.judging.classes[1])} under another name or as a plain array."
            )


def given_names(columns: Any) -> list[str]:
    """The user's `columns` as a list, which is empty if they named none."""
    if columns is None or (hasattr(columns, "__len__") and not len(columns)):
        return []
    names = column_names(columns)
    if not names:
        raise InputError(f"Score columns are named by text, such as 'p', not {shown(columns)}.")
    return names


def _key(name: str) -> str:
    """Equal for two ways of writing one column or one expression."""
    formula = as_formula(name)
    return spelling(formula.written if formula else name)


def _is_hollow(value: Any) -> bool:
    """Whether a value is a list with nothing in it to go by."""
    return isinstance(value, list | tuple) and all(item is None for item in value)


def _depth(value: Any) -> int:
    """How many lists deep a value is, going by its first item that is not `None`."""
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return 1 + _depth(next((item for item in value if item is not None), None))
    if hasattr(value, "to_list") or hasattr(value, "to_pylist"):
        return sys.maxsize  # a frame's column
    value = opened(value)
    if isinstance(steps_into(value), range):
        return 1 + _depth(dig(value, [0]))
    return int(hasattr(value, "__len__") and not isinstance(value, str | bytes | dict))


def _are_names(y_score: Any) -> bool:
    return y_score is None or bool(column_names(y_score))


def _keyed(names: list[str]) -> dict[str, Any]:
    return {"y_score": names[0]} if len(names) == 1 else several(names, "y_score")


def check_order(columns: Sequence[str], labels: Sequence[Any]) -> None:
    """Refuse columns named after the classes in another order, even as `p_a` for `a`."""
    names, classes = list(columns), [str(label) for label in labels]
    if names == classes or not any(names):
        return
    message = (
        f"The columns are {listed(names)}, but the classes are in the order "
        f"{listed(labels)}. Give both in one order."
    )
    if sorted(names) == sorted(classes):
        raise InputError(message)
    ours, theirs = _stems(names), _stems(classes)
    if ours != theirs and sorted(ours) == sorted(theirs):
        refuse("class_order", message)


def _stems(names: Sequence[str]) -> list[str]:
    """The names in lower case, less the start and the end that they all share."""
    stems = [name.casefold() for name in names]
    for _ in range(2):
        places = map(set, zip(*stems, strict=False))
        shared = len([*takewhile(lambda letters: len(letters) == 1, places)])
        stems = [stem[shared:][::-1] for stem in stems]
    return stems


def unseen_note(rows: int) -> Note:
    """Tells of rows that have no rule of their own."""
    return Note(
        "unseen", f"Rows of a new or missing segment, which get the default rule: {rows:,}."
    )
