"""`fit_multilabel`: which labels apply to an item, and when to hand the whole item over.

Each label's score is calibrated and answered by its costs. What is left is a gate on the item's
risk, which the gate's solvers find and certify.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Unpack, cast

import numpy as np

from abstain._errors import InfeasibleError, InputError, Note, listed, shown
from abstain._fit.classes.reading import refuse_strays
from abstain._fit.entry import fit_rule
from abstain._fit.gate import best_gate, window_prices
from abstain._fit.options import FitOptions, shows_options
from abstain._fit.problem import Kind, Problem
from abstain._fit.remarks import RARE, SURE, TOO_FEW
from abstain._fit.signals.learning import split_for_learning
from abstain._goals.expression import Linear
from abstain._goals.limits import SIDED, Goal, Target, costs_of, ignores_costs, refuse_limits
from abstain._goals.prices import Prices
from abstain._guarantee.sequence import LEARNING_SHARE
from abstain._rows.given import Given, binary
from abstain._rows.in_memory import MemoryRows
from abstain._rows.inputs import several
from abstain._rules.deciding.reading import check_order
from abstain._rules.kinds.gate import Gate
from abstain._rules.kinds.multilabel import Multilabel, label_prices, log_odds_of
from abstain._rules.saving.record import rounded
from abstain._solve.logistic import Logistic, as_row_counts
from abstain._text import percent

_PENALTY = np.array([1.0, 0.1])
"""How strongly a calibration's slope is drawn to 1, and its offset to 0."""

_CHECKED_ROWS = 5000
_RISK = "\0risk"  # a key among the columns of `Cases`, which no column has


@dataclass(frozen=True, kw_only=True)
class MultilabelKind(Kind):
    """The options of `fit_multilabel`."""

    name = "multilabel"
    about = "all the labels that apply to a row, from a --label and a --score for each"
    rules = (Multilabel,)
    methods = ("exact", "smooth")
    several_scores = several_labels = True

    classes: Any = None
    pos_label: Any = None

    def given(self, y_true: Any, y_score: Any, goal: Goal) -> Given:
        instead = "Limit error (--max-error), or price each wrong label (--fn-cost, --fp-cost)."
        refuse_limits(goal, SIDED, "A multilabel rule", instead)
        costs = costs_of(goal)
        if costs is not None:
            label_prices(costs)
        labels, scores = several(y_true, "y_true"), several(y_score, "y_proba")
        self._check_widths(labels, scores)
        return Given(labels, scores, binary(self.pos_label), two_classes=False, in_memory=True)

    def _check_widths(self, labels: Mapping[str, Any], scores: Mapping[str, Any]) -> None:
        if len(labels) != len(scores):
            raise InputError(
                f"There are {len(labels):,} label column(s) and {len(scores):,} score column(s). "
                "Give one of each (--label, --score) for every label, in one order."
            )
        if len(labels) < 2:
            raise InputError("A multilabel rule needs two or more labels. For one, use fit.")
        is_list = hasattr(self.classes, "__len__") and not isinstance(self.classes, str | set)
        if self.classes is not None and not (is_list and len(self.classes) == len(labels)):
            raise InputError(
                f"classes (--classes) must name the {len(labels):,} labels in order, and is "
                f"{shown(self.classes)}."
            )

    def rarer_per_rule(self, problem: Problem) -> float:
        """There is one gate, and its errors come mostly from the items that have a label."""
        has_any = problem.loaded.with_weight().truth.any(axis=1)
        return float(np.count_nonzero(has_any))

    def learn(self, problem: Problem, notes: list[Note]) -> Multilabel:
        rows, goal = problem.loaded, problem.goal
        names = self._names(rows)
        refuse_strays(rows, "A multilabel rule")
        notes += _if_mismatched(rows.with_weight(), names)
        costs = None if ignores_costs(goal) else costs_of(goal)
        missed, added = label_prices(costs) if costs else (None, None)
        learning, fitting = split_for_learning(problem)
        rule = Multilabel(math.inf, labels=names, false_negative=missed, false_positive=added)
        learnt: dict[str, Any] = {"verdicts": rows.classes, "calibration": _calibration(learning)}
        rule = rule._with(**learnt)
        items = replace(problem, rows=rule._model_rows(fitting, 0))
        try:
            gate = _gate(items, rule._judging.prices(costs), is_priced=costs is not None)
        except InfeasibleError as error:
            if error.rows_needed and len(fitting) < len(rows):
                error.rows_needed = math.ceil(error.rows_needed / (1 - LEARNING_SHARE))
                error.args = (f"{error} Label a quarter more rows than that, to calibrate on.",)
            raise
        rule = replace(rule, threshold=gate.threshold)
        rule = rule._with(record=gate._record, shares=(), **learnt)
        notes += _if_rare_labels_missed(rule, rows, goal)
        return rule

    def _names(self, rows: MemoryRows) -> tuple[Any, ...]:
        """As given, or else those of the label columns, or of the score columns, or numbers."""
        check_order(rows.score_columns, rows.label_columns)
        if self.classes is None:
            return rows.label_columns or rows.score_columns or tuple(range(len(rows.scores)))
        check_order(rows.label_columns or rows.score_columns, self.classes)
        return tuple(self.classes)


@shows_options(MultilabelKind)
def fit_multilabel(
    y_true: Any, y_proba: Any, goal: Goal, *, classes: Any = None, **options: Unpack[FitOptions]
) -> Multilabel:
    """Find which labels to give each item, and when to send the whole item to review.

    Each label's probability is calibrated by a logistic regression on its log-odds. With costs, a
    label is listed if that is expected to be cheaper, and the items are ranked by the expected
    cost of their labels. Otherwise the likelier answer is given for each label, and the items are
    ranked by the chance that any is wrong. The threshold on that ranking is the best for the goal.

    Args:
        y_true: Rows x labels: whether each label applies. With `data`, the columns' names.
        y_proba: Rows x labels: the probability of each. With `data`, the columns' names.
        goal: `Costs`, a `Budget` or a `Target`. The costs `false_negative` and `false_positive`,
            or `error` for both, are paid for each wrong label, and `abstain` once for the item.
            A limit on `error` is on the share of answered items that have any wrong label.
        classes: The name of each label. By default they are the names of the label columns.
        **options: The [shared options][abstain._fit.options.FitOptions].

    Raises:
        InputError: An argument or a row is wrong, or the goal has no meaning for several labels.
        InfeasibleError: No threshold meets the goal.

    Examples:
        >>> from abstain import Target
        >>> y = [[1, 0], [1, 1], [0, 0], [0, 1], [1, 0]]
        >>> p = [[0.9, 0.1], [0.9, 0.9], [0.1, 0.1], [0.6, 0.4], [0.4, 0.6]]
        >>> rule = fit_multilabel(y, p, Target(error=0), classes=["spam", "abuse"])
        >>> rule.decide([[0.99, 0.01], [0.01, 0.01], [0.5, 0.5]]).to_list()
        [['spam'], [], None]
    """
    rule = fit_rule(MultilabelKind, y_true, y_proba, goal, {"classes": classes, **options})
    return cast(Multilabel, rule)


def _gate(items: Problem, prices: Prices, is_priced: bool) -> Gate:
    """The gate on the items' risk. A risk that is an expected cost is its own smooth estimate."""
    rows = items.loaded
    if is_priced and items.method == "smooth" and not items.trial:
        expected = Linear(0, ((_RISK, 1),))
        prices = Prices(tuple((expected, review) for _, review in prices.cells))
        cases = replace(rows.cases, columns={**rows.columns, _RISK: rows.scores[0]})
        rows = replace(rows, cases=cases)
    if is_priced:
        items = replace(items, method="exact")
    sample = rows.sample(window_prices(prices, items.goal))
    return best_gate(items, sample, lower_is_positive=True)


def _calibration(rows: MemoryRows) -> tuple[tuple[float, float], ...]:
    """For each label, the slope and the offset that turn the score's log-odds into true ones."""
    rows = rows.with_weight()
    count = as_row_counts(rows.full_weight())
    lines = []
    for score, applies in zip(rows.scores, rows.truth.T, strict=True):
        log_odds = log_odds_of(score)
        features = np.column_stack([log_odds, np.ones(len(rows))])
        regression = Logistic(features, count, count * applies, _PENALTY, offset=log_odds)
        steeper, offset = regression.fit().beta.tolist()
        lines.append((rounded(1 + steeper, 6), rounded(offset, 6)))
    return tuple(lines)


def _if_mismatched(rows: MemoryRows, names: tuple[Any, ...]) -> Iterator[Note]:
    """A refusal if scores speak for each other's labels, or against their own."""
    some = rows.take(np.arange(0, len(rows), len(rows) // _CHECKED_ROWS + 1))
    size = len(names)
    columns = np.array([*some.truth.T, *map(log_odds_of, some.scores)])
    columns -= columns.mean(axis=1, keepdims=True)
    columns /= np.linalg.norm(columns, axis=1, keepdims=True).clip(1e-9)
    correlation = columns[:size] @ columns[size:].T  # labels x scores
    units = len(some) if some.groups is None else some.groups.max() + 1
    noise = SURE / math.sqrt(units)
    own, best = correlation.diagonal(), correlation.argmax(axis=1)
    is_outdone = correlation.max(axis=1) - own.clip(0) > noise
    swapped = (is_outdone & is_outdone[best]).nonzero()[0]
    if len(swapped):
        yield Note(
            "class_order",
            f"The scores look out of order: the label {shown(names[swapped[0]])} is told far "
            f"better by the score in the place of {shown(names[best[swapped[0]]])} than by its "
            "own. Give the labels and the scores in one order.",
        )
    elif (own < -noise).any():
        backward = [names[index] for index in (own < -noise).nonzero()[0]]
        yield Note(
            "reversed",
            f"The scores for {listed(backward)} look reversed: they are lower where the label "
            "applies. Give the probability that it applies, such as 1 - p.",
        )


def _if_rare_labels_missed(rule: Multilabel, rows: MemoryRows, goal: Goal) -> Iterator[Note]:
    """A refusal if empty lists meet a target, and the rule is little more than that."""
    if not isinstance(goal, Target) or rule.false_negative is not None or len(rows) < 50:
        return
    weight, has_any = rows.full_weight(), rows.truth.any(axis=1)
    share = float(np.average(has_any, weights=weight))
    if share > min(RARE, *goal._limits.values()) or np.count_nonzero(weight * has_any) < TOO_FEW:
        return
    is_empty = ~rule._judging.answers(rows.cases).any(axis=1)
    is_passed = is_empty & (rule._actions(rows.cases) == 0)
    missed = float(np.average(is_passed, weights=weight * has_any))
    if missed > 0.5:
        yield Note(
            "rare_class",
            f"Only {percent(share)} of the items have any label, so an empty list for every item "
            f"meets the target, and its rule gives one to {percent(missed)} of them. Give the cost "
            "of each error (--fn-cost, --fp-cost) in place of the target.",
        )
