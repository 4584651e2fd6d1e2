"""`fit_cascade`: a cheap model, a dear one and a person (Ferri's delegating classifiers)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from abstain._assess.outcomes import outcomes_of
from abstain._errors import InfeasibleError, InputError, shown
from abstain._fit.gate import prices_for_gate
from abstain._fit.problem import Problem
from abstain._fit.remarks import warn_if_reversed
from abstain._fit.shared import certified, refuse_limits, rows_of, seed, shares_of
from abstain._goals import checks
from abstain._goals.limits import SIDED, Budget, Goal, Target, confidence_of, costs_of
from abstain._goals.prices import prices_of
from abstain._rows.inputs import several
from abstain._rows.loaded import Rows, binary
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
    problem = pose_columns(
        {f"stages[{index}].correct": stage.correct for index, stage in enumerate(stages)},
        {f"stages[{index}].y_score": stage.y_score for index, stage in enumerate(stages)},
        goal,
        stage_costs=[stage.cost for stage in stages],
        lower_is_positive=[stage.lower_is_positive for stage in stages],
        data=data,
        pos_label=pos_label,
        sample_weight=sample_weight,
        random_state=random_state,
    )
    return cast(Cascade, problem.solve())


def pose(y_true: Any, y_score: Any, goal: Goal, **options: Any) -> Problem:
    """The problem that `fit_cascade` solves, from rows x stages. See `pose_columns`."""
    return pose_columns(several(y_true, "y_true"), several(y_score, "y_score"), goal, **options)


def pose_columns(
    correct: Mapping[str, Any],
    scores: Mapping[str, Any],
    goal: Goal,
    *,
    stage_costs: Sequence[float] = (),
    lower_is_positive: bool | Sequence[bool] = False,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    method: str = "exact",
    random_state: int = 0,
) -> Problem:
    """The same from each stage's columns, keyed by what messages call them."""
    refuse_limits(goal, SIDED, "A cascade", "It has no negative answer: limit error (--max-error).")
    if isinstance(goal, Target) and goal._limits_cost:
        why = "Its costs include the stages', so the two cannot be solved together: keep one."
        refuse_limits(goal, ("error",), "Beside a limit on cost, a cascade", why)
    size = len(scores)
    costs = [checks.price("A stage's cost", cost) for cost in np.atleast_1d(stage_costs).tolist()]
    flags = np.atleast_1d(lower_is_positive).tolist() * (1 if np.ndim(lower_is_positive) else size)
    if not size or {len(correct), len(costs), len(flags)} != {size}:
        raise InputError(
            "A cascade needs one or more stages, each with a column of right and wrong (--label), "
            f"a score (--score) and a cost (stage_costs, --stage-cost), but there are "
            f"{len(correct)}, {size} and {len(costs)} of these."
        )
    gates = [Gate._constant(False, checks.flag("lower_is_positive", flag)) for flag in flags]
    rows = rows_of(correct, scores, binary(pos_label), goal, data, sample_weight=sample_weight)
    by_name = all(isinstance(column, str) for column in (*correct.values(), *scores.values()))
    if not by_name and len(set(rows.score_columns)) < size:  # different frames may share a name
        rows = replace(rows, score_columns=(), label_columns=())
    learn = partial(_learn, Cascade(gates, costs))
    heuristic = "pairwise" if size > 2 else None
    return Problem(rows, goal, learn, method, ("exact",), seed(random_state), heuristic)


def _learn(blank: Cascade, problem: Problem) -> Cascade:
    """`blank` has the stages' costs and directions, and skips them all."""
    rows, goal = problem.rows, problem.goal
    charged = not isinstance(goal, Target) or goal._limits_cost
    if rows.weight is not None:
        rows = rows.take(rows.weight.nonzero()[0])
    for stage, right in enumerate(rows.truth.reshape(len(rows), -1).T):
        tally = replace(rows, truth=right).sample(prices_of(None, (0, 1)), stage).tally()
        lower = blank.gates[stage].lower_is_positive
        warn_if_reversed(tally, rows.classes, lower, f"The score of stage {stage}")
    if isinstance(goal, Target) and goal.improvement is not None and not goal.confidence:
        goal = _on_common_baseline(_family(blank, rows, goal, charged), goal)

    def fitted(only: int | None, problem: Problem) -> Cascade:
        if confidence_of(problem.goal) is not None:
            return certified(problem, partial(fitted, only), thrifty=only is None)
        family = _family(blank, problem.rows, problem.goal, charged)
        if only is None:
            plan = best_of(family, problem.goal).choice
        else:
            alone = best_of(family.only(only), problem.goal).choice[0]
            plan = tuple(alone if stage == only else None for stage in blank.labels)
        return _cascade(blank, problem.rows, family, plan)

    problem = replace(problem, rows=rows, goal=goal)
    try:
        rule = fitted(None, problem)
    except InfeasibleError as error:
        if len(blank.gates) > 2:
            error.args = (f"{error} (With over two stages, the search is not exhaustive.)",)
        raise
    alone: list[Line | None] = []
    for stage in blank.labels:
        try:
            alone.append(_lines(fitted(stage, problem), problem)[-1])
        except InfeasibleError:
            alone.append(None)
    *stages, whole = _lines(rule, problem)
    return rule._summarised(Summary(tuple(stages), whole, tuple(alone)))._judged_by(rows.classes)


def _on_common_baseline(family: Stages, goal: Target) -> Target:
    """An improvement as a cost per answer, so that each model alone is held to the same."""
    baseline = best_of(family, Budget(0)).ratio
    best_of(family, goal, baseline)  # if it is out of reach, say so in the user's terms
    return replace(goal, improvement=None, cost_per_answer=goal._ratio_limit(baseline))


def _family(blank: Cascade, rows: Rows, goal: Goal, charged: bool) -> Stages:
    prices, weight = prices_for_gate(goal), rows.full_weight()
    costs = [prices.by_row(right, rows.columns) for right in rows.truth.reshape(len(rows), -1).T]
    ranks = [
        np.unique(-score if gate.lower_is_positive else score, return_inverse=True)[1]
        for gate, score in zip(blank.gates, rows.scores, strict=True)
    ]
    table = np.array([*(keep for keep, _ in costs), costs[0][1]]) * weight
    return Stages(np.array(ranks), table, weight, blank.stage_costs, charged)


def _cascade(blank: Cascade, rows: Rows, family: Stages, plan: Plan) -> Cascade:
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
    shares = shares_of(actions, rows, len(gates))
    return Cascade(gates, blank.stage_costs)._with(shares=shares, digits=digits_for(gaps))


def _lines(rule: Cascade, problem: Problem) -> list[Line]:
    """What each stage did, then the person, then the whole cascade."""
    rows, costs = problem.rows, costs_of(problem.goal)
    free = replace(rule, stage_costs=[0] * len(rule.gates))
    weight, _, cost, *_ = outcomes_of(free, rows, free._prices(costs)).sums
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
