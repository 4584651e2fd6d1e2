"""Everything that the page needs from the rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from abstain._errors import InputError
from abstain._fitting.evaluate import measure, rows_for
from abstain._fitting.evaluation import Evaluation
from abstain._fitting.held_out import HeldOut, Part
from abstain._fitting.intervals import Interval
from abstain._goals.costs import Costs, given
from abstain._goals.limits import Budget
from abstain._goals.prices import prices_of
from abstain._report.views import View, rows_of, views_of
from abstain._rules.gate import ONE_PRICE
from abstain._rules.mixture import Mixture
from abstain._rules.rule import Rule
from abstain._rules.window import Window
from abstain._solve.exact import solve
from abstain._sources.rows import Rows
from abstain.curves._scored import Scored, from_rows
from abstain.curves._trade_off import judged_by


@dataclass(frozen=True)
class Evidence:
    """A rule beside the best rule that never abstains, on the same rows.

    Attributes:
        measure: What the two are compared by.
        interval: For the baseline's measure less the rule's.
        models: Each score with its tally. The first is the one that the baseline reads.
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
    large: bool = False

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
    rule: Rule, y_true: Any, y_score: Any, costs: Costs | None, confidence: float, **options: Any
) -> Evidence:
    """Read the rows and measure. `options` are those of `evaluate` that describe the rows."""
    rows = rows_for(rule, y_true, y_score, costs=costs, **options)
    return _in_memory(rule._with(rows.score_columns or None), rows, costs, confidence)


def costs_on(view: View, costs: Costs | None) -> Costs | None:
    """The costs, unless they need more than this view knows: whether an answer is right."""
    if costs and view.ungated is not None and (costs._matrix or set(given(costs)) - ONE_PRICE):
        return None
    return costs


def _in_memory(rule: Rule, rows: Rows, costs: Costs | None, confidence: float) -> Evidence:
    by, candidates = judged_by(costs), []
    for view in views_of(rule):
        own = rows_of(view, rule, rows)
        if len(own) and own.full_weight().any():
            prices = prices_of(costs_on(view, costs), own.classes)
            scored = from_rows(own, prices, view.lower_is_positive)
            baseline = _never_abstaining(view, scored, rule)
            result = measure(baseline, rows, costs, confidence)
            candidates.append(
                ((result.missing, getattr(result, by)), view, scored, baseline, result)
            )
    if not candidates:
        raise InputError("No row has a score, so there is nothing to report.")
    best = min(candidates, key=lambda candidate: candidate[0])
    *_, baseline, result = best
    mine, theirs = (
        HeldOut(rows, [Part(np.arange(len(rows)), each)], costs, confidence, None)
        for each in (rule, baseline)
    )
    saving = mine._saving(theirs, by, confidence) if len(rows) > 1 else None
    models = [(c[1], c[2]) for c in sorted(candidates, key=lambda c: c is not best)]
    evaluation = measure(rule, rows, costs, confidence)
    return Evidence(rule, costs, by, evaluation, baseline, result, saving and saving[1], models)


def _never_abstaining(view: View, scored: Scored, rule: Rule) -> Rule:
    if view.ungated is not None:
        return view.ungated
    window: Window = scored.rule(solve(scored.tally, Budget(0)))
    if rule._width == 1:
        return window._with(rule.score_columns)
    names = [rule._score_name(model) for model in range(rule._width)]
    return Mixture((window,), (1.0,), (view.model,))._remembering(names, window._record)
