"""What every kind of rule shares. A kind states its decision once, in `_act`."""

from __future__ import annotations

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from abstain._atomic import write_text
from abstain._backends.ops import ABSTAIN, ArrayOps, Ops
from abstain._goals.costs import Costs
from abstain._goals.limits import Goal
from abstain._goals.prices import Prices, prices_of
from abstain._io.table import Coded
from abstain._rules import fields as json_fields
from abstain._rules import reading
from abstain._rules.certificate import Certificate
from abstain._rules.decisions import Decisions
from abstain._rules.record import Record
from abstain._text import html_table, percent, printable, table
from abstain._types import Bools, Floats, Ints

FORMAT = 1


@dataclass(frozen=True, repr=False)
class Rule(ABC):
    """A way of giving each row one of its `labels`, or abstaining.

    Two rules are equal when they are of one kind and have the same thresholds and labels,
    however they were fitted.
    """

    _kind: ClassVar[str]
    _score_columns: tuple[str, ...] = field(default=(), init=False, compare=False)
    _record: Record = field(default=Record(), init=False, compare=False)
    labels: tuple[Any, ...] = field(init=False)
    """The answers that the rule can give. Of two classes, the second is positive."""

    @property
    def goal(self) -> Goal | None:
        """What the rule was fitted for; `None` if it was made by hand."""
        return self._record.goal

    @property
    def method(self) -> str | None:
        """How the rule was fitted."""
        return self._record.method

    @property
    def score_columns(self) -> tuple[str, ...]:
        """The names of the score columns that it was fitted on, if they had names."""
        return self._score_columns

    @property
    def label_columns(self) -> tuple[str, ...]:
        """The names of the label columns that it was fitted on, if they had names."""
        return self._record.label_columns

    @property
    def shares(self) -> dict[Any, float]:
        """The weighted share of the fitting rows given each label; `None` is abstention."""
        return dict(zip((*self.labels, None), self._record.shares, strict=False))

    @property
    def notes(self) -> tuple[str, ...]:
        """Things worth knowing about the fit, such as why the rule never abstains."""
        return self._record.notes

    @property
    def certificate(self) -> Certificate | None:
        """The guarantee for new rows, if the goal asked for a `confidence`."""
        return self._record.certificate

    def decide(self, y_score: Any = None, *, data: Any = None, row_id: Any = None) -> Decisions:
        """Decide each row. A row without a score is an abstention.

        Args:
            y_score: The scores, or with `data`, the names of their columns. These default to
                `score_columns`.
            data: A data frame or a path.
            row_id: An id for each row, or the name of a column of `data`. A randomized rule
                draws from it, and any other has no need of it.
        """
        return reading.decide(self, y_score, data, row_id)

    def assign(
        self,
        frame: Any,
        columns: str | Sequence[str] | None = None,
        *,
        name: str = "decision",
        row_id: Any = None,
    ) -> Any:
        """A copy of `frame` with a column of decisions, which is null for an abstention.

        Args:
            frame: A pandas, Polars or Arrow frame. A Polars `LazyFrame`, a DuckDB relation, or
                a Dask or Spark frame gets a lazy, native expression.
            columns: The names of the score columns; by default `score_columns`.
            name: What to call the new column.
            row_id: As for `decide`. A randomized rule takes only a frame in memory.
        """
        from abstain._rules.assign import assign

        return assign(self, frame, columns, name, row_id)

    def to_sql(self, columns: str | Sequence[str] | None = None, *, dialect: str) -> str:
        """An SQL expression that gives the label in its own type, or NULL for an abstention.

        Args:
            columns: The names of the score columns; by default `score_columns`.
            dialect: `"duckdb"`, `"sqlite"`, `"postgresql"` or `"spark"`.
        """
        from abstain._backends.sql import SqlOps

        ops = SqlOps(dialect, self.labels)
        scores = [ops.column(name) for name in reading.deciding_names(self, columns)]
        return str(self._act(ops, scores, {c: ops.column(c) for c in self._extra_columns}))

    def to_dict(self) -> dict[str, Any]:
        """The contents of the rule's file, as JSON values."""
        return {
            "format": FORMAT,
            "kind": self._kind,
            "labels": [json_fields.label("A label", label) for label in self.labels],
            "score_columns": list(self._score_columns),
            **self._to_fields(),
            "fitted": None if self._record == Record() else self._record.to_dict(),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rule as JSON. A failure leaves any file at `path` as it was."""
        write_text(path, json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n")

    def __str__(self) -> str:
        details = ["", table(rows)] if (rows := self._table()) else []
        return "\n".join([self._sentence(), *self._remarks(), *details])

    def _repr_html_(self) -> str:
        from html import escape

        paragraphs = [f"<strong>{escape(self._sentence())}</strong>", *map(escape, self._remarks())]
        html = "".join(f'<p style="white-space:pre-wrap">{text}</p>' for text in paragraphs)
        if rows := self._table():
            return html + html_table(rows)
        if not self._record.shares:
            return html
        shares = ["Share of the fitting rows", *map(percent, self._record.shares)]
        return html + html_table([["", *self._action_names()], shares])

    # What each kind states.

    @abstractmethod
    def _act(self, ops: Ops, scores: Sequence[Any], columns: Mapping[str, Any]) -> Any:
        """The decision, as `ops.answer` values chosen by `ops.case`."""

    @abstractmethod
    def _sentence(self) -> str:
        """The rule in words, with its operators."""

    @abstractmethod
    def _to_fields(self) -> dict[str, Any]:
        """This kind's own keys in a rule file."""

    @classmethod
    @abstractmethod
    def _from_fields(cls, fields: json_fields.Fields, labels: tuple[Any, ...]) -> Self:
        """The rule that `_to_fields` wrote."""

    # What a kind may restate.

    @property
    def _width(self) -> int:
        """How many score columns the rule reads."""
        return 1

    @property
    def _reads(self) -> Sequence[int]:
        """The score columns that can change a decision."""
        return range(self._width)

    @property
    def _extra_columns(self) -> tuple[str, ...]:
        """Other numeric columns that the decision reads."""
        return ()

    @property
    def _thresholds(self) -> dict[str, float]:
        """The numbers that were fitted, by name, to show how much they move between fits."""
        return {}

    @property
    def _members(self) -> Sequence[tuple[float, Rule]]:
        """The rules that this one chooses among at random, each with its probability."""
        return [(1.0, self)]

    @property
    def _classes(self) -> tuple[Any, ...]:
        """The true classes that the rule is evaluated against."""
        return self.labels

    @property
    def _is_binary(self) -> bool:
        """Whether the answers are negative and positive, so that PPV and its kin have a meaning."""
        return len(self.labels) == 2

    @property
    def _label_width(self) -> int:
        """How many label columns the rule is evaluated against."""
        return 1

    @property
    def _wrong(self) -> Bools:
        """Classes x labels: where an answer is an error."""
        return ~np.eye(len(self.labels), dtype=bool)

    def _check_order(self, columns: Sequence[str]) -> None:
        """Object to score columns whose names show them to be out of order."""
        return

    def _prices(self, costs: Costs | None) -> Prices:
        """Classes x actions: what each outcome costs."""
        return prices_of(costs, self._classes)

    def _class_of(self, truth: Ints, actions: Ints) -> Ints:
        """Each row's class, for kinds in which that depends on the action."""
        return truth

    def _unpriced(self, columns: Mapping[str, Floats]) -> int:
        """How many rows abstain because their `_extra_columns` give no usable cost."""
        return 0

    def _constant_prices(self, prices: Prices) -> Prices:
        """`_prices` for a constant rule of this kind, which does no work to choose its action."""
        return prices

    def _table(self) -> list[list[str]]:
        """A table to print under the sentence, if the kind has one."""
        return []

    def _action_names(self) -> list[str]:
        """What tables call each action."""
        return [*(f"answer {printable(str(label))}" for label in self.labels), "abstain"]

    def _class_names(self) -> list[str]:
        """What tables call each class."""
        return [f"truly {printable(str(label))}" for label in self._classes]

    def _actions(
        self,
        scores: Sequence[Floats],
        columns: Mapping[str, Floats],
        row_id: Coded | None = None,
    ) -> Ints:
        """Each row's index into `labels`, or `ABSTAIN`. Only a random rule reads `row_id`."""
        wide = [score.astype(np.float64, copy=False) for score in scores]
        with np.errstate(all="ignore"):
            actions: Ints = self._act(ArrayOps(), wide, columns)
        return actions if actions.ndim else np.full(len(wide[0]), actions)

    # Shared machinery.

    def _with(self, score_columns: Sequence[str] | None = None, **changes: Any) -> Self:
        """A copy that remembers more: its score columns, or fields of its `Record`."""
        return self._remembering(score_columns, replace(self._record, **changes))

    def _remembering(self, score_columns: Sequence[str] | None, record: Record) -> Self:
        copy = object.__new__(type(self))
        copy.__dict__.update(self.__dict__, _record=record)
        if score_columns is not None:
            copy.__dict__["_score_columns"] = tuple(score_columns)
        return copy

    def _remarks(self) -> list[str]:
        remarks = [f"Note: {printable(note)}" for note in self.notes]
        return [*remarks, str(self.certificate)] if self.certificate else remarks

    def _score_name(self, index: int = 0) -> str:
        """What the sentence calls a score column."""
        if self._score_columns:
            return printable(self._score_columns[index])
        return "score" if self._width == 1 else f"score[{index}]"

    def _missing(self, scores: Sequence[Floats], actions: Ints) -> int:
        return count_missing([scores[index] for index in self._reads], actions)


def count_missing(scores: Sequence[Floats], actions: Ints) -> int:
    """How many abstentions are on rows that lack a score."""
    abstained = (actions == ABSTAIN).nonzero()[0]
    lacking = np.logical_or.reduce([np.isnan(score[abstained]) for score in scores])
    return int(np.count_nonzero(lacking))
