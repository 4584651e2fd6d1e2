"""`fit_multiclass`: the best class, and when to keep it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Unpack, cast

import numpy as np

from abstain._assess.measures import Evaluation
from abstain._backends.ops import ABSTAIN, ArrayOps
from abstain._errors import InputError, Note, unknown
from abstain._fit.classes.per_class import (
    certified_for_precision,
    gates_by_class,
    refuse_several_limits,
    shared_for_precision,
)
from abstain._fit.classes.reading import (
    check_probabilities,
    classes_of,
    if_logits,
    if_out_of_order,
    if_unknown,
    top_columns,
    with_unknown,
)
from abstain._fit.entry import fit_rule
from abstain._fit.gate import GateKind, best_gate, prices_for_gate, window_prices
from abstain._fit.options import FitOptions, shows_options
from abstain._fit.problem import Kind, Problem, with_flag
from abstain._goals import checks
from abstain._goals.limits import Goal, Target, costs_of, refuse_limits
from abstain._goals.prices import Prices, prices_for
from abstain._guarantee.any_rule import certified
from abstain._rows.given import Given
from abstain._rows.in_memory import MemoryRows
from abstain._rows.inputs import several
from abstain._rules.deciding.reading import check_order
from abstain._rules.kinds.class_gates import (
    CONFIDENCES,
    ClassGates,
    confidence_in_best,
    costs_lack,
    in_parts,
    needs_probabilities,
)
from abstain._rules.kinds.gate import beyond_one_price
from abstain._rules.rule import Rule
from abstain._solve.sample import Sample
from abstain._types import LARGEST, Floats, Ints

_FOR_LOGITS = (
    'pass gate_on="margin" (--gate-on margin), or turn them into probabilities with a softmax'
)


@dataclass(frozen=True, kw_only=True)
class ClassesKind(Kind):
    """The options of `fit_multiclass`."""

    name = "multiclass"
    about = "a --score for each class"
    rules = (ClassGates,)
    methods = GateKind.methods
    several_scores = True

    classes: Any = with_flag(
        None, "the class of each --score (default: the columns' names).", metavar="A,B,C"
    )
    per_class: bool = with_flag(False, "a threshold for each class.", is_flag=True)
    gate_on: str = with_flag(
        "probability", "the confidence (default probability).", choices=CONFIDENCES
    )

    def given(self, y_true: Any, y_score: Any, goal: Goal) -> Given:
        instead = "Use error, or ppv for the least precision of each class."
        refuse_limits(goal, ("npv", "fnr", "fpr"), "A rule for many classes", instead)
        if self.gate_on not in CONFIDENCES:
            raise unknown("gate_on", self.gate_on, CONFIDENCES)
        if checks.flag("per_class", self.per_class):
            refuse_several_limits(goal)
        scores = several(y_score, "y_proba")
        labels = classes_of(self.classes, scores)
        # Checking the columns one at a time would read the whole matrix once for each.
        finite = type(y_score) is np.ndarray and y_score.dtype.kind == "f" and _is_finite(y_score)
        return Given(
            {"y_true": y_true},
            scores,
            with_unknown(labels, self.classes is None),
            finite_scores=finite,
            two_classes=False,
        )

    def rarer_per_rule(self, problem: Problem) -> float:
        rows = problem.loaded.with_weight()
        wrong = int(np.count_nonzero(top_columns(rows) != rows.truth))
        gates = len(rows.scores) if self.per_class else 1
        return min(wrong, len(rows) - wrong) / gates

    def reached(self, result: Evaluation, limit: str) -> float | None:
        if limit != "ppv":
            return super().reached(result, limit)
        answers = result.counts[:, :-1]
        right, given = answers.diagonal(), answers.sum(axis=0)
        return float((right[given > 0] / given[given > 0]).min(initial=1.0))

    def learn(self, problem: Problem, notes: list[Note]) -> Rule:
        rows, goal, per_class, gate_on = problem.loaded, problem.goal, self.per_class, self.gate_on
        size = len(rows.scores)
        labels, others = rows.classes[:size], rows.classes[size:]
        check_order(rows.score_columns, labels)
        by_precision = isinstance(goal, Target) and goal.ppv is not None
        if problem.method == "bagged" and (per_class or by_precision):
            raise InputError('method="bagged" cannot take per_class or ppv. Use method="smooth".')
        prices = _class_prices(goal, labels, others)
        error_costs = None if prices is None else _error_costs(prices)
        blank = ClassGates([0] * size, labels=labels, gate_on=gate_on, error_costs=error_costs)
        answer, sample = _as_gate(blank, rows, goal, prices)
        strangers = list(if_unknown(rows))
        notes += strangers
        if gate_on == "probability":
            notes += if_logits(rows, _FOR_LOGITS)
        notes += if_out_of_order(rows, answer if error_costs is None else top_columns(rows))
        lower, trial = gate_on == "entropy", problem.trial
        if trial and by_precision:
            if not per_class:
                raise InputError(
                    "With confidence, a precision for each class (ppv) needs a threshold for each "
                    "class: pass per_class=True (--per-class)."
                )
            gates, record = certified_for_precision(trial, sample, answer, lower)
        elif trial and per_class:
            return certified(trial, problem.refit)
        elif per_class:
            gates, record = gates_by_class(problem, sample, answer, lower)
        else:
            solver = partial(shared_for_precision, answer=answer) if by_precision else best_gate
            gate = solver(problem, sample, lower)
            gates, record = [gate] * size, gate._record
        bounds = np.array([gate.threshold for gate in gates])
        bound = bounds.take(answer) if per_class else bounds[0]
        actions = np.where(
            sample.score < bound if lower else sample.score >= bound, answer, ABSTAIN
        )
        told = (*record.notes, *(note.text for note in strangers))
        record = replace(record, shares=rows.shares(actions, size), notes=told)
        return (
            replace(blank, thresholds=bounds.tolist())._with(others=others)._with((), record=record)
        )


@shows_options(ClassesKind)
def fit_multiclass(
    y_true: Any,
    y_proba: Any,
    goal: Goal,
    *,
    classes: Any = None,
    per_class: bool = False,
    gate_on: str = "probability",
    **options: Unpack[FitOptions],
) -> ClassGates:
    """Find when to keep a model's best class: the most probable, or the least costly.

    A gate that the classes share also takes `method="bagged"`, as `fit` does.

    Args:
        y_true: Each row's true class. If it is none of `classes`, any answer to the row is wrong.
        y_proba: Rows x classes, or with `data`, the columns' names. Entropy and a cost matrix
            need probabilities. For logits, take `gate_on="margin"`.
        goal: `Costs(error=, abstain=)` or `Costs.from_matrix`, a `Budget`, or a `Target`. Its
            `ppv` is the least precision of each class; other limits are over all classes.
        classes: The class of each column of `y_proba`, such as a model's `classes_`. By default
            they are the columns' names.
        per_class: Whether each answer has a threshold of its own.
        gate_on: The confidence: the best class's `"probability"`, its `"margin"` over the
            others, or the `"entropy"`.
        **options: The [shared options][abstain._fit.options.FitOptions].

    Raises:
        InputError: An argument or a row is wrong, or the goal has no meaning for many classes.
        InfeasibleError: No rule meets the goal.

    Examples:
        >>> from abstain import Costs
        >>> p = [[0.9, 0.1, 0.0], [0.1, 0.7, 0.2], [0.3, 0.2, 0.5]]
        >>> print(fit_multiclass(["a", "b", "a"], p, Costs(error=4, abstain=1), classes=[*"abc"]))
        Answer the most probable class if its probability >= 0.6, and otherwise abstain.
    """
    own = {"classes": classes, "per_class": per_class, "gate_on": gate_on}
    return cast(ClassGates, fit_rule(ClassesKind, y_true, y_proba, goal, {**own, **options}))


def _is_finite(matrix: Floats) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.isfinite(matrix.sum()))


def _class_prices(goal: Goal, classes: Sequence[Any], others: Sequence[Any]) -> Prices | None:
    """The table of costs, unless one price serves for every error."""
    if not beyond_one_price(costs_of(goal)):
        return None
    if others:
        raise costs_lack(others)
    return prices_for(goal, classes)


def _error_costs(prices: Prices) -> list[list[float]] | None:
    """What chooses the answer; `None` if that is simply the most probable class."""
    if any(cell.terms for row in prices.cells for cell in row[:-1]):
        raise InputError(
            "With many classes, only error and the cost of abstaining can vary by row: other "
            "costs that did would change which class is best."
        )
    matrix = prices.matrix[:, :-1]
    regret = matrix - matrix.diagonal()[:, None]
    uniform = regret[0, 1] > 0 and (regret == regret[0, 1] * (1 - np.eye(len(matrix)))).all()
    return None if uniform else cast("list[list[float]]", matrix.tolist())


def _checked_parts(rule: ClassGates, rows: MemoryRows) -> Iterator[tuple[slice, Any]]:
    """Some rows at a time and their scores, which are probabilities if the rule needs that."""
    start = 0
    for part in in_parts(rows.scores):
        if needs_probabilities(rule):
            check_probabilities(part, start, "A cost matrix" if rule.error_costs else "Entropy")
        stop = start + part.shape[1]
        yield slice(start, stop), part
        start = stop


def _as_gate(
    rule: ClassGates, rows: MemoryRows, goal: Goal, prices: Prices | None
) -> tuple[Ints, Sample]:
    """Each row's best class, and the rows as a gate on that answer sees them."""
    size = len(rule.labels)
    confidence, answer = np.empty(len(rows)), np.empty(len(rows), np.min_scalar_type(-size - 1))
    for at, part in _checked_parts(rule, rows):
        with np.errstate(all="ignore"):
            confidence[at], pick = confidence_in_best(rule, ArrayOps(), part)
        answer[at] = pick(range(size))
    if rule.gate_on == "entropy":
        _round_off(confidence)
    confidence.clip(-LARGEST, LARGEST, out=confidence)
    columns = rows.columns
    if prices is None:
        prices = prices_for_gate(goal)
    else:
        prices, columns = prices.of_answers(rows.truth, answer, columns)
    right = answer == rows.truth
    return answer, Sample(
        confidence, right, window_prices(prices, goal), rows.weight, columns=columns
    )


def _round_off(entropy: Floats) -> None:
    """Keep 36 bits, so that no threshold parts rows whose terms were only added in another order.

    Halves go up, which leaves each true value on its own side of any midpoint.
    """
    bits = entropy.view(np.int64)
    bits += 1 << 15
    bits &= -1 << 16
