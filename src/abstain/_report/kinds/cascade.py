"""A cascade's page: it is compared with each stage alone, and has a table of its stages."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np

from abstain._assess.evaluate import measure
from abstain._assess.figures import show
from abstain._assess.measures import Evaluation
from abstain._errors import InfeasibleError
from abstain._goals.costs import Costs, tidy
from abstain._goals.expression import Linear
from abstain._goals.limits import (
    Goal,
    costs_of,
    ignores_costs,
)
from abstain._goals.prices import Prices
from abstain._report.cells import Table, part_of_sum, ratio
from abstain._report.context import price_text
from abstain._report.evidence import Evidence, objective
from abstain._report.limits import limits_of
from abstain._report.names import NAMES, clipped
from abstain._rows.base import Rows
from abstain._rules.kinds.cascade import Cascade, only_stage
from abstain._rules.kinds.gate import Gate, gate_prices
from abstain._rules.policy import Constant, Queued
from abstain._rules.rule import Rule
from abstain._solve.families import linear
from abstain._solve.families.listed import Listed
from abstain._solve.tally import below
from abstain._text import amount, percent


class CascadeEvidence(Evidence):
    """The baseline is the best single stage, with its own gate for the same goal."""

    rule: Cascade
    baseline_title = "Best single stage"
    rivals_abstain = True
    counts_note = "A review counts by the last stage that was run."
    no_controls = "a cascade's gates must be chosen together, from every case"

    def compared_by(self) -> str:
        return objective(self.goal)

    def candidates(self) -> list[Rule]:
        scored = [view.model for view, _ in self.models]
        unscored = range(self.rule._reads.width, len(self.rule.gates))
        return [_stage_alone(self.rule, at, self.rows, self.goal) for at in (*scored, *unscored)]

    def disqualifies(self, result: Evaluation) -> bool:
        return self.misses_goal(result)

    def unreviewed(self) -> None:
        return None

    def baseline_had_hindsight(self) -> bool:
        return True

    def rival(self) -> str:
        return "the best single stage"

    def baseline_meaning(self) -> str:
        what = "the stage that does best alone, with its own gate for the same goal"
        return f"{what}. {self.baseline_sentence()}"

    def saving_remark(self) -> str:
        result, other = self.evaluation, self.baseline_evaluation
        remark = ""
        if self.measure != "cost":
            remark += f" Spend: {amount(result.spend)}, against {amount(other.spend)}."
        if other.abstention and not self.misses_goal(other):
            remark += " That stage can send cases to review too."
        return remark

    def band_name(self) -> str:
        return "This model abstains"

    def own_prices(self) -> Iterator[str]:
        costs = enumerate(self.rule.stage_costs[:10])
        each = ", ".join(f"{price_text(cost)} for stage {stage}" for stage, cost in costs)
        yield f"A run costs {each}. Spend is what the runs and the reviews cost."

    def own_tables(self) -> Iterator[Table]:
        if not self.is_partial:
            yield _stages(self, self.rule)
            yield _stages_alone(self)


def _stages(evidence: Evidence, rule: Cascade) -> Table:
    result = evidence.evaluation
    weights, outcomes = result._outcomes.sums[0], result._outcomes
    shares, total = weights.sum(axis=0) / weights.sum(), weights.sum()
    runs = [_spend_on(evidence, rule, stage) for stage in rule.labels]
    spend = np.array([*runs, result.spend - sum(runs)])
    errors = (outcomes.sums[2] - outcomes.spend.totals[2]).sum(axis=0) / total
    reached = np.cumsum(shares[::-1])[::-1]
    review = evidence.costs and evidence.costs.abstain

    def line(name: str, price: Any, *figures: str, at: Any) -> list[str]:
        parts = spend[at].sum(), errors[at].sum(), spend[at].sum() + errors[at].sum()
        price = "" if price is None else clipped(tidy(price))
        return [name, price, *figures, *(part_of_sum(part, result.cost) for part in parts)]

    heads = ["Price", "Sees", "Answers", "Wrong", "Spend", "Cost of errors", "Cost per case"]
    lines = [["", *heads]]
    for stage, name in enumerate(evidence.names.answers(rule)):
        sees = shares[stage] if stage in rule.skipped else reached[stage]
        wrong = ratio(weights[0, stage], weights[:, stage].sum())
        figures = percent(min(sees, 1.0)), percent(shares[stage]), wrong
        lines.append(line(name, rule.stage_costs[stage], *figures, at=stage))
    lines.append(line("Review", review, percent(shares[-1]), percent(shares[-1]), "", at=-1))
    lines.append(line("Total", None, "", "100%", percent(result.error), at=slice(None)))
    note = (
        "“Sees” and “Answers” are shares of all cases, and “Wrong” is a share of the stage's own "
        "answers. The last three columns are per case."
    )
    if evidence.costs is None:
        note += " No costs were given, so a wrong answer costs 1 and a review nothing."
    return Table("stages", "Each stage", [lines], note, totalled=True)


def _spend_on(evidence: Evidence, rule: Cascade, stage: int) -> float:
    """What running one stage costs, as a mean over all rows."""
    costs = [cost if at == stage else 0 for at, cost in enumerate(rule.stage_costs)]
    only = replace(rule, stage_costs=costs)._with(verdicts=rule._judging.classes)
    policy = only if evidence.queue.capacity is None else Queued(only)
    return measure([policy], evidence.rows, Costs(error=0))[0].spend


def _stages_alone(evidence: Evidence) -> Table:
    limits, names = limits_of(evidence.goal), evidence.names.answers(evidence.rule)
    shown = ["abstention", "overall_error" if "overall_error" in limits else "error", "spend"]
    shown += ["cost"] if evidence.costs or evidence.measure == "cost" else []
    lines = [["", *(NAMES[name] for name in shown), *(["Limits"] if limits else [])]]
    results = {"The cascade": evidence.evaluation}
    for other, result in evidence.rivals:
        run = sorted(set(other.labels) - set(cast(Cascade, other).skipped))
        results[f"{names[run[0]]} alone" if run else "Review alone"] = result
    for name, result in results.items():
        status = ["Missed" if evidence.misses_goal(result) else "Met"] if limits else []
        lines.append([name, *(show(each, getattr(result, each)) for each in shown), *status])
    note = (
        "Each stage has the gate that is best for the same goal on these cases, and sends the "
        "rest to review. A stage without a score, or that no gate makes good enough, answers all."
    )
    return Table("alone", "Each stage alone", [lines], note)


def _stage_alone(rule: Cascade, stage: int, rows: Rows, goal: Goal) -> Cascade:
    """One stage with the gate that is best for the goal, or with none if no gate meets it."""
    alone = only_stage(rule, stage)._with(rule.score_columns)
    if stage == rule._reads.width:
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
    passing = 0.0 if stage in rule.routed else price
    answered, abstained = linear.ANSWERED @ totals, linear.ABSTAINED @ totals
    totals[linear.SPENT.argmax()] = reviews + price * answered + passing * abstained
    if not ignores_costs(goal):
        totals += price * np.outer(linear.ANSWER_COST, answered)
        totals += passing * np.outer(linear.REVIEW_COST, abstained)
    try:
        cut = linear.best_of(Listed(totals), goal).choice
    except InfeasibleError:
        return alone
    gates = [*alone.gates]
    threshold = tally.threshold(len(tally) - cut if lower else cut)
    gates[stage] = Gate(threshold, lower_is_positive=lower)
    gated = replace(alone, gates=gates)
    return gated._with(rule.score_columns, verdicts=rule._judging.classes, digits=6)


def _as_window(costs: Costs | None) -> Prices:
    """A gate's prices beside a free action, so that a tally subtracts nothing from them."""
    return Prices(tuple((Linear(), *cells) for cells in gate_prices(costs).cells))
