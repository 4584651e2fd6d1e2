"""What a rule is compared with. Each baseline is chosen on the rows of the report."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from abstain._assess.evaluate import measure
from abstain._errors import InfeasibleError
from abstain._goals.costs import Costs
from abstain._goals.expression import Linear
from abstain._goals.limits import Budget, Goal, costs_of, ignores_costs
from abstain._goals.prices import Prices
from abstain._rows.base import Rows
from abstain._rules.interface import ModelScore
from abstain._rules.kinds.cascade import Cascade, only_stage
from abstain._rules.kinds.class_gates import ClassGates
from abstain._rules.kinds.gate import Gate, gate_prices
from abstain._rules.kinds.mixture import Mixture
from abstain._rules.kinds.shortlist import Shortlist
from abstain._rules.kinds.window import Window
from abstain._rules.policy import Constant
from abstain._rules.rule import Rule
from abstain._solve.families import linear
from abstain._solve.families.listed import Listed
from abstain._solve.tally import above, below
from abstain._solve.window.exact import solve
from abstain.curves._scored import Scored


def never_abstaining(view: ModelScore, scored: Scored, rule: Rule) -> Rule:
    """The best single threshold on one of the rule's scores, or the gate that keeps everything."""
    if view.ungated is not None:
        ungated: Rule = view.ungated
        return ungated._with(rule.score_columns)
    window: Window = scored.rule(solve(scored.tally, Budget(0)))
    if rule._reads.width == 1:
        return window._with(rule.score_columns)
    names = [rule._score_name(model) for model in range(rule._reads.width)]
    return Mixture((window,), (1.0,), (view.model,))._with(names, record=window._record)


def top_class(rule: Shortlist) -> ClassGates:
    """A gate on the class that heads each list. Its confidence stands for the lists' scores."""
    return ClassGates([0] * len(rule.labels), labels=rule.labels)._with(others=rule._others)


def single_answers(rule: Shortlist, scored: Scored, costs: Costs | None) -> Shortlist:
    """Lists of one class, given the tally of `top_class`. If review has a price, the best gate."""
    single = Shortlist([math.inf] * len(rule.labels), labels=rule.labels)
    if rule.error_cost is not None and costs and costs._prices_abstention:
        tally = scored.tally
        by_cut = below(tally.costs[2]) + above(tally.costs[1])
        least = min(tally.threshold(int(by_cut.argmin())), 1.0)
        if least > 0:  # at these prices it abstains if the top probability is under `least`
            single = Shortlist(
                labels=rule.labels, error_cost=1, extra_cost=2, abstain_cost=1 - least
            )
    return single._with(others=rule._others)


def stage_alone(rule: Cascade, stage: int, rows: Rows, goal: Goal) -> Cascade:
    """One stage with the gate that is best for the goal, or with none if no gate meets it."""
    alone = only_stage(rule, stage)._with(rule.score_columns)
    if stage == rule._scored:
        return alone
    costs, lower = costs_of(goal), rule.gates[stage].lower_is_positive
    own = rule._model_rows(rows, stage)
    tally = own.fine_tally(lambda _: _as_window(None if ignores_costs(goal) else costs))
    rising = tally.positive_high(lower)
    totals = linear.window_totals(rising, 0, np.arange(len(rising) + 1))

    price = measure([Constant(rule, stage)], rows, costs)[0].spend or 0.0
    reviews = totals.T @ linear.REVIEW_COST
    if costs and costs.reviewer_error:
        paid = own.fine_tally(lambda _: _as_window(replace(costs, reviewer_error=0)))
        reviews = below(paid.positive_high(lower).costs[2])
    totals[linear.SPENT.argmax()] = reviews + price * rising.weight.sum()
    if not ignores_costs(goal):
        totals += price * np.outer(linear.ANSWER_COST, linear.ANSWERED @ totals)
        totals += price * np.outer(linear.REVIEW_COST, linear.ABSTAINED @ totals)
    try:
        cut = linear.best_of(Listed(totals), goal).choice
    except InfeasibleError:
        return alone
    gates = [*alone.gates]
    gates[stage] = Gate(
        tally.threshold(len(tally) - cut if lower else cut), lower_is_positive=lower
    )
    return (
        replace(alone, gates=gates)
        ._with(verdicts=rule._verdicts)
        ._with(rule.score_columns, digits=6)
    )


def _as_window(costs: Costs | None) -> Prices:
    """A gate's prices beside a free action, so that a tally subtracts nothing from them."""
    return Prices(tuple((Linear(), *cells) for cells in gate_prices(costs).cells))
