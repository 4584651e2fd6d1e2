"""What a user does with any rule: deciding, printing and saving. Kinds supply `interface.py`."""

from __future__ import annotations

import json
import math
import os
from abc import ABC
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast, get_args

import numpy as np

from abstain._atomic import write_text
from abstain._backends.sql import SqlOps
from abstain._errors import Confirm, InputError, confirmable, shown, unknown
from abstain._goals import checks
from abstain._goals.limits import Goal
from abstain._io.engines import lazy_table
from abstain._io.frames import opened
from abstain._pickles import Pickled
from abstain._rows.loading import load_cases
from abstain._rules.deciding.assign import (
    columns_of,
    is_plain_sql,
    refuse_overwriting,
    with_column,
    with_expression,
)
from abstain._rules.deciding.decisions import Decisions
from abstain._rules.deciding.queue import Queue
from abstain._rules.deciding.reading import given_names
from abstain._rules.deciding.request import plain_cases
from abstain._rules.interface import RuleInterface, Value
from abstain._rules.saving.certificate import Certificate, seal_of
from abstain._rules.saving.record import Record
from abstain._text import html_table, percent, printable, table
from abstain._types import Array

if TYPE_CHECKING:
    from onnx import ModelProto

FORMAT = 3
"""The latest format. A file states the first whose readers would decide it rightly."""


@dataclass(frozen=True, repr=False)
class Rule(RuleInterface, Pickled, ABC):
    """A way of giving each row one of its `labels`, or abstaining.

    Two rules are equal when they are of one kind and have the same thresholds and labels,
    however they were fitted.
    """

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
        """The weighted share of the fitting rows given each label; `None` is abstention.

        For short lists, the keys are the lengths.
        """
        return dict(zip((*self._answers, None), self._record.shares, strict=False))

    @property
    def notes(self) -> tuple[str, ...]:
        """Things worth knowing about the fit, such as why the rule never abstains."""
        return self._record.notes

    @property
    def certificate(self) -> Certificate | None:
        """The guarantee for new rows, if the goal asked for a `confidence`."""
        issued = self._record.certificate
        return issued and self._judging.worded(issued)

    @confirmable
    def decide(
        self,
        y_score: Any = None,
        *,
        data: Any = None,
        row_id: Any = None,
        capacity: int | None = None,
        per: Any = None,
        audit: float | Mapping[Any, float] | None = None,
        by: Any = None,
        confirm: Confirm = None,
    ) -> Decisions:
        """Decide each row. A row without a score is an abstention.

        Args:
            y_score: The scores, or with `data`, the names of their columns. These default to
                `score_columns`.
            data: A data frame or a path.
            row_id: An id for each row, or the name of a column of `data`. An audit and a
                randomized rule draw from it.
            capacity: The most rows that can be reviewed. The abstentions of highest `priority`
                stay, the earlier row winning a tie, and the others get the rule's `guess`.
            per: A value for each row, such as its day. The capacity then holds for each value.
            audit: The share of the answers to be checked as well, or a share for each answer.
                These rows come on top of the capacity, and have a `label_weight` above 0.
            by: For `Segments`, each row's category, or the name of its column in `data`. It
                defaults to the column that the rule was fitted on.
            confirm: The name that a refusal gave, if the input is as you mean it.

        Examples:
            >>> from abstain import Window
            >>> Window(2, 8).decide([1, 3, 5, 7], capacity=1).to_list()
            [0, 0, None, 1]
        """
        if row_id is None and capacity is None and per is None and audit is None and by is None:
            decisions = self._for_record(y_score, data)
            if decisions is not None:
                return decisions
        queue = Queue.of(self.labels, capacity, per, audit, row_id)
        decisions = self._for_rows(y_score, data, queue, row_id=row_id, per=per, by=by)
        if capacity is None and self._ranks_by:  # its columns are read only if they are needed
            decisions._compute = partial(self._later, y_score, data, by)
        return decisions

    def _for_record(self, y_score: Any, data: Any) -> Decisions | None:
        """What a web handler asks for most, without the time that numpy takes on each step."""
        names, record = self._score_columns, y_score if data is None else data
        if type(record) is not dict or len(names) != 1 or self._record.predicted is not None:
            return None
        if not (data is None or y_score is None or (type(y_score) is str and y_score == names[0])):
            return None
        score = record.get(names[0])
        if type(score) is not float or not math.isfinite(score):
            return None
        action = self._on_record(record, score)
        if action is None:
            return None
        later = partial(self._later, None, record.copy(), None)
        return Decisions(np.array([action], np.int32), self.labels, 0, later)

    def _for_rows(self, y_score: Any, data: Any, queue: Queue, **categories: Any) -> Decisions:
        if all(value is None for value in categories.values()):
            finder = self._finder_for("decision" if queue.capacity is None else "priority")
            cases = plain_cases(finder, y_score, data)
            if cases is not None:
                return self._decisions(cases, queue)
        if categories["by"] is not None:
            categories["by"] = self._finder.segments(categories["by"])
        given = self._given(y_score, data, queue, **categories)
        if given.data is None:  # spares a single request the opening
            return self._decisions(load_cases(given, self._judging.classes), queue)
        with opened(given.data) as table:
            return self._decisions(
                load_cases(replace(given, data=table), self._judging.classes), queue
            )

    def _later(self, y_score: Any, data: Any, by: Any, value: Value) -> Array:
        """The guess or the priority of rows that were decided without reading what it needs."""
        given = self._finder_for(value).given(y_score, data, by=by)
        with opened(given.data) as table:
            cases = load_cases(replace(given, data=table), self._judging.classes)
        return self._compute(cases, value)

    @confirmable
    def assign(
        self,
        frame: Any,
        columns: str | Sequence[str] | None = None,
        *,
        name: str = "decision",
        row_id: Any = None,
        capacity: int | None = None,
        per: Any = None,
        audit: float | Mapping[Any, float] | None = None,
        by: Any = None,
        confirm: Confirm = None,
    ) -> Any:
        """A copy of `frame` with a column of decisions, which is null for an abstention.

        Args:
            frame: A pandas, Polars or Arrow frame. A Polars `LazyFrame`, a DuckDB relation, or
                a Dask or Spark frame gets a lazy, native expression.
            columns: The names of the score columns; by default `score_columns`.
            name: What to call the new column. Any other name than the default also starts those
                of the columns below, as in `triage_priority`.
            row_id: As for `decide`. A randomized rule takes only a frame in memory.
            capacity: As for `decide`, on a frame in memory. It adds `priority` and `overflow`.
            per: As for `decide`.
            audit: As for `decide`, on a frame in memory. It adds `label_weight`.
            by: As for `decide`.
            confirm: As for `decide`.
        """
        added = Queue.of(self.labels, capacity, per, audit, row_id).columns(name)
        table = lazy_table(frame)
        if table:
            if added:
                raise InputError(
                    "capacity and audit need the rows in memory. Collect them, or rank them in the "
                    'engine by to_sql(value="priority") and fall back on to_sql(value="guess").'
                )
            sql, names = partial(self.to_sql, columns), self._finder.used_names(columns)
            by = self._finder.segments(by)
            if by is not None or not is_plain_sql(table, names):
                self._finder.refuse_alone(names)  # only to_sql reads the predicted class too
            return with_expression(table, name, self, names, sql, by)
        for each in (name, *added.values()):
            refuse_overwriting(each, columns_of(frame))
        queue = {"row_id": row_id, "capacity": capacity, "per": per, "audit": audit}
        decisions = self.decide(given_names(columns) or None, data=frame, by=by, **queue)
        frame = with_column(frame, name, decisions)
        for value, column in added.items():
            frame = with_column(frame, column, getattr(decisions, value))
        return frame

    def to_sql(
        self,
        columns: str | Sequence[str] | None = None,
        *,
        dialect: str,
        value: str = "decision",
        by: str | None = None,
        compact: bool | None = None,
    ) -> str:
        """An SQL expression that gives the label in its own type, or NULL for an abstention.

        Args:
            columns: The names of the score columns; by default `score_columns`.
            dialect: `"bigquery"`, `"duckdb"`, `"mysql"` (also for MariaDB), `"postgresql"`,
                `"snowflake"`, `"spark"` (also for Databricks), `"sqlite"` or `"trino"`.
            value: `"decision"`, or the `"guess"` or the `"priority"` of `Decisions`.
            by: For `Segments`, the column of categories, if it has another name.
            compact: Write an expected-cost rule in a far shorter form that a person can review.
                It decides alike, but has a subquery or a lambda, which a generated column forbids.
                It is the default only in PostgreSQL, whose long form can be slow to compile, and
                cannot read a boolean cost.
        """
        if value not in get_args(Value):
            raise unknown("value", value, get_args(Value))
        if compact is None:
            compact = dialect == "postgresql"
        ops = SqlOps(dialect, self.labels, checks.flag("compact", compact))
        wanted = cast(Value, value)
        return str(self._express(ops, self._finder_for(wanted).exported(ops, columns, by), wanted))

    def to_onnx(
        self, columns: str | Sequence[str] | None = None, *, by: str | None = None
    ) -> ModelProto:
        """The rule as an ONNX model, for a service in any language. It needs the extra `onnx`.

        The model has an input of shape `[rows]` for each column, named after it: double for
        numbers, where NaN is missing, and string for text. Its output `decision` is each row's
        position in `labels`, or -1 for an abstention.

        Args:
            columns: The names of the score columns; by default `score_columns`. Scores that had
                no names are `score`, or `score[0]`, `score[1]` and so on.
            by: For `Segments`, the column of categories. If that had no name, it is `segment`.
        """
        from abstain._backends.onnx import OnnxOps

        reads = self._reads
        if not (given_names(columns) or self._score_columns):
            columns = "score" if reads.width == 1 else [f"score[{i}]" for i in range(reads.width)]
        if by is None and reads.by is None and "by" in reads.categories:
            by = "segment"
        ops = OnnxOps(reads.by_text)
        action = self._act(ops, self._finder.exported(ops, columns, by))
        return ops.model(action, [checks.label("A label", label) for label in self.labels])

    def to_dict(self) -> dict[str, Any]:
        """The contents of the rule's file, as JSON values."""
        content: dict[str, Any] = {
            "format": max(self._format, self._finder.format),
            "kind": self._kind,
            "labels": [checks.label("A label", label) for label in self.labels],
            "score_columns": list(self._score_columns),
            **self._to_fields(),
            "fitted": None if self._record == Record() else self._record.to_dict(),
        }
        if self._record.certificate and self._record.sealed:
            content["fitted"]["seal"] = seal_of(content)
        return content

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rule as JSON. A failure leaves any file at `path` as it was."""
        write_text(path, json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n")

    def __str__(self) -> str:
        rows = self._table()
        details = ["", table(rows)] if rows else []
        return "\n".join([self._sentence(), *self._remarks(), *details])

    def _repr_html_(self) -> str:
        from html import escape

        paragraphs = [f"<strong>{escape(self._sentence())}</strong>", *map(escape, self._remarks())]
        html = "".join(f'<p style="white-space:pre-wrap">{text}</p>' for text in paragraphs)
        rows = self._table()
        if rows:
            return html + html_table(rows)
        if not self._record.shares:
            return html
        shares = ["Share of the fitting rows", *map(percent, self._record.shares)]
        return html + html_table([["", *self._action_names()], shares])

    def __getstate__(self) -> dict[str, Any]:
        kept = {each.name for each in fields(self)}
        state = {name: value for name, value in self.__dict__.items() if name in kept}
        return state | {"_record": dict(vars(self._record))}

    def _restore(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _record=Record(**state.get("_record", {})))

    def _remarks(self) -> list[str]:
        remarks = [f"Note: {printable(note)}" for note in self.notes]
        if self._has_long_score:
            remarks.append(f"As an expression, the score is {printable(self._score_columns[0])}.")
        if self._record.predicted is not None:
            remarks.insert(0, self._conversion(self._record.predicted))
        return [*remarks, str(self.certificate)] if self.certificate else remarks

    def _conversion(self, predicted: str) -> str:
        """How the probability in the sentence follows from that of the predicted class."""
        negative, positive = map(shown, self.labels)
        score = printable(self._score_columns[0]) if len(self._score_columns) == 1 else "the score"
        return (
            f"P({positive}) is {score} where {printable(predicted)} says {positive}, and "
            f"1 - {score} where it says {negative}."
        )
