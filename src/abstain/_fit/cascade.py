"""`fit_cascade`: a cheap model, a dear one and a person (Ferri's delegating classifiers)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from abstain._assess.outcomes import outcomes_of
from abstain._errors import InfeasibleError, InputError, Note, shown
from abstain._fit.gate import prices_for_gate
from abstain._fit.problem import Kind, Problem, with_flag
from abstain._fit.remarks import if_reversed
from abstain._goals import checks
from abstain._goals.limits import (
    SIDED,
    Budget,
    Goal,
    Target,
    costs_of,
    refuse_limits,
)
from abstain._goals.prices import prices_of
from abstain._guarantee.any_rule import certified
from abstain._rows.given import Given, binary
from abstain._rows.in_memory import MemoryRows
from abstain._rows.inputs import Keyed, several
from abstain._rules.cascade import Cascade, Line, Summary
from abstain._rules.gate import Gate
from abstain._rules.record import digits_for
from abstain._solve.families.linear import best_of
from abstain._solve.families.stages import Plan, Stages
from abstain._solve.tally import between


@dataclass(frozen=True, eq=False)
class Stage:
    """One model of a cascade, run on every fitting row.

    Args:
        correct: Whether each of its answers was right. With `data`, a column's name, or
            `"truth == prediction"` to compare two columns.
        y_score: Its confidence in each answer, or a column's name.
        cost: What it costs to run on one row, in the units of the goal's costs.
        lower_is_positive: Whether the score is an uncertainty, so that low is good.
    """

    correct: Any
    y_score: Any
    cost: float
    _: KW_ONLY
    lower_is_positive: bool = False


def fit_cascade(
    stages: Sequence[Stage],
    goal: Goal,
    *,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    random_state: int = 0,
) -> Cascade:
    """Tune the gates of models that are tried in turn, with a person after the last.

    A row pays for each stage that it visits, and a stage may be skipped. For one or two stages
    the result is the optimum on these rows. For more it is at least as good as the best cascade
    of any two, and its `method` is `"pairwise"`.

    Args:
        stages: The models, in the order in which they would be run.
        goal: `Costs(error=, abstain=)`, a `Budget` on the rows that reach the person, or a
            `Target` on `error`, `cost_per_answer` or `improvement`. A row's cost includes the
            stages that it visits, and `cost_per_answer` is the mean over the answered rows
            alone. Of the cascades that meet a target and abstain least, the one that spends
            least on models wins.
        data: A data frame, a path or a `File`.
        pos_label: The label that means right. Needed unless they are booleans, 0/1 or -1/+1.
        sample_weight: How much each row counts.
        random_state: The seed for certificates.

    Raises:
        InputError: An argument or a row is wrong, or the goal has no meaning for a cascade.
        InfeasibleError: No cascade meets the goal.

    Examples:
        >>> from abstain import Costs
        >>> cheap = Stage([1, 1, 0, 0], [0.9, 0.8, 0.6, 0.5], cost=0.01)
        >>> dear = Stage([1, 1, 1, 0], [0.9, 0.9, 0.8, 0.6], cost=0.2)
        >>> fit_cascade([cheap, dear], Costs(error=5, abstain=1)).shares
        {0: 0.5, 1: 0.25, None: 0.25}
    """
    if not isinstance(stages, Sequence) or not all(isinstance(each, Stage) for each in stages):
        raise InputError(f"stages must be a list of Stage, not {shown(stages)}.")
    kind = CascadeKind(
        stage_costs=[stage.cost for stage in stages],
        lower_is_positive=[stage.lower_is_positive for stage in stages],
        pos_label=pos_label,
    )
    correct = Keyed({f"stages[{at}].correct": stage.correct for at, stage in enumerate(stages)})
    scores = Keyed({f"stages[{at}].y_score": stage.y_score for at, stage in enumerate(stages)})
    common = {"data": data, "sample_weight": sample_weight, "random_state": random_state}
    return cast(Cascade, kind.fit(correct, scores, goal, **common))


@dataclass(frozen=True, kw_only=True)
class CascadeKind(Kind):
    """The options of `fit_cascade`, for labels and scores that are rows x stages."""

    name = "cascade"
    about = "a --label, --score and --stage-cost for each model"
    rules = (Cascade,)
    several_scores = several_labels = spends = True

    stage_costs: Sequence[float] = with_flag(
        (),
        "the cost of running a model on a row. Once for each --score.",
        "--stage-cost",
        type=float,
        multiple=True,
        metavar="COST",
    )
    lower_is_positive: bool | Sequence[bool] = False
    pos_label: Any = None

    @cached_property
    def blank(self) -> Cascade:
        """The stages' costs and directions, with every stage skipped."""
        costs, flags = np.atleast_1d(self.stage_costs).tolist(), self.lower_is_positive
        each = np.atleast_1d(flags).tolist() if np.ndim(flags) else [flags] * len(costs)
        return Cascade(
            [Gate._constant(False, checks.flag("lower_is_positive", f)) for f in each], costs
        )

    def given(self, y_true: Any, y_score: Any, goal: Goal) -> Given:
        refuse_limits(
            goal, SIDED, "A cascade", "It has no negative answer: limit error (--max-error)."
        )
        if isinstance(goal, Target) and goal._limits_cost:
            why = "Its costs include the stages', so the two cannot be solved together: keep one."
            refuse_limits(goal, ("error",), "Beside a limit on cost, a cascade", why)
        correct, scores = several(y_true, "y_true"), several(y_score, "y_score")
        sizes = len(correct), len(scores), np.size(self.stage_costs)
        if not scores or len(set(sizes)) > 1 or len(self.blank.gates) != len(scores):
            raise InputError(
                "A cascade needs one or more stages, each with a column of right and wrong "
                "(--label), a score (--score) and a cost (stage_costs, --stage-cost), but there "
                f"are {sizes[0]}, {sizes[1]} and {sizes[2]} of these."
            )
        return Given(correct, scores, binary(self.pos_label), two_classes=False)

    def method_name(self, method: str) -> str:
        return "pairwise" if len(self.blank.gates) > 2 else method

    def learn(self, problem: Problem, notes: list[Note]) -> Cascade:
        blank, rows, goal = self.blank, problem.loaded.with_weight(), problem.goal
        charged = not isinstance(goal, Target) or goal._limits_cost
        for stage, gate in enumerate(blank.gates):
            tally, what = (
                rows.only(stage).fine_tally(partial(prices_of, None)),
                f"The score of stage {stage}",
            )
            notes.extend(if_reversed(tally, rows.classes, gate.lower_is_positive, what))
        if isinstance(goal, Target) and goal.improvement is not None and not goal.confidence:
            goal = _on_common_baseline(_family(blank, rows, goal, charged), goal)
        problem = replace(problem, rows=rows, goal=goal)

        def best(only: int | None, rows: MemoryRows, goal: Goal) -> Cascade:
            family = _family(blank, rows, goal, charged)
            if only is None:
                return _cascade(blank, rows, family, best_of(family, goal).choice)
            alone = best_of(family.only(only), goal).choice[0]
            plan = tuple(alone if stage == only else None for stage in blank.labels)
            return _cascade(blank, rows, family, plan)

        def fitted(only: int | None) -> Cascade:
            if trial := problem.trial:
                return certified(trial, partial(best, only), can_spend_less=only is None)
            return best(only, rows, goal)

        try:
            rule = fitted(None)
        except InfeasibleError as error:
            if len(blank.gates) > 2:
                error.args = (f"{error} (With over two stages, the search is not exhaustive.)",)
            raise
        alone: list[Line | None] = []
        for stage in blank.labels:
            try:
                alone.append(_lines(fitted(stage), problem)[-1])
            except InfeasibleError:
                alone.append(None)
        *stages, whole = _lines(rule, problem)
        return rule._summarised(Summary(tuple(stages), whole, tuple(alone)))._judged_by(
            rows.classes
        )


def _on_common_baseline(family: Stages, goal: Target) -> Target:
    """An improvement as a cost per answer, so that each model alone is held to the same."""
    baseline = best_of(family, Budget(0)).ratio
    best_of(family, goal, baseline)  # if it is out of reach, say so in the user's terms
    return replace(goal, improvement=None, cost_per_answer=goal._ratio_limit(baseline))


def _family(blank: Cascade, rows: MemoryRows, goal: Goal, charged: bool) -> Stages:
    prices, weight = prices_for_gate(goal), rows.full_weight()
    costs = [prices.by_row(right, rows.columns) for right in rows.truth.reshape(len(rows), -1).T]
    ranks = [
        np.unique(-score if gate.lower_is_positive else score, return_inverse=True)[1]
        for gate, score in zip(blank.gates, rows.scores, strict=True)
    ]
    table = np.array([*(keep for keep, _ in costs), costs[0][1]]) * weight
    return Stages(np.array(ranks), table, weight, blank.stage_costs, charged)


def _cascade(blank: Cascade, rows: MemoryRows, family: Stages, plan: Plan) -> Cascade:
    """The rule for a plan. Each threshold lies between scores of rows that reach its stage."""
    actions = family.actions(plan)
    gates, gaps = [], []
    for stage, (shut, score) in enumerate(zip(blank.gates, rows.scores, strict=True)):
        kept, passed = score[actions == stage], score[(actions > stage) | (actions < 0)]
        if not len(kept) or not len(passed):
            gates.append(Gate._constant(bool(len(kept)), shut.lower_is_positive))
            continue
        low, high = (kept, passed) if shut.lower_is_positive else (passed, kept)
        a, b = float(low.max()), float(high.min())
        gates.append(replace(shut, threshold=between(a, b)))
        gaps.append((a, between(a, b), b))
    shares = rows.shares(actions, len(gates))
    return Cascade(gates, blank.stage_costs)._with(shares=shares, digits=digits_for(gaps))


def _lines(rule: Cascade, problem: Problem) -> list[Line]:
    """What each stage did, then the person, then the whole cascade."""
    rows, costs = problem.rows, costs_of(problem.goal)
    free = replace(rule, stage_costs=[0] * len(rule.gates))
    weight, _, cost, *_ = outcomes_of([free], rows, costs)[0].sums
    total = weight.sum()
    shares = (weight.sum(axis=0) / total).clip(max=1)
    sees = shares[::-1].cumsum()[::-1]
    prices = [0.0 if stage in rule.skipped else c for stage, c in enumerate(rule.stage_costs)]
    spent = cost.sum(axis=0) / total + sees * [*prices, 0]

    def line(actions: slice, cost: float) -> Line:
        wrong, right = weight[:, actions].sum(axis=1).tolist()
        error = wrong / (wrong + right) if wrong + right else None
        return Line(min((wrong + right) / float(total), 1.0), error, float(cost))

    stages = [line(slice(stage, stage + 1), spent[stage]) for stage in rule.labels]
    return [*stages, Line(float(shares[-1]), None, float(spent[-1])), line(slice(-1), spent.sum())]
