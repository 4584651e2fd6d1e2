"""A kind of fit with its options, and a fit that can be repeated on other rows or goals."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from abstain._errors import InputError, Note, unknown, warned
from abstain._fit.from_log import expected_rows, if_over_budget, if_unaudited
from abstain._fit.segments.form import Form
from abstain._goals import checks
from abstain._goals.limits import Goal, checked_goal, confidence_of, costs_of, refuse_spend
from abstain._guarantee.any_rule import certified
from abstain._guarantee.trial import Trial
from abstain._io.frames import opened
from abstain._io.several import as_labels, may_be_several, written_out
from abstain._io.table import Table
from abstain._progress import progress
from abstain._rows.base import Rows
from abstain._rows.given import Given
from abstain._rows.in_memory import MemoryRows
from abstain._rows.inputs import column_names
from abstain._rows.opening import open_rows
from abstain._rules.deciding.scale import scales_of
from abstain._rules.rule import Rule

COMMON = ("data", "sample_weight", "label_weight", "method", "random_state")
"""The options that every kind takes."""


def with_flag(default: Any, help: str, flag: str = "", **settings: Any) -> Any:
    """A field of a `Kind` that has a flag of its own. The `settings` are `click.option`'s."""
    return field(default=default, metadata={"flag": flag, "help": help, **settings})


@dataclass(frozen=True, kw_only=True)
class Kind(ABC):
    """A way of fitting. Its fields are its options, and one that defaults to `...` is required.

    Attributes:
        name: What `kind=` and `--kind` call it.
        about: What the command's help says of it.
        rules: The classes that it gives.
        several_scores: Whether it reads more than one score column.
        several_labels: Likewise for labels.
        spends: Whether it has stages to spend on, and so takes a `Budget` with `max_spend`.
    """

    name: ClassVar[str]
    about: ClassVar[str]
    rules: ClassVar[tuple[type[Rule], ...]]
    methods: ClassVar[tuple[str, ...]] = ("exact",)
    several_scores: ClassVar[bool] = False
    several_labels: ClassVar[bool] = False
    spends: ClassVar[bool] = False

    @abstractmethod
    def given(self, y_true: Any, y_score: Any, goal: Goal) -> Given:
        """The rows to read, once the options and the goal have been checked."""

    @abstractmethod
    def learn(self, problem: Problem, notes: list[Note]) -> Rule:
        """The rule, with its shares, digits and notes. What to warn of is added to `notes`."""

    def certified(self, problem: Problem, trial: Trial) -> Rule:
        """The rule for a goal with a confidence, on a log or on graded answers."""
        return certified(trial, problem.refit)

    def method_name(self, method: str) -> str:
        """What the rule calls its method. A heuristic must not call it "exact"."""
        return method

    def form(self, problem: Problem) -> Form:
        """What each segment gets, for a kind that can be fitted with `by`."""
        raise InputError(
            f"by (--by) fits a window or a gate for each segment, not the kind {self.name!r}. Fit "
            "one rule, and see its results in each segment with evaluate(by=)."
        )

    def in_place_from(self, goal: Goal, method: str) -> float:
        """From how many rows `learn` needs only what every `Rows` can tell."""
        return math.inf

    @contextmanager
    def posed(
        self,
        y_true: Any,
        y_score: Any,
        goal: Goal,
        *,
        data: Any = None,
        sample_weight: Any = None,
        label_weight: Any = None,
        method: str = "exact",
        random_state: int = 0,
        categories: Mapping[str, Any] | None = None,
        load: bool = False,
    ) -> Iterator[Problem]:
        """The problem, for as long as its rows are open. With `load`, they are in memory."""
        if method not in self.methods:
            raise unknown("method", method, self.methods)
        if not self.spends:
            refuse_spend(goal)
        seed = checks.whole("random_state", random_state)
        with ExitStack() as stack:
            kind, names = self, column_names(y_score) if data is not None else []
            if may_be_several(names) and self.several_scores and not self.several_labels:
                data = stack.enter_context(opened(data))
                kind, y_score = self._written_out(names, data)
            given = replace(
                kind.given(y_true, y_score, checked_goal(goal)),
                data=data,
                sample_weight=sample_weight,
                label_weight=label_weight,
                costs=costs_of(goal),
                categories={k: v for k, v in (categories or {}).items() if v is not None},
            )
            with open_rows(given, math.inf if load else kind.in_place_from(goal, method)) as rows:
                yield Problem(rows, goal, kind, method, seed)

    def _written_out(self, names: list[str], table: Table) -> tuple[Kind, list[str]]:
        """The scores that a pattern or a column of lists stands for, and the kind with the classes
        that they are named for, unless it has its own."""
        found = written_out(names, table)
        named: dict[str, Any] = {}
        if getattr(self, "classes", ...) is None and len(found) > 1:
            named["classes"] = as_labels([stem for _, stem in found])
        return replace(self, **named), [name for name, _ in found]

    def pose(self, y_true: Any, y_score: Any, goal: Goal, **common: Any) -> Problem:
        """The problem, with its rows in memory."""
        with self.posed(y_true, y_score, goal, load=True, **common) as problem:
            return problem

    @progress("Fitting")
    def fit(self, y_true: Any, y_score: Any, goal: Goal, **common: Any) -> Any:
        """What a public fitting function returns, after its warnings."""
        with self.posed(y_true, y_score, goal, **common) as problem, warned() as notes:
            return problem.solve(notes)


@dataclass(frozen=True)
class Problem:
    """What every fit comes down to. Vary it with `dataclasses.replace`."""

    rows: Rows
    goal: Goal
    kind: Kind
    method: str = "exact"
    random_state: int = 0

    @property
    def loaded(self) -> MemoryRows:
        """The rows, for a kind or a method that does not work in place."""
        assert isinstance(self.rows, MemoryRows)
        return self.rows

    @property
    def pooled(self) -> Problem:
        """The problem with one rule for all the segments."""
        return self

    @property
    def trial(self) -> Trial | None:
        """How to certify the goal, if it has a confidence."""
        if confidence_of(self.goal) is None:
            return None
        return Trial(self.loaded, self.goal, self.method, self.random_state)

    def refit(self, rows: Rows, goal: Goal) -> Rule:
        """The bare rule for other rows and another goal, without a word."""
        return replace(self, rows=rows, goal=goal).learnt([])

    def learnt(self, notes: list[Note]) -> Rule:
        """The bare rule. A kind gets a log or graded answers as plain rows with weights."""
        if not (self.rows.log or self.rows.graded):
            return self.kind.learn(self, notes)
        rows, method = self.loaded, self.method
        if confidence_of(self.goal) and rows.log and rows.log.is_whole:
            return replace(self, rows=replace(rows, log=None, weight=None)).learnt(notes)
        if trial := self.trial:
            return self.kind.certified(self, trial)
        notes += if_unaudited(rows.log) if rows.log else ()
        if rows.graded:
            plain = rows.in_pieces(rows.pieces())
        elif (
            method in ("smooth", "expected_cost") and len(rows.scores) == 1 and rows.truth.ndim == 1
        ):
            plain, method = expected_rows(rows), "exact" if method == "smooth" else method
        else:
            plain = rows.with_weight()
        rule = self.kind.learn(replace(self, rows=plain, method=method), notes)
        parts = (
            chance * np.array(rows.shares(one._actions(rows.cases), len(rule.labels)))
            for chance, one in rule._members
        )
        return rule._with(shares=tuple(np.round(sum(parts), 12).tolist()))

    def solve(self, notes: list[Note] | None = None) -> Rule:
        """The rule, remembering how it was fitted. It never warns, but adds to `notes`."""
        rows, rule = self.rows, self.learnt([] if notes is None else notes)
        if rows.log:
            over = if_over_budget(rule, self.loaded, self.goal, self.method)
            rule = rule._with(notes=(*rule.notes, *over))
        return rule._with(
            rows.score_columns,
            goal=self.goal,
            method=rule.method or self.kind.method_name(self.method),
            label_columns=rows.label_columns,
            predicted=rows.predicted,
            rows=len(rows),
            weighted=rows.has_own_weights,
            graded=rows.graded,
            prevalence=rows.prevalence,
            scales=scales_of(rows.score_ranges()),
        )
