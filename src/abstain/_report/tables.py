"""The tables and the certificate, below the charts. Every figure is of the report's own rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from abstain._assess.by_class import length_lines
from abstain._assess.by_segment import segment_name, worst_first
from abstain._assess.evaluate import measure
from abstain._assess.figures import show
from abstain._assess.measures import Evaluation
from abstain._backends.ops import ABSTAIN
from abstain._goals.costs import Costs, tidy
from abstain._report.evidence import Evidence
from abstain._report.limits import checked_limits, limit_text, limits_of
from abstain._report.names import NAMES, capitalised, clipped, has_classes
from abstain._report.summary import is_weighted, rival, stated_limits
from abstain._rows.in_memory import MemoryRows
from abstain._rules.kinds.cascade import Cascade
from abstain._rules.kinds.segments import Segments
from abstain._rules.kinds.shortlist import Shortlist
from abstain._rules.policy import Queued
from abstain._rules.rule import Rule
from abstain._text import amount, percent
from abstain._types import Floats

_MOST_CLASSES = 10
_MOST_LINES = 40
_MOST_COLUMNS = 6
"""Columns of figures side by side. More might not fit on paper."""


class Table(NamedTuple):
    """Each of the `parts` has a line of heads first. With `totalled`, its last line adds up."""

    key: str
    title: str
    parts: Sequence[Sequence[Sequence[str]]]
    note: str = ""
    totalled: bool = False


def tables(evidence: Evidence) -> Iterator[Table]:
    """All that suit the rule and the rows."""
    rule = evidence.rule
    yield _measures(evidence)
    if evidence.evaluation.by:
        yield _segments(evidence)
    if isinstance(rule, Cascade) and not evidence.is_partial:
        yield _stages(evidence, rule)
        yield _stages_alone(evidence)
    if has_classes(rule) and not evidence.is_partial:
        yield _classes(evidence)
    if evidence.is_listing:
        yield _lengths(evidence)
    elif len(rule._judging.classes) <= _MOST_CLASSES:
        yield _counts(evidence)


def bounds(rule: Rule) -> list[list[str]]:
    """The table that the rule's sentence refers to, cut to the size of a page."""
    lines = rule._bounds_table()[:_MOST_LINES]
    return [[*map(clipped, line)] for line in lines if len(line) > 1]


def _measures(evidence: Evidence) -> Table:
    result, limits = evidence.evaluation, stated_limits(evidence)
    other, meaning = _baseline(evidence)
    lines = [["", "This rule", f"{percent(result.confidence)} interval", other, "Limit"]]
    wanted = {*result._measures(), *limits, evidence.measure}
    for name in (name for name in result.intervals if name in wanted):
        theirs = None if evidence.is_partial else getattr(evidence.baseline_evaluation, name)
        limit = limit_text(name, limits[name]) if name in limits else ""
        if name in result._measures() or getattr(result, name) is not None:
            lines.append([NAMES[name], *_with_interval(result, name), show(name, theirs), limit])
    if not any(line[-1] for line in lines[1:]):
        lines = [line[:-1] for line in lines]
    note = clipped(" ".join([f"“{other}” is {meaning}", *result._footnotes()]), 3000)
    return Table("measures", "The rule beside its baseline", [lines], note)


def _baseline(evidence: Evidence) -> tuple[str, str]:
    """The head of the baseline's column, and what it is."""
    baseline, what = evidence.baseline, rival(evidence)
    if isinstance(baseline, Shortlist):
        if baseline.abstain_cost is None:
            return "One answer", "the class with the highest score, for every case."
        least = amount(1 - baseline.abstain_cost, 6)
        return "One answer", f"the top class if its probability >= {least}, and otherwise a review."
    sentence = clipped(evidence.names.sentence(baseline), 1000)
    if evidence.is_staged:
        what = "the stage that does best alone, with its own gate for the same goal"
    elif isinstance(evidence.rule, Segments) and not evidence.is_gated:
        what += " that all segments share"
    return "Best single stage" if evidence.is_staged else "Without review", f"{what}. {sentence}"


def _with_interval(result: Evaluation, name: str) -> list[str]:
    ends = " to ".join(show(name, end) for end in result.intervals[name] or ())
    return [show(name, getattr(result, name)), ends]


def _segments(evidence: Evidence) -> Table:
    result = evidence.evaluation
    by, order = result._judged_by, worst_first(result.by, result._judged_by)
    level = f"{percent(result.confidence)} interval"
    lines = [["", "Cases", "Sent to review", NAMES[by], level]]

    def add(name: str, own: Evaluation) -> None:
        lines.append([name, f"{own.rows:,}", percent(own.abstention), *_with_interval(own, by)])

    for key in order[:_MOST_LINES]:
        add(clipped(segment_name(key)), result.by[key])
    if rest := result.rows - sum(result.by[key].rows for key in order[:_MOST_LINES]):
        lines.append(["Other segments", f"{rest:,}", "", "", ""])
    add("All cases", result)
    note = "The worst segment comes first. A small one can be worst by chance: read its interval."
    rule = evidence.rule
    if isinstance(rule, Segments) and not rule.certificate and evidence.queue.capacity is None:
        [pooled] = measure([rule.default], evidence.rows, evidence.costs)
        note += (
            " With the default rule for every segment, the last line would be "
            f"{percent(pooled.abstention)} and {show(by, getattr(pooled, by))}."
        )
    return Table("segments", "Each segment", [lines], note, totalled=True)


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
        return [name, price, *figures, *(_part(part, result.cost) for part in parts)]

    heads = ["Price", "Sees", "Answers", "Wrong", "Spend", "Cost of errors", "Cost per case"]
    lines = [["", *heads]]
    for stage, name in enumerate(evidence.names.answers(rule)):
        sees = shares[stage] if stage in rule.skipped else reached[stage]
        wrong = _ratio(weights[0, stage], weights[:, stage].sum())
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
    only = replace(rule, stage_costs=costs)._with(verdicts=rule._verdicts)
    policy = only if evidence.queue.capacity is None else Queued(only)
    return measure([policy], evidence.rows, Costs(error=0))[0].spend


def _stages_alone(evidence: Evidence) -> Table:
    limits, names = limits_of(evidence.goal), evidence.names.answers(evidence.rule)
    shown = ["abstention", "overall_error" if "overall_error" in limits else "error", "spend"]
    shown += ["cost"] if evidence.costs or evidence.measure == "cost" else []
    lines = [["", *(NAMES[name] for name in shown), *(["Limits"] if limits else [])]]
    alone = [
        (f"{names[other._run[0]]} alone" if other._run else "Review alone", result)
        for other, result in evidence.rivals
        if isinstance(other, Cascade)
    ]
    for name, result in {"The cascade": evidence.evaluation, **dict(alone)}.items():
        missed = any(limit.is_met is False for limit in checked_limits(limits, result))
        status = ["Missed" if missed else "Met"] if limits else []
        lines.append([name, *(show(each, getattr(result, each)) for each in shown), *status])
    note = (
        "Each stage has the gate that is best for the same goal on these cases, and sends the "
        "rest to review. A stage without a score, or that no gate makes good enough, answers all."
    )
    return Table("alone", "Each stage alone", [lines], note)


def _classes(evidence: Evidence) -> Table:
    """Error and cost by true class. Of many classes, the most expensive come first."""
    result, names = evidence.evaluation, evidence.names.truths(evidence.rule)
    counts, outcomes = result.counts, result._outcomes
    if evidence.is_listing:
        table = _lists_by_class(evidence) * outcomes.weight_unit
    else:
        wrong = (counts[:, :-1] * evidence.rule._judging.wrong).sum(axis=1)
        paid = outcomes.sums[2].sum(axis=1) * outcomes.weight_unit
        table = np.column_stack([counts.sum(axis=1), counts[:, -1], wrong, paid])
    cost = table[:, -1]
    if len(names) > _MOST_CLASSES:
        order = np.argsort(-(cost if evidence.costs else table[:, 2]), kind="stable")
        names, table = [names[at] for at in order], table[order]
    if len(names) > _MOST_LINES:
        names[_MOST_LINES:] = [f"{len(names) - _MOST_LINES:,} other classes"]
        table = np.vstack([table[:_MOST_LINES], table[_MOST_LINES:].sum(axis=0)])
    heads = ["", _unit(evidence), "Sent to review", "Wrong answers", "Error among answered"]
    lines = [[*heads, "Total cost", "Cost per case"]]
    for name, (cases, review, errors, paid) in _with_total(names, table):
        counted = map(_part, (cases, review, errors), table.sum(axis=0))
        costs = _part(paid, cost.sum()), amount(paid / cases if cases else None)
        lines.append([name, *counted, _ratio(errors, cases - review), *costs])
    if evidence.costs is None:
        lines = [line[:-2] for line in lines]
    is_free = evidence.costs is not None and not evidence.costs._prices_abstention
    note = "A class's cost per case is over its own cases." if evidence.costs else ""
    note += " Review has no price, so the costs leave it out." if is_free else ""
    return Table("classes", "Error and cost for each class", [lines], note, totalled=True)


def _lists_by_class(evidence: Evidence) -> Floats:
    """Each class's weight, reviews, misses and cost. The outcomes of lists go by length instead."""
    rows, result = evidence.rows, evidence.evaluation
    assert isinstance(rows, MemoryRows)
    judging, actions, weight = (
        evidence.rule._judging,
        result._rule._actions(rows.cases),
        rows.full_weight(),
    )
    missed, whole = judging.class_of(rows.truth, actions, rows.cases), result._outcomes.sums[0]
    cost = judging.prices(evidence.costs).of_actions(missed, actions, rows.columns)
    # In a log, each action's labels stand for all of its rows.
    labelled = np.bincount(actions % whole.shape[1], weight, whole.shape[1])
    weight = weight * (whole.sum(axis=0) / np.where(labelled, labelled, 1))[actions]
    columns = (weight * each for each in (1, actions == ABSTAIN, missed, cost))
    return np.array(
        [np.bincount(rows.truth, each, len(judging.classes)) for each in columns], float
    ).T


def _lengths(evidence: Evidence) -> Table:
    heads, *columns = length_lines(evidence.evaluation._figures)
    lines = [["", _unit(evidence), "Share of cases", "Lack the true class"]]
    for name, *cells in [*zip(heads, *columns, strict=True)][1:]:
        lines.append(["Review" if name == "abstain" else capitalised(name), *cells])
    counts = evidence.evaluation._outcomes.sums[0] * evidence.evaluation._outcomes.weight_unit
    lines.append(["Total", amount(counts.sum()), "100%", amount(counts[1].sum())])
    if evidence.is_partial:
        lines = [line[:-1] for line in lines]
    return Table("lengths", "How long the lists are", [lines], totalled=True)


def _counts(evidence: Evidence) -> Table:
    rule, counts = evidence.rule, evidence.evaluation.counts
    heads = [*evidence.names.answers(rule), "Review", "Total"]
    table, whole = np.column_stack([counts, counts.sum(axis=1)]), float(np.nansum(counts))
    body = [
        (name, [_part(value, whole) for value in line])
        for name, line in _with_total(evidence.names.truths(rule), table)
    ]
    step = math.ceil(len(heads) / math.ceil(len(heads) / _MOST_COLUMNS))
    parts = [
        [[name, *cells[at : at + step]] for name, cells in [("", heads), *body]]
        for at in range(0, len(heads), step)
    ]
    note = "A review counts by the last stage that was run." if evidence.is_staged else ""
    return Table("counts", f"{_unit(evidence)} by outcome", parts, note, totalled=True)


def _unit(evidence: Evidence) -> str:
    if is_weighted(evidence):
        return "Weighted cases"
    return "Estimated cases" if evidence.rows.log else "Cases"


def _with_total(names: Sequence[str], table: Floats) -> list[tuple[str, Floats]]:
    return [*zip(names, table, strict=True), ("Total", table.sum(axis=0))]


def _part(value: float, whole: float) -> str:
    """A part of a sum, to the same decimal place as the sum, so that a column adds up."""
    if not 1e-6 <= whole < 1e15 or math.isnan(value):
        return amount(value)
    return amount(round(value, max(3 - math.floor(math.log10(whole)), 0)) + 0.0)


def _ratio(part: float, whole: float) -> str:
    return percent(min(part / whole, 1.0) if whole > 0 else None)


def certificate(evidence: Evidence) -> dict[str, Any] | None:
    """The rule's certificate: its heading, its claims and its conditions."""
    issued = evidence.rule.certificate
    if issued is None:
        return None
    return dict(zip(("heading", "claims", "conditions"), issued._wording(), strict=True))
