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
from abstain._report.evidence import Evidence
from abstain._report.explorer import takeaway
from abstain._report.explorer.controls import Controls
from abstain._report.explorer.form import boxes, starting_goal
from abstain._report.explorer.groups import MOST_CUTS, Part, in_order, part_of, saved_groups, short
from abstain._report.names import NAMES, clipped
from abstain._solve.window.exact import solve
from abstain._text import percent


def explorer(controls: Controls, data: Any, weights: dict[str, Any]) -> dict[str, Any]:
    """The boxes, the groups, and the words and files that the script completes."""
    evidence = controls.evidence
    rule, view, goal = evidence.rule, evidence.view, starting_goal(evidence)
    form = boxes(evidence, goal)
    expressions = [*{box["expression"]: 0 for box in form if "expression" in box}]
    for box in form:
        box["flag"] = takeaway.flag_of(box)
        box["column"] = 2 + 2 * expressions.index(box["expression"]) if "expression" in box else 0

    parts = _parts(controls, goal, expressions)
    groups, owners = in_order(parts)
    saved = saved_groups(evidence, expressions)
    axis = bars_of(view, evidence.scored).axis
    level = rule.certificate.confidence if rule.certificate else confidence_of(rule.goal)
    return {
        "boxes": form,
        "cheapest": isinstance(goal, Target) and 'minimize="cost"' in goal._extras,
        "groups": groups,
        "owners": owners,
        "parts": [
            {"name": controls.part_name(part), "thresholds": part.thresholds} for part in parts
        ],
        "saved": short(saved),
        "unscored": _unscored(evidence, saved, parts),
        "gated": evidence.is_gated,
        "flipped": view.lower_is_positive,
        "complete": all(part.is_complete for part in parts),
        "segmented": controls.is_segmented,
        "hull": not expressions and all(part.has_hull for part in parts),
        "counted": not evidence.is_weighted and not evidence.rows.log,
        "score": clipped(view.name),
        "labels": [controls.label_name(label) for label in rule.labels[:2]],
        "family": controls.family(),
        "richer": not controls.holds_saved_rule(),
        "names": NAMES,
        "certified": rule.certificate and dict(rule.certificate.bounds),
        "level": level and percent(level),
        "places": (100 * axis.position(parts[0].scored.thresholds)).round(2).tolist()
        if controls.part_name(parts[0]) is None
        else None,
        "file": takeaway.rule_file(controls, parts),
        "command": takeaway.command(controls, data, weights),
    }


def _parts(controls: Controls, goal: Goal, expressions: Sequence[str]) -> list[Part]:
    evidence = controls.evidence
    rule, view = evidence.rule, evidence.view
    lower, split = view.lower_is_positive, controls.split()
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
