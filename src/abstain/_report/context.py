"""What a reader must know to take the figures rightly: the cases, the costs and the cautions."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from abstain._assess.evaluate import measure
from abstain._backends.ops import ABSTAIN
from abstain._goals.costs import Costs, given, tidy
from abstain._goals.limits import costs_of
from abstain._report.evidence import Evidence
from abstain._report.names import clipped
from abstain._rows.in_memory import MemoryRows
from abstain._rules.policy import Constant
from abstain._text import amount, counted, percent

_FEW = 100
PRICES = {
    "false_negative": "a false negative",
    "false_positive": "a false positive",
    "error": "a wrong answer",
    "abstain": "a review",
    "true_positive": "a true positive",
    "true_negative": "a true negative",
    "abstain_on_positive": "reviewing a positive",
    "abstain_on_negative": "reviewing a negative",
}


def cases(evidence: Evidence) -> Iterator[str]:
    """What was measured, and whatever was done to the rows that changes every figure."""
    result, rows = evidence.evaluation, evidence.rows
    if rows.log:
        labelled = np.count_nonzero(rows.log.labelled_weight)
        yield (
            f"Measured on a log of {counted(result.rows, 'case')}. Only {labelled:,} have a label, "
            "and figures about errors are estimated from those."
        )
    else:
        yield f"Measured on {counted(result.rows, 'case')} with known outcomes."
    if rows.groups is not None:
        groups = counted(rows.groups.max() + 1, "group")
        yield f"They come in {groups}, which the intervals allow for."
    if rows.prevalence is not None:
        negatives, positives = result._outcomes.sums[0].sum(axis=1) / rows.class_weight
        what = "of the answers are right" if evidence.is_gated else "are positive"
        yield (
            f"Every figure is reweighted to a prevalence of {percent(rows.prevalence)}. As the "
            f"cases stand, {percent(positives / (negatives + positives))} {what}."
        )
    if rows.graded:
        yield "Answers are graded, so one of quality 0.8 counts as 0.2 of an error."
    capacity = evidence.queue.capacity
    if capacity is not None:
        assert isinstance(rows, MemoryRows)
        per = clipped(rows.category_columns.get("per", "period"))
        each = f"for each {per}" if "per" in rows.cases.categories else "in all"
        yield f"They were replayed with room for {counted(capacity, 'review')} {each}."


def warnings(evidence: Evidence) -> Iterator[str]:
    """What makes the figures untrustworthy, or the rule a bad choice."""
    result = evidence.evaluation
    if evidence.fitted_here:
        yield (
            "These look like the cases that the rule was fitted on. If so, the figures flatter "
            "it: report on new cases before relying on them."
        )
    if result._outcomes.biased:
        yield (
            "The figures are biased: cases without a label were left out, and they differ from "
            "the others."
        )
    if evidence.is_partial:
        yield (
            "The labels do not stand for all of the cases, so some figures are unknown. Audit a "
            "share of every answer."
        )
    elif isinstance(evidence.goal, Costs) and evidence.queue.capacity is None:
        everything = Constant(evidence.rule, ABSTAIN)
        cost = measure([everything], evidence.rows, evidence.costs)[0].cost
        if cost < result.cost * (1 - 1e-9):
            yield f"Sending every case to review would cost less: {amount(cost)} per case."


def cautions(evidence: Evidence) -> Iterator[str]:
    """What could make the figures mislead."""
    result, rule = evidence.evaluation, evidence.rule
    if evidence.fitted_here is None:
        yield "The rule was fitted on the same number of cases, so check that these are new."
    elif not evidence.fitted_here:
        yield "The figures are fair only if none of these cases was used to choose the rule."
    if evidence.baseline_had_hindsight():
        yield f"The comparison favours {evidence.rival()}, which is chosen on these very cases."
    sizes = result.counts.sum(axis=1)
    if rule._judging.sides and not result._outcomes.weighted and sizes.min() < _FEW:
        name = evidence.names.classes(rule)[int(sizes.argmin())]
        yield f"Few cases ({sizes.min():,.0f}) are truly {name}, so each can swing the figures."
    if result.unseen:
        yield f"{counted(result.unseen, 'case')} of a new or missing segment got the default rule."
    if evidence.scored.binned:
        yield (
            "The rows were not loaded into memory, so the baseline and the charts come from fine "
            "bins of the score. The rule's own figures are from every case."
        )
    if evidence.is_blurred:
        yield "Costs are rounded to two digits, because they rest on the amounts of a few cases."
    if rule.certificate and rule.certificate.groups:
        yield "The certificate is for each group's own rate, whereas the figures pool the cases."


def prices(evidence: Evidence) -> Iterator[str]:
    """The costs in words, and which class is positive."""
    rule, costs = evidence.rule, evidence.costs
    if costs and costs._matrix:
        yield "Costs come from a table of every outcome."
    elif costs:
        values = given(costs)
        each = (f"{price_text(values[n])} for {text}" for n, text in PRICES.items() if n in values)
        yield f"Costs are {', '.join(each)}."
        if costs.reviewer_error:
            yield f"Reviewers are taken to be wrong {percent(costs.reviewer_error)} of the time."
    yield from evidence.own_prices()
    if rule.goal is not None and costs != costs_of(rule.goal):
        yield "The rule was not fitted for these costs."
    if rule._judging.sides:
        label, name = rule.labels[1], evidence.names.given.get(rule.labels[1])
        column = evidence.rows.label_columns
        means = (
            f"{clipped(column[0])} is {clipped(repr(label))}" if column else clipped(repr(label))
        )
        yield f"Positive means {f'{clipped(name)}: ' if name else ''}{means}."


def price_text(cost: object) -> str:
    """A number or an expression, cut short if it is very long."""
    return clipped(tidy(cost), 200)
