"""Everything that the page needs from the rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from abstain._assess.evaluate import measure, measure_by_segment, replayed
from abstain._assess.figures import judged_by
from abstain._assess.held_out import saving_between
from abstain._assess.intervals import Interval
from abstain._assess.measures import Evaluation
from abstain._errors import InputError
from abstain._goals.costs import Costs
from abstain._goals.limits import (
    Budget,
    Goal,
    Target,
    seeks_least_abstention,
    spend_limit_of,
)
from abstain._report.baselines import never_abstaining, single_answers, stage_alone, top_class
from abstain._report.limits import checked_limits, limits_of
from abstain._report.names import Names
from abstain._rows.base import Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rules.deciding.queue import Queue
from abstain._rules.interface import ModelScore
from abstain._rules.kinds.cascade import Cascade
from abstain._rules.kinds.gate import beyond_one_price
from abstain._rules.kinds.shortlist import Shortlist
from abstain._rules.rule import Rule
from abstain.curves._scored import Scored, tallied


@dataclass(frozen=True)
class Evidence:
    """A rule beside its baseline, on rows that are still open.

    Attributes:
        goal: The rule's goal at the report's costs and without a confidence, or one that suits it.
        measure: What the rule and the baseline are compared by.
        rivals: Each candidate for the baseline with its evaluation. The first is the best.
        interval: For the baseline's measure less the rule's.
        models: Each score with its tally, the best first.
        fitted_here: Whether these look like the fitting rows; `None` if only their number agrees,
            and the rest cannot be checked.
    """

    rule: Rule
    rows: Rows
    names: Names
    queue: Queue
    costs: Costs | None
    goal: Goal
    measure: str
    evaluation: Evaluation
    rivals: Sequence[tuple[Rule, Evaluation]]
    interval: Interval | None
    models: Sequence[tuple[ModelScore, Scored]]
    fitted_here: bool | None

    @property
    def baseline(self) -> Rule:
        return self.rivals[0][0]

    @property
    def baseline_evaluation(self) -> Evaluation:
        return self.rivals[0][1]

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
        return isinstance(self.rule, Cascade)

    @property
    def is_listing(self) -> bool:
        return isinstance(self.rule, Shortlist)

    @property
    def is_partial(self) -> bool:
        """Whether these are a log whose labels do not stand for all of its rows."""
        return bool(self.evaluation._figures.unknown.any())

    @property
    def values(self) -> tuple[float | None, float | None]:
        """The measure of the rule, and of the baseline."""
        sides = self.evaluation, self.baseline_evaluation
        return getattr(sides[0], self.measure), getattr(sides[1], self.measure)


def evidence_for(
    rule: Rule,
    rows: Rows,
    costs: Costs | None,
    confidence: float,
    queue: Queue | None = None,
    class_names: object = None,
) -> Evidence:
    """Measure the rule and its rivals."""
    caveat, queue = rule._finder.caveat(rows.score_columns), queue or Queue()
    notes = (caveat, *rule.notes) if caveat else rule.notes
    rule = rule._with(rows.score_columns or None, notes=notes)
    names = Names.of(rule, class_names)
    models = list(_tallied(top_class(rule) if isinstance(rule, Shortlist) else rule, rows, costs))
    if not models:
        label = " and a label that counts" if rows.log else ""
        raise InputError(f"No row has a score{label}, so there is nothing to report.")
    policy, rows = replayed(rule, rows, queue)
    own = measure_by_segment(policy, rows, costs, confidence)
    unqueued = own if policy is rule else measure([rule], rows, costs)[0]
    goal = _restated(rule, costs, unqueued.abstention)

    by, scored = judged_by(costs), [view.model for view, _ in models]
    candidates: list[Rule]
    if isinstance(rule, Cascade):
        by, stages = objective(goal), [*scored, *range(rule._scored, len(rule.gates))]
        candidates = [stage_alone(rule, stage, rows, goal) for stage in stages]
    elif isinstance(rule, Shortlist):
        by = "overall_error" if costs is None else by
        candidates = [single_answers(rule, models[0][1], costs)]
    else:
        candidates = [never_abstaining(*model, rule) for model in models]
    # A baseline that can abstain has the same team behind it as the rule.
    is_queued = queue.capacity is not None and isinstance(rule, Cascade | Shortlist)
    if is_queued:
        queued = (replayed(candidate, rows, queue) for candidate in candidates)
        results = [measure([each], marked, costs, confidence)[0] for each, marked in queued]
    else:
        results = measure(candidates, rows, costs, confidence)

    def rank(at: int) -> tuple[float, ...]:
        result, value = results[at], getattr(results[at], by)
        limits = checked_limits(limits_of(goal), result) if isinstance(rule, Cascade) else []
        misses = any(limit.is_met is False for limit in limits)
        return result.missing > own.missing, misses, np.inf if value is None else value

    order = sorted(range(len(results)), key=rank)
    rivals = [(candidates[at], results[at]) for at in order]
    models = [models[at] for at in order if at < len(models)]
    # Two queues mark different rows, so they cannot be paired on one set of marks.
    interval = saving_between(own, rivals[0][1], by, None if is_queued else rows)
    fitted_here = _was_fitted_on(rule, unqueued, rows)
    return Evidence(
        rule, rows, names, queue, costs, goal, by, own, rivals, interval, models, fitted_here
    )


def objective(goal: Goal) -> str:
    """The measure that a goal minimises."""
    if isinstance(goal, Budget):
        return judged_by(goal.costs) if spend_limit_of(goal) is None else "overall_error"
    return "abstention" if seeks_least_abstention(goal) else "cost"


def costs_on(view: ModelScore, costs: Costs | None) -> Costs | None:
    """The costs, unless they need more than this view knows: whether an answer is right."""
    if view.ungated is not None and beyond_one_price(costs):
        return None
    return costs


def _restated(rule: Rule, costs: Costs | None, abstention: float) -> Goal:
    goal = rule.goal
    with suppress(InputError):  # other costs may not suit the goal
        if isinstance(goal, Budget | Target):
            return replace(goal, costs=costs, confidence=None)
    if costs and costs._prices_abstention:
        return costs
    return Budget(min(1.0, float(np.ceil(abstention * 1e4)) / 1e4), costs=costs)


def _tallied(rule: Rule, rows: Rows, costs: Costs | None) -> Iterator[tuple[ModelScore, Scored]]:
    for view in rule._models():
        own = rule._model_rows(rows, view.model)
        if not isinstance(own, MemoryRows) or len(own.with_weight()):
            scored = tallied(own, costs_on(view, costs), view.lower_is_positive)
            classes = (False, True) if view.ungated else rule._judging.classes
            yield view, replace(scored, classes=classes)


def _was_fitted_on(rule: Rule, result: Evaluation, rows: Rows) -> bool | None:
    """Whether the rows match the fitting rows in number and in the share of each action."""
    record, weights = rule._record, result._outcomes.sums[0]
    if record.rows != result.rows:
        return False
    weighted = rows.has_own_weights
    if len(record.shares) != weights.shape[1] or weighted != record.weighted:
        return None
    if rows.prevalence != record.prevalence:  # weigh the classes as the fit did
        if rule._judging.per_class or len(weights) != 2 or not weights.any(axis=1).all():
            return None
        weights = weights / np.c_[rows.class_weight,]
        if (share := record.prevalence) is not None:
            weights = weights / weights.sum(axis=1, keepdims=True) * [[1 - share], [share]]
    return bool(np.allclose(weights.sum(axis=0) / weights.sum(), record.shares, rtol=0, atol=1e-9))
