"""`fit` for a source that goes `out_of_core`."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from abstain._assess.measures import Evaluation
from abstain._errors import unknown
from abstain._fit.baselines import constant_actions, threshold_goal
from abstain._fit.remarks import warn_about
from abstain._fit.window.from_cuts import best_window, random_windows
from abstain._fit.window.methods import METHODS, smooth_window
from abstain._goals import checks
from abstain._goals.limits import Goal, checked_goal, confidence_of, costs_of
from abstain._goals.prices import cost_columns, prices_for
from abstain._io.frames import opened
from abstain._rows.in_place.actions import Actions
from abstain._rows.in_place.bins import either_order, evened, note_on
from abstain._rows.in_place.rows import LargeRows
from abstain._rows.in_place.store import Bins
from abstain._rows.loaded import binary
from abstain._rules.rule import Rule
from abstain._solve.narrowing.counted import Ledger
from abstain._solve.narrowing.in_store import settled

ON_BINS_FROM = 10_000_000
"""The rows from which the smooth and the randomized rule are fitted on bins."""


@dataclass(frozen=True)
class Compared:
    """A rule, the best single threshold and the best constant action, on the fitting rows."""

    rule: Rule
    evaluation: Evaluation
    threshold: Rule
    threshold_evaluation: Evaluation
    constant: int
    constant_evaluation: Evaluation


class LargeFit:
    """The counterpart of `Problem`. Making it takes the first pass."""

    def __init__(
        self,
        table: Any,
        y_true: str,
        y_score: str,
        goal: Goal,
        *,
        pos_label: Any = None,
        lower_is_positive: bool = False,
        on_bins: bool = False,
        **options: Any,
    ) -> None:
        self.flipped = checks.flag("lower_is_positive", lower_is_positive)
        self.goal, costs = goal, costs_of(checked_goal(goal))
        labels, scores = {"y_true": y_true}, {"y_score": y_score}
        self.rows = LargeRows(table, labels, scores, binary(pos_label), costs=costs, **options)
        self.store = Bins(self.rows, prices_for(goal, either_order(costs)), loose=not on_bins)
        self.prices = prices_for(goal, self.rows.classes)
        self.ledger: Ledger = self.store.start(self.prices)

    def exact(self, others: Sequence[Goal] = ()) -> list[Rule]:
        """The best window for the goal, and for other goals with the same prices."""
        rows, goals = self.rows, [self.goal, *others]
        self.ledger = settled(self.ledger, goals, self.store, self.flipped)
        self._finish()
        tally = self.ledger.tally
        return [
            self._recorded(
                best_window(tally, goal, rows.classes, self.flipped, rows.weighted), goal
            )
            for goal in goals
        ]

    def on_bins(self, method: str, random_state: int) -> Rule:
        """The smooth or the randomized rule, with its thresholds between fine bins."""
        rows, goal = self.rows, self.goal
        self.ledger = evened(self.ledger, self.store)
        self._finish()
        tally = self.ledger.tally
        rule: Rule
        if method == "smooth":
            count = rows.rows if rows.has_weights else None
            rule = smooth_window(tally, goal, rows.classes, self.flipped, rows.class_weight, count)
        else:
            rule = random_windows(tally, goal, rows.classes, self.flipped, random_state)
        if note := note_on(self.ledger):  # to the notes on a budget, a bin looks like a tie
            others = (n for n in rule.notes if "a tie of" not in n)
            rule = rule._with(notes=(*others, note))
        return self._recorded(rule, goal, method)

    def _finish(self) -> None:
        self.store.finish()
        warn_about(self.ledger.tally, self.goal, self.prices, self.rows.classes, self.flipped)

    def _recorded(self, rule: Rule, goal: Goal, method: str = "exact") -> Rule:
        rows = self.rows
        return rule._with(
            rows.score_columns,
            goal=goal,
            method=method,
            label_columns=rows.label_columns,
            rows=rows.rows,
            weighted=rows.has_weights,
            prevalence=rows.prevalence,
        )


def fit_in_place(
    table: Any,
    y_true: str,
    y_score: str,
    goal: Goal,
    *,
    method: str = "exact",
    random_state: int = 0,
    **options: Any,
) -> Rule | None:
    """What `fit` returns, or `None` if the rows have to be loaded for that."""
    checks.whole("random_state", random_state)
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if confidence_of(checked_goal(goal)) is not None:
        return None
    if method == "exact":
        return LargeFit(table, y_true, y_score, goal, **options).exact()[0]
    if method == "randomized" or (method == "smooth" and not cost_columns(costs_of(goal))):
        rows = table.view([y_score]).count() if hasattr(table, "view") else table.estimated_rows
        if rows >= ON_BINS_FROM:
            fit = LargeFit(table, y_true, y_score, goal, on_bins=True, **options)
            return fit.on_bins(method, random_state)
    return None


def fit_and_compare(
    y_true: str, y_score: str, goal: Goal, *, data: Any, **options: Any
) -> Compared:
    """The exact rule beside its baselines, in the passes that the rule alone takes if possible.

    The `options` are `pos_label`, `sample_weight`, `prevalence` and `lower_is_positive`.
    """
    with opened(data) as table:
        fit = LargeFit(table, y_true, y_score, goal, **options)
        rows, plain, costs = fit.rows, threshold_goal(goal), costs_of(goal)
        prices = prices_for(plain, rows.classes)
        if prices == fit.prices:
            rule, threshold = fit.exact([plain])
            actions = Actions.from_ledger(rows, [rule, threshold], prices, fit.ledger)
        else:  # a target on rates, with costs that only the baselines use
            [rule] = fit.exact()
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                [threshold] = LargeFit(table, y_true, y_score, plain, **options).exact()
            actions = Actions(rows, [rule, threshold], prices)
    constants = (
        (action, Evaluation(rule, actions.outcomes(always=action), costs))
        for action in constant_actions(rule, goal)
    )
    return Compared(
        rule,
        Evaluation(rule, actions.outcomes(0), costs),
        threshold,
        Evaluation(threshold, actions.outcomes(1), costs),
        *min(constants, key=lambda option: option[1].cost),
    )
