"""`fit_gate`: when to keep a model's answer.

A gate is a window on "the answer is right" that never answers negative. Pricing that answer out
of reach lets the window's solvers, smoothing and bagging find it. Under a target with several kinds
of limit, every gate is simply tried.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, Unpack, overload

import numpy as np

from abstain._errors import InputError, Note
from abstain._fit.entry import fit_rule
from abstain._fit.form import Form
from abstain._fit.options import FitOptions, shows_options
from abstain._fit.problem import Kind, Problem, with_flag
from abstain._fit.remarks import doubts_about, if_cheaper_to_abstain
from abstain._fit.window.from_cuts import window_at
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.expression import Linear
from abstain._goals.limits import (
    SIDED,
    Budget,
    Goal,
    Target,
    budget_of,
    confidence_of,
    costs_of,
    has_extras,
    ignores_costs,
    refuse_limits,
    seeks_total_cost,
)
from abstain._goals.prices import OUT_OF_REACH, Prices
from abstain._guarantee.trial import Trial
from abstain._guarantee.walk import can_walk, walked_gate
from abstain._guarantee.windows import certified_window
from abstain._io.arrays import Place
from abstain._io.columns import Coded
from abstain._rows.base import Cases
from abstain._rows.given import Classes, Given, binary
from abstain._rows.inputs import are_several
from abstain._rules.kinds.gate import ByVerdict, Gate, constant_gate, gate_prices
from abstain._rules.kinds.segments import Segments
from abstain._rules.kinds.window import Window
from abstain._rules.rule import Rule
from abstain._solve.curve.expected_tally import smoothed
from abstain._solve.families.linear import best_of, window_totals
from abstain._solve.families.listed import Listed
from abstain._solve.narrowing.in_memory import tally_for
from abstain._solve.sample import Sample
from abstain._solve.tally import TOLERANCE, Cuts, Tally, below
from abstain._solve.window.bagging import bagged
from abstain._solve.window.exact import solve
from abstain._solve.window.total_cost import window_cost
from abstain._text import percent


def graded_option() -> Any:
    """The field of a kind whose answers can be partly right."""
    return with_flag(False, "each --label is a quality from 0 to 1.", is_flag=True)


def verdicts(pos_label: Any, are_all_graded: bool) -> Classes:
    """How to tell wrong from right in the columns that are not graded."""
    if are_all_graded and pos_label is not None:
        raise InputError("Graded answers have no pos_label (--positive): a quality of 1 is right.")

    def classes(column: Coded, what: str, place: Place) -> Sequence[Any]:
        try:
            return binary(pos_label)(column, what, place)
        except InputError as error:
            if all(isinstance(v, Real) and 0 <= float(v) <= 1 for v in column.values):
                hint = "If these are qualities from 0 to 1, pass graded=True (--graded)."
                error.args = (f"{error} {hint}",)
            elif pos_label is None:
                error.args = (f"{error}{ByVerdict.label_advice}",)
            raise

    return classes


@dataclass(frozen=True, kw_only=True)
class GateKind(Kind):
    """The options of `fit_gate`."""

    name = "gate"
    about = (
        "a --score for a confidence or for each of several signals, and a --label that says "
        "which answers were right, such as 'truth == prediction'"
    )
    rules = (Gate,)
    methods = ("exact", "bagged", "smooth")
    also_takes = ("by", "abstain_unscored")

    pos_label: Any = None
    prevalence: float | None = None
    lower_is_positive: bool = False
    graded: bool = graded_option()

    def given(self, y_true: Any, y_score: Any, goal: Goal) -> Given:
        refuse_limits(
            goal, SIDED, "A gate", "It has no negative answer: limit error (--max-error)."
        )
        checks.flag("lower_is_positive", self.lower_is_positive)
        graded = checks.flag("graded", self.graded)
        return Given(
            {"correct": y_true},
            {"y_score": y_score},
            verdicts(self.pos_label, graded),
            graded=["correct"] if graded else (),
            prevalence=self.prevalence,
            two_classes=False,
        )

    def on_one_score(self, y_score: Any) -> Kind | None:
        return self if are_several(y_score) else None

    def in_place_from(self, goal: Goal, method: str) -> float:
        narrows = method == "exact" and not has_extras(goal)
        return 0 if narrows and confidence_of(goal) is None else math.inf

    def rarer_per_rule(self, problem: Problem) -> float:
        if problem.rows.in_place:
            return problem.rows.rarer_count()
        return super().rarer_per_rule(problem)

    def form(self, problem: Problem) -> Form:
        return GateForm(problem.goal, problem.rows.classes, bool(self.lower_is_positive))

    def learn(self, problem: Problem, notes: list[Note]) -> Gate:
        rows, goal, form = problem.rows, problem.goal, self.form(problem)
        lower = form.lower_is_positive
        if rows.in_place:
            tally = form.tally(rows)
            notes += doubts_about(tally, goal, form.prices, rows, lower)
            gate = _noted_gate(tally, form.solve(tally)[1], goal, lower)
        else:
            gate = best_gate(problem, problem.loaded.sample(form.prices), lower, notes)
        return gate._with(verdicts=rows.classes)

    def certified(self, problem: Problem, trial: Trial) -> Rule:
        rows = trial.rows
        if rows.quality is None or not can_walk(trial):
            return super().certified(problem, trial)
        lower, prices = bool(self.lower_is_positive), prices_for_gate(trial.goal)
        loss = 1 - rows.quality
        return walked_gate(trial, rows.cases, loss, lower, prices)._with(verdicts=rows.classes)


@overload
def fit_gate(
    correct: Any, y_score: Any, goal: Goal, *, by: None = None, **options: Any
) -> Gate: ...


@overload
def fit_gate(correct: Any, y_score: Any, goal: Goal, *, by: Any, **options: Any) -> Segments: ...


@shows_options(GateKind)  # type: ignore[misc]
def fit_gate(correct: Any, y_score: Any, goal: Goal, **options: Unpack[FitOptions]) -> Any:
    """Find the confidence at which a model's answer is worth keeping.

    It also takes `method="bagged"`, as `fit` does.

    Args:
        correct: Whether each answer was right. With `data`, a column's name, or
            `"truth == prediction"` to compare two columns.
        y_score: The model's confidence in each answer, in any units. Or several signals, as a
            list of names or as rows x signals, from which the fit learns one score. The gate
            remembers that as an expression, and abstains on a row that lacks a signal in it.
        goal: `Costs(error=, abstain=)`, a `Budget`, or a `Target` on `error`, `overall_error`,
            `cost_per_answer` or `improvement`, which is measured from keeping every answer.
        **options: The [shared options][abstain._fit.options.FitOptions].

    Raises:
        InputError: An argument or a row is wrong, or the goal has no meaning for a gate.
        InfeasibleError: No gate meets the goal.

    Examples:
        >>> from abstain import Costs
        >>> print(fit_gate([0, 0, 1, 1], [0.1, 0.4, 0.6, 0.9], Costs(error=5, abstain=1)))
        Keep the answer if score >= 0.5, and otherwise abstain.
    """
    return fit_rule(GateKind, correct, y_score, goal, options)


def prices_for_gate(goal: Goal) -> Prices:
    """(wrong, right) x (keep, abstain), as a solver needs them for `goal`."""
    prices = gate_prices(costs_of(goal))
    return gate_prices(None) if ignores_costs(goal) else prices


def window_prices(prices: Prices, goal: Goal) -> Prices:
    """A gate's prices as a window's. A cost per answered row takes no account of abstention."""
    if not seeks_total_cost(goal):
        prices = Prices(tuple((keep, Linear()) for keep, _ in prices.cells))
    # With extras every gate is tried, so the negative answer need not be priced out. If it is free,
    # a tally, which subtracts each row's cheapest cost, leaves the others as they are.
    return prices.with_negative(Linear() if has_extras(goal) else OUT_OF_REACH)


def solve_gate(tally: Tally, goal: Goal) -> Cuts:
    """The best window that never answers negative, on a tally with `window_prices`."""
    if not has_extras(goal):
        return solve(tally, goal)
    return 0, best_of(Listed(window_totals(tally, 0, np.arange(len(tally) + 1))), goal).choice


def best_gate(
    problem: Problem, sample: Sample, lower_is_positive: bool, doubts: list[Note] | None = None
) -> Gate:
    """The gate for a sample with `window_prices`, by the problem's method, with its record."""
    goal, method = problem.goal, problem.method
    narrows = method == "exact" and not has_extras(goal)
    tally = tally_for(sample, [goal], lower_is_positive) if narrows else sample.tally()
    if doubts is not None:
        doubts += doubts_about(tally, goal, sample.prices, problem.rows, lower_is_positive)
    trial = problem.trial
    if trial:
        return certified_gate(trial, sample, lower_is_positive)
    if method == "bagged":
        signed = replace(sample, score=-sample.score) if lower_is_positive else sample
        counted, (_, cut) = bagged(signed, partial(solve_gate, goal=goal), problem.random_state)
        edges = below(counted.weight)
        most = budget_of(goal) * edges[-1] * (1 + TOLERANCE)
        cut = min(cut, int(edges.searchsorted(most, side="right")) - 1)
    else:
        expected = smoothed(sample, tally) if method == "smooth" else tally
        _, cut = solve_gate(expected.positive_high(lower_is_positive), goal)
    return _noted_gate(tally, cut, goal, lower_is_positive)


def _noted_gate(tally: Tally, cut: int, goal: Goal, lower_is_positive: bool) -> Gate:
    notes = _notes(tally.positive_high(lower_is_positive), cut, goal)
    return gate_at(tally, cut, lower_is_positive)._with(notes=tuple(notes))


def certified_gate(trial: Trial, sample: Sample, lower_is_positive: bool) -> Gate:
    """The best gate that can be certified, for the trial's rows with `window_prices`."""
    if can_walk(trial):
        cases, loss = Cases((sample.score,), sample.columns), np.where(sample.positive, 0.0, 1.0)
        return walked_gate(trial, cases, loss, lower_is_positive, sample.prices)
    return gate_of(certified_window(trial, sample, lower_is_positive, [], negative_side=False))


def gate_at(tally: Tally, cut: int, lower_is_positive: bool) -> Gate:
    """The gate that abstains on the `cut` least confident groups. `tally` is not mirrored."""
    return gate_of(window_at(tally, (0, cut), (False, True), lower_is_positive))


def gate_of(window: Window) -> Gate:
    """The gate, and the record, of a window that never answers negative."""
    low = window.lower_is_positive
    gate = Gate(window.lower if low else window.upper, lower_is_positive=low)
    return gate._with((), record=replace(window._record, shares=window._record.shares[1:]))


def _notes(tally: Tally, cut: int, goal: Goal) -> Iterator[str]:
    weight = tally.weight
    if cut == len(tally):
        yield "The gate keeps nothing: no confidence makes an answer cheaper than abstaining."
    elif isinstance(goal, Target):
        if not cut and goal.max_abstention != 0:
            yield "The target is met without abstaining."
        cost = window_cost(tally.costs, (0, cut))
        yield from if_cheaper_to_abstain(goal, cost, tally.costs[2].sum())
    elif isinstance(goal, Costs) or goal.max_abstention:
        used, tie = weight[:cut].sum() / weight.sum(), weight[cut] / weight.sum()
        spare = goal.max_abstention - used if isinstance(goal, Budget) else 1.0
        if 0.05 * budget_of(goal) < spare < tie and tally.low[cut] == tally.high[cut]:
            yield (
                f"The gate abstains on {percent(used)} of a budget of {percent(budget_of(goal))}: "
                f"the next {percent(tie)} of the rows have one score, and do not fit in the rest."
            )
        elif not cut:
            yield "The gate keeps every answer: no range of confidence is worth reviewing."


class GateForm(Form):
    """A gate for each segment."""

    @property
    def prices(self) -> Prices:
        return window_prices(prices_for_gate(self.goal), self.goal)

    def solve(self, tally: Tally) -> Cuts:
        return solve_gate(self.rising(tally), self.goal)

    def rule_at(self, tally: Tally, cuts: Cuts) -> Rule:
        return gate_at(tally, cuts[1], self.lower_is_positive)._with(verdicts=self.classes)

    def abstaining(self, tally: Tally) -> Rule:
        gate = constant_gate(False, self.lower_is_positive)._with(verdicts=self.classes)
        return gate._with(shares=(0.0, 1.0))
