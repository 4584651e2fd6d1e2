"""What a rule reads, and finding that among the user's arguments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from numbers import Real
from typing import Any

from abstain._backends.sql import SqlOps
from abstain._errors import InputError, listed, shown, warn
from abstain._io.arrays import name_of
from abstain._io.table import spelling
from abstain._rows.base import Cases
from abstain._rows.given import Given
from abstain._rows.inputs import column_names, several
from abstain._rows.predicted import is_read_with_predicted
from abstain._rules.judging import Judging
from abstain._rules.record import Record


@dataclass(frozen=True)
class Reads:
    """The columns that a decision rests on.

    Attributes:
        width: How many score columns there are.
        used: Those that can change a decision.
        columns: The names of other numeric columns.
        categories: The arguments that give ids or groups, such as `row_id`.
        classes: The class of each score column, where there is a column for each.
    """

    width: int = 1
    used: Sequence[int] = (0,)
    columns: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    classes: tuple[Any, ...] = ()


@dataclass(frozen=True)
class ScoreFinder:
    """Matches the user's scores to those that a rule reads and `known`, the names it remembers."""

    reads: Reads
    judging: Judging
    known: tuple[str, ...]
    record: Record

    def names(self, columns: str | Sequence[str] | None, data: Any = None) -> list[str]:
        """Every score column, in the rule's order: those given, or else those remembered."""
        names, width = given_names(columns) or list(self.known), self.reads.width
        if not names:
            raise InputError("This rule does not remember a score column, so name one (--score).")
        if len(names) != width:
            raise InputError(
                f"This rule reads {width} score column(s) by name, not {listed(names)}."
            )
        self._check_predicted(names, data)
        given, known = ([*map(spelling, each)] for each in (names, self.known))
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
        if caveat := self.caveat(names):
            warn(caveat)
        return names

    def used_names(self, columns: str | Sequence[str] | None, data: Any = None) -> list[str]:
        """`names`, with a column that is used standing in for each that no decision needs."""
        names, used = self.names(columns, data), self.reads.used
        return [name if not used or i in used else names[used[0]] for i, name in enumerate(names)]

    def caveat(self, names: Sequence[str]) -> str | None:
        """What to say if a certified rule reads other columns than it was certified on."""
        given, known = ([*map(spelling, each)] for each in (names, self.known))
        if not (self.record.certificate and given and known) or given == known:
            return None
        return (
            f"The rule's certificate was issued for {listed(self.known)}. It holds for "
            f"{listed(names)} only if those are the same model's scores."
        )

    def given(self, y_score: Any, data: Any, every: bool = False, **categories: Any) -> Given:
        """The rows to decide. With `every`, the score columns that are not used are read too."""
        if data is not None and _are_names(y_score):
            scores = _keyed((self.names if every else self.used_names)(y_score, data))
        else:
            scores = self._arrays(y_score, data)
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
            two_classes=self.judging.is_binary,
        )

    def in_sql(self, ops: SqlOps, columns: str | Sequence[str] | None) -> Cases:
        """What the rule reads, as SQL."""
        scores = [ops.column(name) for name in self.used_names(columns)]
        return Cases(scores, {name: ops.column(name) for name in self.reads.columns})

    @property
    def format(self) -> int:
        """The first rule format whose readers would find the right columns."""
        return 1

    def _arrays(self, y_score: Any, data: Any) -> dict[str, Any]:
        if y_score is None:
            raise InputError("Pass the scores as y_score, or pass data= that holds them.")
        width = self.reads.width
        if width == 1:
            return {"y_score": [y_score] if isinstance(y_score, Real) else y_score}
        scores = several(y_score, "y_score", self.known)
        if len(scores) != width:
            known = f" ({listed(self.known)})" if self.known else ""
            raise InputError(
                f"This rule reads {width} score columns{known}; y_score has {len(scores)}."
            )
        if not self.known and self.reads.classes:
            check_order([name_of(column) or "" for column in scores.values()], self.reads.classes)
        return scores

    def _check_predicted(self, names: Sequence[str], data: Any) -> None:
        """A probability of the predicted class must not be taken for that of the positive one."""
        column = self.record.predicted
        for name in names if column is not None and not is_read_with_predicted(data) else ():
            if spelling(name) in map(spelling, self.known):
                raise InputError(
                    f"When this rule was fitted, {shown(name)} was the probability of the class "
                    f"in the column {shown(column)}. Read the file that way again, with "
                    f"--predicted or File(..., predicted={shown(column)}), or name another column "
                    f"that holds the probability of {shown(self.judging.classes[1])}."
                )


def given_names(columns: Any) -> list[str]:
    """The user's `columns` as a list, which is empty if they named none."""
    if columns is None or (hasattr(columns, "__len__") and not len(columns)):
        return []
    if not (names := column_names(columns)):
        raise InputError(f"Score columns are named by text, such as 'p', not {shown(columns)}.")
    return names


def _are_names(y_score: Any) -> bool:
    return y_score is None or bool(column_names(y_score))


def _keyed(names: list[str]) -> dict[str, Any]:
    return {"y_score": names[0]} if len(names) == 1 else several(names, "y_score")


def check_order(columns: Sequence[str], labels: Sequence[Any]) -> None:
    """Refuse columns named after the classes in another order; warn of such as `p_a` for `a`."""
    names, classes = list(columns), [str(label) for label in labels]
    if names == classes or not any(names):
        return
    message = (
        f"The score columns are {listed(names)}, but the classes are in the order "
        f"{listed(labels)}. Give both in one order."
    )
    if sorted(names) == sorted(classes):
        raise InputError(message)
    ours, theirs = _stems(names), _stems(classes)
    if ours != theirs and sorted(ours) == sorted(theirs):
        warn(message)


def _stems(names: Sequence[str]) -> list[str]:
    """The names in lower case, less the start and the end that they all share."""
    stems = [name.casefold() for name in names]
    for _ in range(2):
        places = map(set, zip(*stems, strict=False))
        shared = len([*takewhile(lambda letters: len(letters) == 1, places)])
        stems = [stem[shared:][::-1] for stem in stems]
    return stems


def warn_of_unpriced(rows: int) -> None:
    """Tell of abstentions that would otherwise fill a review queue unexplained."""
    if rows:
        warn(f"Rows with a missing, negative or infinite cost, which abstain: {rows:,}.")
