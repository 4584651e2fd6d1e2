"""Everything that the page needs from the rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from abstain._assess.evaluate import measure, measure_by_segment
from abstain._assess.figures import judged_by
from abstain._assess.held_out import saving_between
from abstain._assess.measures import Evaluation
from abstain._assess.queued import replayed
from abstain._errors import InputError
from abstain._goals.costs import Costs
from abstain._goals.limits import (
    Budget,
    Goal,
    Target,
    seeks_least_abstention,
    spend_limit_of,
)
from abstain._report.cells import Card, Check, Table
from abstain._report.limits import checked_limits, limits_of
from abstain._report.names import Names, clipped
from abstain._report.privacy import MIN_ROWS, Cells, Privacy, blur
from abstain._rows.base import Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rules.deciding.queue import Queue
from abstain._rules.interface import ModelScore
from abstain._rules.kinds.gate import beyond_one_price
from abstain._rules.kinds.mixture import Mixture
from abstain._rules.kinds.window import Window
from abstain._rules.rule import Rule
from abstain._solve.window.exact import solve
from abstain._types import Floats
from abstain.curves._scored import Scored, tallied


class Evidence:
    """A rule beside its baseline, on rows that are still open.

    It suits any rule. A subclass in `kinds/` restates what one kind's page says differently.

    Attributes:
        goal: The rule's goal at the report's costs and without a confidence, or one that suits it.
        measure: What the rule and the baseline are compared by.
        rivals: Each candidate for the baseline with its evaluation. The first is the best.
        interval: For the baseline's measure less the rule's.
        models: Each score with its tally, the best first.
        is_blurred: Whether the costs are rounded, because they would give an amount away.
        fitted_here: Whether these look like the fitting rows; `None` if only their number agrees,
            and the rest cannot be checked.
        baseline_title: The head of the baseline's column.
        rivals_abstain: Whether the baseline can abstain, and so has the same queue as the rule.
        limits_hold_in_parts: Whether the fit kept its limits in each segment or class.
        has_charts: Whether the charts of one score say anything about the rule.
        has_cost_charts: Whether one score's best thresholds are priced as the rule is.
        counts_note: What stands under the table of outcomes; `None` leaves that table out.
        no_controls: Why a page of this kind never has controls.
    """

    baseline_title = "Without review"
    rivals_abstain = False
    limits_hold_in_parts = False
    has_charts = True
    has_cost_charts = True
    counts_note: str | None = ""
    no_controls: str | None = None

    def __init__(
        self,
        rule: Rule,
        rows: Rows,
        costs: Costs | None,
        confidence: float,
        queue: Queue | None = None,
        class_names: object = None,
        min_rows: int = MIN_ROWS,
    ) -> None:
        caveat = rule._finder.caveat(rows.score_columns)
        notes = (caveat, *rule.notes) if caveat else rule.notes
        self.rule = rule._with(rows.score_columns or None, notes=notes)
        self.names = Names.of(self.rule, class_names)
        self.costs = costs
        self.queue = queue or Queue()
        tallies = list(_tallied(self.charted_rule(), rows, costs))
        self.models = [(view, scored) for view, scored, _ in tallies]
        self._counts = {view.model: counts for view, _, counts in tallies}
        if not self.models:
            label = " and a label that counts" if rows.log else ""
            raise InputError(f"No row has a score{label}, so there is nothing to report.")

        policy, self.rows = replayed(self.rule, rows, self.queue)
        self.evaluation = measure_by_segment(policy, self.rows, costs, confidence)
        unqueued = self.evaluation
        if policy is not self.rule:
            [unqueued] = measure([self.rule], self.rows, costs)
        self.fitted_here = _was_fitted_on(self.rule, unqueued, self.rows)
        self.goal = _restated(self.rule, costs, unqueued.abstention)
        self.measure = self.compared_by()
        self._compare(confidence)
        pieces = len(rows.graded) + 1 if min_rows > 1 else 1
        self.privacy = Privacy(min_rows, rows.has_own_weights, pieces)
        self._cells: dict[int, Cells] = {}
        self._hide_rows()

    def _hide_rows(self) -> None:
        """Leave out the small segments, and round the costs that rest on a few amounts."""
        privacy, result = self.privacy, self.evaluation
        result.by = privacy.shown_segments(result.by)
        sides = result, self.baseline_evaluation
        self.is_blurred = any(map(privacy.rests_on_few, sides))
        if {"cost_per_answer", "improvement"} & self.stated_limits.keys():
            self.is_blurred = False  # a miss must not be rounded onto its limit
            return
        for own in (*sides, *result.by.values()):
            if privacy.rests_on_few(own):
                blur(own)

    def cells(self, model: int = 0) -> Cells:
        """All that a chart or a control may see of one of the `models`."""
        if model not in self._cells:
            view, scored = self.models[model]
            wanted = [*(view.band or ())]
            if not model and not self.is_gated:
                wanted += [own.band[0] for own in self.baseline._models() if own.band]
            self._cells[model] = self.privacy.cells(scored, self._counts[view.model], wanted)
        return self._cells[model]

    def _compare(self, confidence: float) -> None:
        """Measure the candidates, and put them and the models in order."""
        candidates = self.candidates()
        is_queued = self.rivals_abstain and self.queue.capacity is not None
        if is_queued:
            results = []
            for candidate in candidates:
                policy, marked = replayed(candidate, self.rows, self.queue)
                results += measure([policy], marked, self.costs, confidence)
        else:
            results = measure(candidates, self.rows, self.costs, confidence)

        def rank(at: int) -> tuple[float, ...]:
            result = results[at]
            value = getattr(result, self.measure)
            lacks_scores = result.missing > self.evaluation.missing
            return lacks_scores, self.disqualifies(result), np.inf if value is None else value

        order = sorted(range(len(results)), key=rank)
        self.rivals = [(candidates[at], results[at]) for at in order]
        self.baseline, self.baseline_evaluation = self.rivals[0]
        self.models = [self.models[at] for at in order if at < len(self.models)]
        self.view, self.scored = self.models[0]
        # Two queues mark different rows, so they cannot be paired on one set of marks.
        paired = None if is_queued else self.rows
        self.interval = saving_between(
            self.evaluation, self.baseline_evaluation, self.measure, paired
        )

    @property
    def is_gated(self) -> bool:
        """Whether the leading score is a confidence, whose classes are wrong and right."""
        return self.view.ungated is not None

    @property
    def is_partial(self) -> bool:
        """Whether these are a log whose labels do not stand for all of its rows."""
        return bool(self.evaluation._figures.unknown.any())

    @property
    def is_weighted(self) -> bool:
        """Whether some cases count for more than others. A log's label weights do not make them."""
        log = self.rows.log
        return bool((log.weight != 1).any()) if log else self.rows.weighted

    @property
    def values(self) -> tuple[float | None, float | None]:
        """The measure of the rule, and of the baseline."""
        sides = self.evaluation, self.baseline_evaluation
        return getattr(sides[0], self.measure), getattr(sides[1], self.measure)

    @property
    def stated_limits(self) -> dict[str, float]:
        """The limits of the rule's goal, or failing those, the bounds of its certificate."""
        rule = self.rule
        return limits_of(rule.goal) or dict(rule.certificate.bounds if rule.certificate else {})

    def misses_goal(self, result: Evaluation) -> bool:
        """Whether some result on these rows breaks a limit of the goal."""
        return any(limit.is_met is False for limit in checked_limits(limits_of(self.goal), result))

    # What a kind may restate about the comparison.

    def charted_rule(self) -> Rule:
        """The rule whose `_models` stand for this one's scores."""
        return self.rule

    def compared_by(self) -> str:
        """The measure in which a saving is told."""
        return judged_by(self.costs)

    def aim(self) -> str:
        """The measure that the rule was fitted to minimise."""
        return self.measure if self.rule.goal is None else objective(self.goal)

    def candidates(self) -> list[Rule]:
        """The possible baselines: one for each of the `models` in order, and then any others."""
        return [_never_abstaining(view, scored, self.rule) for view, scored in self.models]

    def disqualifies(self, result: Evaluation) -> bool:
        """Whether a candidate with this result is no fair comparison."""
        return False

    def unreviewed(self) -> Evaluation | None:
        """The result from which a limit on improvement is measured."""
        return self.baseline_evaluation

    def baseline_had_hindsight(self) -> bool:
        """Whether anything about the baseline was chosen on these rows."""
        other = self.baseline_evaluation
        return not self.is_gated or (other.abstention > 0 and not other.missing)

    # What a kind may restate in words and tables.

    def rival(self) -> str:
        """What sentences call the baseline."""
        return "answering every case" if self.is_gated else "the best single threshold"

    def baseline_meaning(self) -> str:
        """What the baseline does, to end a sentence that starts with its title."""
        return f"{self.rival()}. {self.baseline_sentence()}"

    def baseline_sentence(self) -> str:
        """The baseline's own sentence, with the page's names for the classes."""
        return clipped(self.names.sentence(self.baseline), 1000)

    def saving_remark(self) -> str:
        """What the figures of the saving leave out."""
        if self.measure != "cost" and self.evaluation.abstention:
            return " The cost of review is not counted."
        return ""

    def band_name(self) -> str:
        """What a histogram's legend calls the scores on which one model gives no answer."""
        return "Review" if len(self.models) == 1 else "This model abstains"

    def own_checks(self) -> Iterable[Check]:
        """Further lines on the card of the goal."""
        return ()

    def own_cards(self) -> Iterable[Card]:
        """Further comparisons for the first screen."""
        return ()

    def own_prices(self) -> Iterable[str]:
        """Sentences on the prices that the rule holds itself."""
        return ()

    def own_tables(self) -> Iterable[Table]:
        """Tables that only this kind has."""
        return ()

    def few_actions(self, names: list[str], totals: Floats) -> tuple[list[str], Floats]:
        """At most four answers, in place of more, with their totals and that of review."""
        return ["Answered"], np.array([totals[:-1].sum(), totals[-1]])

    def by_class(self) -> Floats:
        """For each true class: its weight, reviews, wrong answers and cost."""
        counts, outcomes = self.evaluation.counts, self.evaluation._outcomes
        wrong = (counts[:, :-1] * self.rule._judging.wrong).sum(axis=1)
        paid = outcomes.sums[2].sum(axis=1) * outcomes.weight_unit
        return np.column_stack([counts.sum(axis=1), counts[:, -1], wrong, paid])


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


def _tallied(
    rule: Rule, rows: Rows, costs: Costs | None
) -> Iterator[tuple[ModelScore, Scored, Floats]]:
    """Each score with its tally, and with the numbers of rows in that."""
    for view in rule._models():
        own = rule._model_rows(rows, view.model)
        if not isinstance(own, MemoryRows) or len(own.with_weight()):
            scored = tallied(own, costs_on(view, costs), view.lower_is_positive)
            classes = (False, True) if view.ungated else rule._judging.classes
            yield view, replace(scored, classes=classes), own.row_counts(scored.plain)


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
        share = record.prevalence
        if share is not None:
            weights = weights / weights.sum(axis=1, keepdims=True) * [[1 - share], [share]]
    return bool(np.allclose(weights.sum(axis=0) / weights.sum(), record.shares, rtol=0, atol=1e-9))


def _never_abstaining(view: ModelScore, scored: Scored, rule: Rule) -> Rule:
    """The best single threshold on one of the rule's scores, or the gate that keeps everything."""
    if view.ungated is not None:
        ungated: Rule = view.ungated
        return ungated._with(rule.score_columns)
    window: Window = scored.rule(solve(scored.tally, Budget(0)))
    if rule._reads.width == 1:
        return window._with(rule.score_columns)
    names = [rule._score_name(model) for model in range(rule._reads.width)]
    return Mixture((window,), (1.0,), (view.model,))._with(names, record=window._record)
