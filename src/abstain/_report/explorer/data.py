"""What the page's script reads."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from abstain._errors import InfeasibleError, InputError
from abstain._fit.gate import prices_for_gate, solve_gate, window_prices
from abstain._goals.limits import Goal, Target, confidence_of
from abstain._goals.prices import prices_for
from abstain._report.charts import bars_of
from abstain._report.evidence import Evidence, costs_on
from abstain._report.explorer import takeaway
from abstain._report.explorer.form import boxes, starting_goal
from abstain._report.explorer.groups import MOST_CUTS, Part, in_order, part_of, saved_groups, short
from abstain._report.names import NAMES, clipped
from abstain._report.summary import is_weighted
from abstain._rows.in_memory import MemoryRows
from abstain._rules.kinds.class_gates import ClassGates
from abstain._rules.kinds.gate import Gate
from abstain._rules.kinds.segments import Segments, categories_of
from abstain._rules.kinds.window import Window
from abstain._solve.window.exact import solve
from abstain._text import percent

MOST_PARTS = 100


def why_absent(evidence: Evidence) -> str | None:
    """Why the page has no controls, if it has none."""
    rule, goal = evidence.rule, evidence.goal
    if evidence.is_partial:
        return "the labels do not stand for all of the cases"
    if evidence.is_staged:
        return "a cascade's gates must be chosen together, from every case"
    if evidence.is_listing:
        return "short lists are chosen from every class's score"
    if isinstance(rule, Segments):
        assert isinstance(evidence.rows, MemoryRows)
        if max(len(rule.rules), len(categories_of(evidence.rows.cases).values)) > MOST_PARTS:
            return f"there are more than {MOST_PARTS} segments"
    if costs_on(evidence.view, evidence.costs) != evidence.costs:
        return "costs for each class would change which class is answered"
    if isinstance(rule, ClassGates):
        if rule.error_costs is not None:
            return "costs for each class decide which class is answered"
        if isinstance(goal, Target) and goal.ppv is not None:
            return "a limit on each class's precision needs a full fit"
        if not rule._is_shared and len(rule.labels) > MOST_PARTS:
            return f"the rule has more than {MOST_PARTS} thresholds"
    return None


def explorer(evidence: Evidence, data: Any, weights: dict[str, Any]) -> dict[str, Any]:
    """The boxes, the groups, and the words and files that the script completes."""
    rule, view, goal = evidence.rule, evidence.view, starting_goal(evidence)
    form = boxes(evidence, goal)
    expressions = [*{box["expression"]: 0 for box in form if "expression" in box}]
    for box in form:
        box["flag"] = takeaway.flag_of(box)
        box["column"] = 2 + 2 * expressions.index(box["expression"]) if "expression" in box else 0

    parts = _parts(evidence, goal, expressions)
    groups, owners = in_order(parts)
    saved = saved_groups(evidence, expressions)
    member = rule.default if isinstance(rule, Segments) else rule
    axis = bars_of(view, evidence.scored).axis
    level = rule.certificate.confidence if rule.certificate else confidence_of(rule.goal)
    return {
        "boxes": form,
        "cheapest": isinstance(goal, Target) and 'minimize="cost"' in goal._extras,
        "groups": groups,
        "owners": owners,
        "parts": [{"name": _name(evidence, part), "thresholds": part.thresholds} for part in parts],
        "saved": short(saved),
        "unscored": _unscored(evidence, saved, parts),
        "gated": evidence.is_gated,
        "flipped": view.lower_is_positive,
        "complete": all(part.is_complete for part in parts),
        "segmented": isinstance(rule, Segments),
        "hull": not expressions and all(part.has_hull for part in parts),
        "counted": not is_weighted(evidence) and not evidence.rows.log,
        "score": clipped(view.name),
        "labels": [_label(evidence, label) for label in rule.labels[:2]],
        "family": _family(evidence, parts),
        "richer": not isinstance(member, Window | Gate | ClassGates),
        "names": NAMES,
        "certified": rule.certificate and dict(rule.certificate.bounds),
        "level": level and percent(level),
        "places": (100 * axis.position(parts[0].scored.thresholds)).round(2).tolist()
        if _name(evidence, parts[0]) is None
        else None,
        "file": takeaway.rule_file(evidence, parts),
        "command": takeaway.command(evidence, parts, data, weights),
    }


def _parts(evidence: Evidence, goal: Goal, expressions: Sequence[str]) -> list[Part]:
    rule, view = evidence.rule, evidence.view
    lower, split = view.lower_is_positive, _split(evidence)
    if split is None:
        own, wanted = rule._model_rows(evidence.rows, view.model), _wanted(evidence, goal)
        return [part_of(None, own, lower, expressions, MOST_CUTS, wanted, evidence.scored)]
    each = {key: rule._model_rows(rows, 0) for key, rows in split.items()}
    each = {key: rows for key, rows in each.items() if len(rows)}
    total = sum(map(len, each.values()))
    return [
        part_of(key, rows, lower, expressions, max(MOST_CUTS * len(rows) // total, 10))
        for key, rows in each.items()
    ]


def _split(evidence: Evidence) -> dict[Any, MemoryRows] | None:
    """The rows of each segment, or by the index of their best class, if the rule goes by those."""
    rule, rows = evidence.rule, evidence.rows
    if not isinstance(rule, Segments) and (not isinstance(rule, ClassGates) or rule._is_shared):
        return None
    assert isinstance(rows, MemoryRows)
    rows = rows.reweighted().with_weight()
    if isinstance(rule, Segments):
        groups = categories_of(rows.cases).groups()
        return {key: rows.take(index) for key, index in groups}
    best = rule._compute(rows.cases, "guess")
    return {k: rows.take((best == k).nonzero()[0]) for k in np.unique(best[best >= 0]).tolist()}


def _name(evidence: Evidence, part: Part) -> str | None:
    if isinstance(evidence.rule, Segments):
        return "any other segment" if part.key is None else clipped(repr(part.key))
    return None if part.key is None else _label(evidence, evidence.rule.labels[part.key])


def _label(evidence: Evidence, label: Any) -> str:
    return clipped(repr(evidence.names.given.get(label, label)))


def _wanted(evidence: Evidence, goal: Goal) -> list[float]:
    """The saved rule's thresholds, and those that are best for the goal on these rows."""
    scored, wanted = evidence.scored, [*(evidence.view.band or ())]
    with suppress(InfeasibleError, InputError):
        if evidence.is_gated:
            prices = window_prices(prices_for_gate(goal), goal)
        else:
            prices = prices_for(goal, scored.classes)
        rows = evidence.rule._model_rows(evidence.rows, evidence.view.model)
        tally = rows.fine_tally(lambda _: prices)
        rising = tally.positive_high(scored.lower_is_positive)
        for cut in (solve_gate if evidence.is_gated else solve)(rising, goal):
            wanted.append(tally.threshold(len(tally) - cut if scored.lower_is_positive else cut))
    return wanted


def _unscored(evidence: Evidence, saved: Any, parts: Sequence[Part]) -> list[float]:
    """The group of rows that lack the score, and so go to review whatever the thresholds are."""
    whole = saved.sum(axis=0)
    left = whole - sum(part.sums.sum(axis=1) for part in parts)
    if evidence.is_gated:  # the saved groups do not split reviews into wrong and right
        left[::2], left[1::2] = left[::2] + left[1::2], 0
    return short(np.where(left > 1e-9 * whole, left, 0.0)[None])[0]


def _family(evidence: Evidence, parts: Sequence[Part]) -> str:
    """What the controls choose among."""
    if isinstance(evidence.rule, ClassGates):
        return "gate that all classes share" if parts[0].key is None else "set of gates by class"
    if isinstance(evidence.rule, Segments):
        return f"set of {'gates' if evidence.is_gated else 'thresholds'} by segment"
    return (
        f"{'gate' if evidence.is_gated else 'pair of thresholds'} on {clipped(evidence.view.name)}"
    )
