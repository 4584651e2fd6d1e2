"""A fit of a window or a gate, made for each segment of the rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from abstain._errors import InfeasibleError, InputError, Note, listed, shown
from abstain._fit.auto import FEWEST_ROWS
from abstain._fit.form import Form, are_apart
from abstain._fit.problem import Problem
from abstain._fit.rates import rates_found
from abstain._fit.remarks import TOO_FEW
from abstain._fit.segments.together import Fitted, Together
from abstain._goals.limits import Budget, Goal, Target, budget_of, confidence_of
from abstain._guarantee.any_rule import certified
from abstain._guarantee.grouped import group_count
from abstain._guarantee.issuing import issue
from abstain._guarantee.trial import Trial
from abstain._rows.base import Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rules.kinds.segments import Segments
from abstain._rules.rule import Rule
from abstain._rules.saving.certificate import Certificate
from abstain._solve.tally import Tally
from abstain._text import counted

METHODS = ("exact", "smooth", "expected_cost")
_SURELY_MEANT = 30
_EXPLAINED_FROM = 10  # rows
_WATCHED_FROM = 300
"""The error rates of a smaller segment would tell the monitor little, and give labels away."""

FEWEST_IN_A_SEGMENT = 10
"""With `method="auto"`, a smaller segment is left to the pooled rule."""


@dataclass(frozen=True)
class SegmentedProblem(Problem):
    """Wraps a plain problem. Its rows have the category `by`, and its rule is `Segments`."""

    @classmethod
    def wrapping(cls, problem: Problem) -> SegmentedProblem:
        """The same problem for each segment, once its categories and method are found fit."""
        problem.count_rows()
        rows, method, count = problem.rows, problem.method, problem.rows.segment_count
        if count > max(len(rows) / 2, _SURELY_MEANT):
            raise InputError(
                f"by (--by) has {count:,} different values in {len(rows):,} rows, so it "
                "looks like an id or a measurement. Give a column of categories."
            )
        if method not in METHODS or (method == "expected_cost" and confidence_of(problem.goal)):
            also = " and confidence" if method in METHODS else ""
            raise InputError(
                f'method {shown(method)} cannot be combined with by (--by){also}. Use "smooth", '
                "with which the segments borrow from each other."
            )
        return cls(**vars(problem))

    @property
    def pooled(self) -> Problem:
        return Problem(**vars(self))

    def bare_rule(self, notes: list[Note]) -> Rule:
        try:
            return self._segments(notes)
        except InfeasibleError:
            if self.is_auto and self.method == "smooth" and self.has_plain_target:
                return self.exactly()
            raise

    def _segments(self, notes: list[Note]) -> Rule:
        trial = self.trial
        if trial and isinstance(self.goal, Budget):
            return self._within_certified_budget(trial)
        uncertified = replace(trial.goal, confidence=None) if trial else self.goal
        try:  # this also has the doubts about the input, which one segment is too small to raise
            pooled = replace(self.pooled, goal=uncertified).solve(notes)
        except InfeasibleError:
            pooled = None
        if trial or pooled is None:
            pooled = _abstaining(self.kind.form(self), self.rows)
        return self._fitted(pooled, trial)

    def _within_certified_budget(self, trial: Trial) -> Segments:
        """The budget is shared, so this is one test of the whole rule's abstention."""
        default, parts = _abstaining(self.kind.form(self), trial.learning), self._parts()

        def learn(rows: Rows, goal: Goal) -> Segments:
            return replace(self, rows=rows, goal=goal)._fitted(default)

        found = certified(trial, learn, can_tie=True)
        rules = {key: self._remembered(rule, parts[key]) for key, rule in found.rules.items()}
        rule = Segments(rules, found.default, column=found.column)
        notes = tuple(_on_gaps(rules, parts, trial))
        return rule._with(record=found._record)._with(notes=notes)

    def _parts(self) -> dict[Any, Rows]:
        parts = dict(self.rows.segments())
        if not parts.keys() - {None}:
            raise InputError("No row has a value of by (--by), so there are no segments.")
        return parts

    def _too_small(self, parts: Mapping[Any, Rows]) -> set[Any]:
        """The segments whose own rule would be noise, and would give away their rows' labels."""
        if not self.is_auto or confidence_of(self.goal):  # they fail a test of their own anyway
            return set()
        fewest = FEWEST_IN_A_SEGMENT if self.rows.label_count() >= FEWEST_ROWS else 2
        return {key for key, own in parts.items() if key is not None and own.label_count() < fewest}

    def _fitted(self, default: Rule, trial: Trial | None = None) -> Segments:
        every = self._parts()
        small = self._too_small(every)
        parts = {key: own for key, own in every.items() if key is not None and key not in small}
        rows, goal = self.rows, self.goal
        one_sided: list[Any] = []
        notes: list[str] = []
        if not parts:
            fitted: Fitted = {}
        elif trial:
            each = replace(trial.goal, confidence=1 - trial.risk / len(parts))
            fitted = self._separately(parts, each, one_sided)
        elif are_apart(goal, self.method):
            fitted = self._separately(parts, goal, one_sided)
        else:
            grouped = cast("dict[Any, MemoryRows]", every)
            if small:
                grouped = _pooling(self.loaded, small)
            together = Together(self.kind.form(self), self.loaded.reweighted(), grouped, default)
            fitted = self._together(together)
            default, notes = together.default, together.notes
        failed = {key: why for key, why in fitted.items() if isinstance(why, InfeasibleError)}
        if failed and (len(failed) == len(fitted) or budget_of(goal) < 1):
            raise _infeasible(failed, parts, len(fitted))
        for key in failed:
            if parts[key].label_count() < _EXPLAINED_FROM:  # the reason would tell their labels
                message = "Its labelled rows are too few to meet the goal."
                failed[key] = InfeasibleError(message, reason=failed[key].reason)
        shut = _abstaining(self.kind.form(self), rows) if failed else default
        for key, why in failed.items():
            fitted[key] = self._remembered(shut._with(notes=(f"It abstains. {why}",)), parts[key])
        rules = cast("dict[Any, Rule]", fitted)
        default = default._with(rows.score_columns)
        known = {key: default._with(notes=()) for key in every if key in small}  # not new ones
        rule = Segments(rules | known, default, column=rows.category_columns.get("by"))
        notes += [*_on_failures(failed), *_on_gaps(rules, every, trial)]
        if one_sided:
            notes.append(
                "Only one side of the target is certified, and the rule never gives the other "
                f"answer, in the segments {listed(one_sided)}."
            )
        if self.method == "exact" and not trial and not self.is_auto:
            notes += _on_small(parts)
        return rule._with(
            shares=_shares(rule, rows),
            notes=tuple(notes),
            certificate=trial and _joint(trial, rules),
        )

    def _separately(self, parts: Mapping[Any, Rows], goal: Goal, one_sided: list[Any]) -> Fitted:
        """Each segment's own fit. Those certified on only one side are added to `one_sided`."""
        form, fitted = self.kind.form(self), Fitted()
        labelled = {key: own for key, own in parts.items() if own.label_count()}
        for key, own in self.rows.in_turn(labelled.items(), form.goals, form.lower_is_positive):
            notes: list[Note] = []
            try:
                rule = replace(self.pooled, rows=own, goal=goal).bare_rule(notes)
                fitted[key] = self._remembered(rule, own)
            except InfeasibleError as error:
                fitted[key] = error.with_traceback(None)  # which would keep the tally
            one_sided += [key for note in notes if note.code == "one_side"]
        return {key: fitted[key] for key in labelled}

    def _together(self, together: Together) -> Fitted:
        if self.method == "expected_cost":
            fitted = together.expected_cost()
        elif self.method == "exact":
            fitted = together.exact()
        elif isinstance(self.goal, Target):
            fitted = self._on_curves(together)
        else:
            fitted = together.smooth()
        for key, rule in fitted.items():
            if isinstance(rule, Rule):
                fitted[key] = self._remembered(rule, together.parts[key])
        return fitted

    def _on_curves(self, together: Together) -> Fitted:
        """Each segment's rule for a target on its smooth curve, which holds on its rows too."""
        fitted: Fitted = {}
        for key, tally in zip(together.keys, together.expected, strict=True):
            own = replace(self.pooled, rows=together.parts[key])
            learn = partial(_best_on, together.form, tally)
            try:
                rule = own.held(learn(self.goal), learn)
                fitted[key] = own.exactly() if rule is None else rule
            except InfeasibleError as error:
                fitted[key] = error
        return fitted

    def _remembered(self, rule: Rule, own: Rows) -> Rule:
        """A segment's rule, which can also be used alone."""
        return rule._with(
            own.score_columns,
            goal=self.goal,
            method=rule.method or self.method,
            label_columns=own.label_columns,
            predicted=own.predicted,
            rows=len(own),
            weighted=not own.has_even_weights,
            graded=own.graded,
            rates=rates_found(rule, own, self.goal) if len(own) >= _WATCHED_FROM else (),
            shares=_shares(rule, own),
        )


def _pooling(rows: MemoryRows, small: set[Any]) -> dict[Any, MemoryRows]:
    """The rows of each segment, with those of the `small` ones among the rows that have none."""
    by = rows.cases.categories["by"]
    is_pooled = np.array([*(value in small for value in by.values), True])
    by = replace(by, codes=np.where(is_pooled[by.codes], -1, by.codes))
    cases = replace(rows.cases, categories={**rows.cases.categories, "by": by})
    return dict(replace(rows, cases=cases).segments())


def _best_on(form: Form, tally: Tally, goal: Goal) -> Rule:
    return form.rule_at(tally, replace(form, goal=goal).solve(tally))


def _abstaining(form: Form, rows: Rows) -> Rule:
    if isinstance(rows, MemoryRows):
        return form.abstaining(rows.plain().sample(form.prices).tally())
    return form.abstaining(form.tally(rows))


def _shares(rule: Rule, rows: Rows) -> tuple[float, ...]:
    return tuple(round(share, 12) for share in rows.shares_of(rule).tolist())


def _joint(trial: Trial, rules: Mapping[Any, Rule]) -> Certificate:
    """Each segment had an equal part of the risk, so all their certificates hold together."""
    own = [rule.certificate for rule in rules.values() if rule.certificate]
    bounds = {name: bound for each in own for name, bound in each.bounds.items()}
    tested = sum(each.rows for each in own)
    return issue(trial.confidence, bounds, tested, groups=group_count(trial.rows), each="segment")


def _infeasible(
    failed: Mapping[Any, InfeasibleError], parts: Mapping[Any, Rows], segments: int
) -> InfeasibleError:
    largest = max(failed, key=lambda key: len(parts[key]))
    where = "any segment" if len(failed) == segments else listed(failed)
    return failed[largest]._prefixed(
        f"The target cannot be met in {where}. In {shown(largest)}, with "
        f"{counted(len(parts[largest]), 'row')}:"
    )


def _on_failures(failed: Mapping[Any, InfeasibleError]) -> Iterator[str]:
    for reason, what in (
        ("too_few_rows", "with too few rows to certify the target"),
        ("unreachable", "in which no rule meets the target"),
    ):
        keys = [key for key, why in failed.items() if why.reason == reason]
        if keys:
            yield f"The rule abstains on every row of the segments {what}: {listed(keys)}."


def _on_gaps(
    rules: Mapping[Any, Rule], parts: Mapping[Any, Rows], trial: Trial | None
) -> Iterator[str]:
    fate = "abstains on them" if trial else "decides them by the pooled rule"
    if None in parts:
        yield f"The segment is missing on {counted(len(parts[None]), 'row')}, and the rule {fate}."
    absent = [key for key in parts if key is not None and key not in rules]
    if absent:
        yield f"Some segments have too few labelled rows, and the rule {fate}: {listed(absent)}."


def _on_small(parts: Mapping[Any, Rows]) -> Iterator[str]:
    small = [key for key, own in parts.items() if own.class_counts().min() < TOO_FEW]
    if small:
        yield (
            f"Segments with under {TOO_FEW} rows of a class have bounds that are mostly noise: "
            f'{listed(small, 5)}. Without method="exact" they borrow from the others.'
        )
