"""The tables and the certificate, below the charts. Every figure is of the report's own rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from abstain._assess.by_segment import segment_name, worst_first
from abstain._assess.figures import show, span
from abstain._assess.measures import Evaluation
from abstain._report.cells import Table, part_of_sum, ratio
from abstain._report.evidence import Evidence
from abstain._report.limits import limit_text
from abstain._report.names import NAMES, clipped, has_classes
from abstain._rules.rule import Rule
from abstain._text import amount, percent
from abstain._types import Floats

_MOST_CLASSES = 10
_MOST_LINES = 40
_MOST_COLUMNS = 6
"""Columns of figures side by side. More might not fit on paper."""


def tables(evidence: Evidence) -> Iterator[Table]:
    """All that suit the rule and the rows."""
    rule = evidence.rule
    yield _measures(evidence)
    if evidence.evaluation.by:
        yield _segments(evidence)
    if has_classes(rule) and not evidence.is_partial:
        yield _classes(evidence)
    yield from evidence.own_tables()
    if evidence.counts_note is not None and len(rule._judging.classes) <= _MOST_CLASSES:
        yield _counts(evidence)


def bounds(rule: Rule) -> list[list[str]]:
    """The table that the rule's sentence refers to, cut to the size of a page."""
    lines = rule._bounds_table()[:_MOST_LINES]
    return [[*map(clipped, line)] for line in lines if len(line) > 1]


def _measures(evidence: Evidence) -> Table:
    result, limits = evidence.evaluation, evidence.stated_limits
    other, meaning = evidence.baseline_title, evidence.baseline_meaning()
    lines = [["", "This rule", f"{percent(result.confidence)} interval", other, "Limit"]]
    wanted = {*result._measures(), *limits, evidence.measure}
    for name in (name for name in result.intervals if name in wanted):
        theirs = None if evidence.is_partial else getattr(evidence.baseline_evaluation, name)
        limit = limit_text(name, limits[name]) if name in limits else ""
        if name in result._measures() or getattr(result, name) is not None:
            lines.append([NAMES[name], *_with_interval(result, name), show(name, theirs), limit])
    if not any(line[-1] for line in lines[1:]):
        lines = [line[:-1] for line in lines]
    note = clipped(
        " ".join([f"“{other}” is {meaning}", *evidence.names.footnotes(result, evidence.rule)]),
        3000,
    )
    return Table("measures", "The rule beside its baseline", [lines], note)


def _with_interval(result: Evaluation, name: str) -> list[str]:
    return [show(name, getattr(result, name)), span(name, result.intervals[name])]


def _segments(evidence: Evidence) -> Table:
    result = evidence.evaluation
    by, order = result._judged_by, worst_first(result.by, result._judged_by)
    level = f"{percent(result.confidence)} interval"
    lines = [["", "Cases", "Sent to review", NAMES[by], level]]

    def add(name: str, own: Evaluation) -> None:
        lines.append([name, f"{own.rows:,}", percent(own.abstention), *_with_interval(own, by)])

    for key in order[:_MOST_LINES]:
        add(clipped(segment_name(key)), result.by[key])
    rest = result.rows - sum(result.by[key].rows for key in order[:_MOST_LINES])
    if rest:
        lines.append(["Other segments", f"{rest:,}", "", "", ""])
    add("All cases", result)
    note = "The worst segment comes first. A small one can be worst by chance: read its interval."
    return Table("segments", "Each segment", [lines], note, totalled=True)


def _classes(evidence: Evidence) -> Table:
    """Error and cost by true class. Of many classes, the most expensive come first."""
    names, table = evidence.names.truths(evidence.rule), evidence.by_class()
    cost = table[:, -1]
    if len(names) > _MOST_CLASSES:
        order = np.argsort(-(cost if evidence.costs else table[:, 2]), kind="stable")
        names, table = [names[at] for at in order], table[order]
    if len(names) > _MOST_LINES:
        names[_MOST_LINES:] = [f"{len(names) - _MOST_LINES:,} other classes"]
        table = np.vstack([table[:_MOST_LINES], table[_MOST_LINES:].sum(axis=0)])
    heads = ["", unit(evidence), "Sent to review", "Wrong answers", "Error among answered"]
    lines = [[*heads, "Total cost", "Cost per case"]]
    for name, (cases, review, errors, paid) in _with_total(names, table):
        counted = map(part_of_sum, (cases, review, errors), table.sum(axis=0))
        costs = part_of_sum(paid, cost.sum()), amount(paid / cases if cases else None)
        lines.append([name, *counted, ratio(errors, cases - review), *costs])
    if evidence.costs is None or evidence.is_blurred:
        lines = [line[:-2] for line in lines]
        return Table("classes", "Error for each class", [lines], totalled=True)
    is_free = not evidence.costs._prices_abstention
    note = "A class's cost per case is over its own cases."
    note += " Review has no price, so the costs leave it out." if is_free else ""
    return Table("classes", "Error and cost for each class", [lines], note, totalled=True)


def _counts(evidence: Evidence) -> Table:
    rule, counts = evidence.rule, evidence.evaluation.counts
    heads = [*evidence.names.answers(rule), "Review", "Total"]
    table, whole = np.column_stack([counts, counts.sum(axis=1)]), float(np.nansum(counts))
    body = [
        (name, [part_of_sum(value, whole) for value in line])
        for name, line in _with_total(evidence.names.truths(rule), table)
    ]
    step = math.ceil(len(heads) / math.ceil(len(heads) / _MOST_COLUMNS))
    parts = [
        [[name, *cells[at : at + step]] for name, cells in [("", heads), *body]]
        for at in range(0, len(heads), step)
    ]
    note = evidence.counts_note or ""
    return Table("counts", f"{unit(evidence)} by outcome", parts, note, totalled=True)


def unit(evidence: Evidence) -> str:
    """The head of a column of counts."""
    if evidence.is_weighted:
        return "Weighted cases"
    return "Estimated cases" if evidence.rows.log else "Cases"


def _with_total(names: Sequence[str], table: Floats) -> list[tuple[str, Floats]]:
    return [*zip(names, table, strict=True), ("Total", table.sum(axis=0))]


def certificate(evidence: Evidence) -> dict[str, Any] | None:
    """The rule's certificate: its heading, its claims and its conditions."""
    issued = evidence.rule.certificate
    if issued is None:
        return None
    named = issued._with(_positive=evidence.names.given.get(issued._positive, issued._positive))
    return dict(zip(("heading", "claims", "conditions"), named._wording(), strict=True))
