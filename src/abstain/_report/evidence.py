"""Everything that the page needs from the rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from abstain._assess.evaluate import measure
from abstain._assess.figures import judged_by
from abstain._assess.held_out import saving_between
from abstain._assess.intervals import Interval
from abstain._assess.measures import Evaluation
from abstain._errors import InputError
from abstain._goals.costs import Costs, given
from abstain._goals.limits import Budget
from abstain._rows.base import Rows
from abstain._rows.given import Given
from abstain._rows.in_memory import MemoryRows
from abstain._rows.opening import open_rows
from abstain._rules.gate import ONE_PRICE
from abstain._rules.mixture import Mixture
from abstain._rules.rule import ModelScore, Rule
from abstain._rules.window import Window
from abstain._solve.window.exact import solve
from abstain.curves._scored import Scored, tallied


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
    models: Sequence[tuple[ModelScore, Scored]]
    weighting: tuple[bool, float | None]
    large: bool

    @property
    def view(self) -> ModelScore:
        return self.models[0][0]

    @property
    def scored(self) -> Scored:
        return self.models[0][1]

    @property
    def is_gated(self) -> bool:
        return self.view.ungated is not None

    @property
    def is_staged(self) -> bool:
        return self.rule._judging.is_staged

    @property
    def values(self) -> tuple[float | None, float | None]:
        """The measure of the rule, and of the baseline."""
        sides = self.evaluation, self.baseline_evaluation
        return getattr(sides[0], self.measure), getattr(sides[1], self.measure)


def evidence_for(rule: Rule, given: Given, confidence: float) -> Evidence:
    """Read the rows and measure."""
    costs = given.costs
    # With a column for each class, the confidence is no column that an engine could bin.
    with open_rows(given, math.inf if rule._reads.classes else 0) as rows:
        caveat = rule._finder.caveat(rows.score_columns)
        notes = (caveat, *rule.notes) if caveat else rule.notes
        rule = rule._with(rows.score_columns or None, notes=notes)
        models = list(_tallied(rule, rows, costs))
        if not models:
            raise InputError("No row has a score, so there is nothing to report.")
        rules = [rule, *(_never_abstaining(*model, rule) for model in models)]
        own, *others = measure(rules, rows, costs, confidence)
    by = judged_by(costs)
    best = min(range(len(others)), key=lambda k: (others[k].missing, getattr(others[k], by)))
    models.insert(0, models.pop(best))
    interval = saving_between(own, others[best], by, rows)
    weighting = rows.has_weights, rows.prevalence
    baseline = rules[best + 1], others[best]
    return Evidence(rule, costs, by, own, *baseline, interval, models, weighting, rows.in_place)


def _tallied(rule: Rule, rows: Rows, costs: Costs | None) -> Iterator[tuple[ModelScore, Scored]]:
    for view in rule._models():
        own = rule._model_rows(rows, view.model)
        if not isinstance(own, MemoryRows) or len(own.with_weight()):
            scored = tallied(own, costs_on(view, costs), view.lower_is_positive)
            classes = (False, True) if view.ungated else rule._judging.classes
            yield view, replace(scored, classes=classes)


def costs_on(view: ModelScore, costs: Costs | None) -> Costs | None:
    """The costs, unless they need more than this view knows: whether an answer is right."""
    if costs and view.ungated is not None and (costs._matrix or set(given(costs)) - ONE_PRICE):
        return None
    return costs


def _never_abstaining(view: ModelScore, scored: Scored, rule: Rule) -> Rule:
    if view.ungated is not None:
        return view.ungated._with(rule.score_columns)
    window: Window = scored.rule(solve(scored.tally, Budget(0)))
    if rule._reads.width == 1:
        return window._with(rule.score_columns)
    names = [rule._score_name(model) for model in range(rule._reads.width)]
    return Mixture((window,), (1.0,), (view.model,))._remembering(names, window._record)
