"""Everything that the page needs from the rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from abstain._assess.evaluate import classes_for, large_rows_for, rows_for
from abstain._assess.held_out import HeldOut, Part
from abstain._assess.intervals import Interval
from abstain._assess.measures import Evaluation
from abstain._assess.outcomes import Outcomes, outcomes_of
from abstain._errors import InputError
from abstain._goals.costs import Costs, given
from abstain._goals.limits import Budget
from abstain._goals.prices import prices_of
from abstain._io.frames import opened
from abstain._report.views import View, rows_of, views_of
from abstain._rows.loaded import Rows
from abstain._rules.class_gates import ClassGates
from abstain._rules.gate import ONE_PRICE
from abstain._rules.mixture import Mixture
from abstain._rules.reading import certificate_caveat
from abstain._rules.rule import Rule
from abstain._rules.window import Window
from abstain._solve.window.exact import solve
from abstain.curves._scored import Scored, from_rows, from_source
from abstain.curves._trade_off import judged_by

if TYPE_CHECKING:
    from abstain._rows.in_place.rows import LargeRows


@dataclass(frozen=True)
class Evidence:
    """A rule beside the best rule that never abstains, on the same rows.

    Attributes:
        measure: What the two are compared by.
        interval: For the baseline's measure less the rule's.
        models: Each score with its tally. The first is the one that the baseline reads.
        weighting: Whether the rows have weights, and the prevalence that they were given.
        large: Whether the rows stayed in their source, so that the interval is not paired.
    """

    rule: Rule
    costs: Costs | None
    measure: str
    evaluation: Evaluation
    baseline: Rule
    baseline_evaluation: Evaluation
    interval: Interval | None
    models: Sequence[tuple[View, Scored]]
    weighting: tuple[bool, float | None]
    large: bool

    @property
    def view(self) -> View:
        return self.models[0][0]

    @property
    def scored(self) -> Scored:
        return self.models[0][1]

    @property
    def is_gated(self) -> bool:
        return self.view.ungated is not None

    @property
    def values(self) -> tuple[float | None, float | None]:
        """The measure of the rule, and of the baseline."""
        sides = self.evaluation, self.baseline_evaluation
        return getattr(sides[0], self.measure), getattr(sides[1], self.measure)


def gather(
    rule: Rule,
    y_true: Any,
    y_score: Any,
    costs: Costs | None,
    confidence: float,
    data: Any,
    **options: Any,
) -> Evidence:
    """Read the rows and measure. `options` are those of `evaluate` that describe the rows."""
    with opened(data) as table:
        read = {"data": table, "costs": costs, **options}
        large = None
        if not isinstance(rule, ClassGates):  # whose confidence is no column that can be binned
            large = large_rows_for(rule, y_true, y_score, **read)
        rows = large or rows_for(rule, y_true, y_score, **read)
        caveat = certificate_caveat(rule, rows.score_columns)
        notes = (caveat, *rule.notes) if caveat else rule.notes
        rule = rule._with(rows.score_columns or None, notes=notes)
        if isinstance(rows, Rows):
            models = list(_in_memory(rule, rows, costs))
        else:
            models = list(_in_bins(rule, rows, costs, **options))
        if not models:
            raise InputError("No row has a score, so there is nothing to report.")
        rules = [rule, *(_never_abstaining(*model, rule) for model in models)]
        own, *others = (
            Evaluation(each, outcomes, costs, confidence)
            for each, outcomes in zip(rules, _outcomes(rules, rows, costs), strict=True)
        )
    by = judged_by(costs)
    best = min(range(len(others)), key=lambda k: (others[k].missing, getattr(others[k], by)))
    models.insert(0, models.pop(best))
    in_memory = rows if isinstance(rows, Rows) else None
    interval = _interval(own, others[best], by, in_memory)
    weighting = options["sample_weight"] is not None, rows.prevalence
    baseline = rules[best + 1], others[best]
    return Evidence(rule, costs, by, own, *baseline, interval, models, weighting, bool(large))


def costs_on(view: View, costs: Costs | None) -> Costs | None:
    """The costs, unless they need more than this view knows: whether an answer is right."""
    if costs and view.ungated is not None and (costs._matrix or set(given(costs)) - ONE_PRICE):
        return None
    return costs


def _in_memory(rule: Rule, rows: Rows, costs: Costs | None) -> Iterator[tuple[View, Scored]]:
    for view in views_of(rule):
        own = rows_of(view, rule, rows)
        if own.full_weight().any():
            prices = prices_of(costs_on(view, costs), own.classes)
            yield view, from_rows(own, prices, view.lower_is_positive)


def _in_bins(
    rule: Rule, rows: LargeRows, costs: Costs | None, pos_label: Any, **options: Any
) -> Iterator[tuple[View, Scored]]:
    classes, options = classes_for(rule, pos_label), options | {"missing_scores": True}
    for view in views_of(rule):
        label = rows.label_columns[view.model if rule._label_width > 1 else 0]
        source = label, rows.score_columns[view.model], rows.table, classes
        scored = from_source(*source, costs_on(view, costs), view.lower_is_positive, options)
        yield view, replace(scored, classes=rule._classes)


def _outcomes(rules: Sequence[Rule], rows: Rows | LargeRows, costs: Costs | None) -> list[Outcomes]:
    prices = [rule._prices(costs) for rule in rules]
    if isinstance(rows, Rows):
        return [outcomes_of(rule, rows, own) for rule, own in zip(rules, prices, strict=True)]
    from abstain._rows.in_place.actions import Actions

    passes = {own: Actions(rows, rules, own) for own in dict.fromkeys(prices)}
    return [passes[own].outcomes(index) for index, own in enumerate(prices)]


def _interval(own: Evaluation, other: Evaluation, by: str, rows: Rows | None) -> Interval | None:
    """For the saving: from the differences row by row, or else from the two measures' own ends."""
    if rows is None:
        mine, theirs = own.intervals[by], other.intervals[by]
        return mine and theirs and (theirs[0] - mine[1], theirs[1] - mine[0])
    if len(rows) < 2:
        return None
    first, second = (
        HeldOut(rows, [Part(np.arange(len(rows)), side._rule)], own._costs, own.confidence, None)
        for side in (own, other)
    )
    saving = first._saving(second, by, own.confidence)
    return saving and saving[1]


def _never_abstaining(view: View, scored: Scored, rule: Rule) -> Rule:
    if view.ungated is not None:
        return view.ungated._with(rule.score_columns)
    window: Window = scored.rule(solve(scored.tally, Budget(0)))
    if rule._width == 1:
        return window._with(rule.score_columns)
    names = [rule._score_name(model) for model in range(rule._width)]
    return Mixture((window,), (1.0,), (view.model,))._remembering(names, window._record)
