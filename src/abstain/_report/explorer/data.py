"""What the page's script reads."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from abstain._goals.limits import Goal, Target, confidence_of
from abstain._report.charts import bars_of
from abstain._report.evidence import Evidence, objective
from abstain._report.explorer import takeaway
from abstain._report.explorer.controls import Controls
from abstain._report.explorer.form import boxes, outcomes_priced_by, starting_goal
from abstain._report.explorer.groups import Part, in_order, part_of, saved_groups, short
from abstain._report.names import NAMES, clipped
from abstain._report.privacy import BLURRED_DIGITS
from abstain._text import percent
from abstain._types import Floats


def explorer(controls: Controls, data: Any, weights: dict[str, Any]) -> dict[str, Any]:
    """The boxes, the groups, and the words and files that the script completes."""
    evidence = controls.evidence
    rule, view, goal = evidence.rule, evidence.view, starting_goal(evidence)
    form = boxes(evidence, goal)
    expressions = [*{box["expression"]: 0 for box in form if "expression" in box}]
    for box in form:
        box["flag"] = takeaway.flag_of(box)
        box["column"] = 2 + 2 * expressions.index(box["expression"]) if "expression" in box else 0

    parts = [part_of(key, *own, expressions) for key, own in controls.cells.items()]
    groups, owners = in_order(parts)
    saved = saved_groups(evidence, expressions)
    is_paid = _paid_sums(form, saved.shape[1])
    axis = bars_of(view, evidence.cells().counted).axis
    level = rule.certificate.confidence if rule.certificate else confidence_of(rule.goal)
    return {
        "boxes": form,
        "cheapest": _seeks_least_cost(goal),
        "groups": short(groups * is_paid.any(axis=0)),
        "owners": owners,
        "parts": [
            {"name": controls.part_name(part), "thresholds": part.thresholds} for part in parts
        ],
        "saved": _saved_as_shown(controls, saved, is_paid, parts),
        "unscored": short(_unscored(evidence, saved, parts) * is_paid.any(axis=0))[0],
        "gated": evidence.is_gated,
        "flipped": view.lower_is_positive,
        "complete": all(part.is_complete for part in parts),
        "segmented": controls.is_segmented,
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
        "method": "expected_cost" if rule._reads.columns else None,
        "lost": controls.lost_columns(),
        "command": takeaway.command(controls, data, weights),
    }


def _seeks_least_cost(goal: Goal) -> bool:
    """Whether a limit that the reader adds should leave cost as the thing to minimise."""
    if isinstance(goal, Target):
        return 'minimize="cost"' in goal._extras
    return objective(goal) == "cost"


def _paid_sums(form: Sequence[dict[str, Any]], width: int) -> Floats:
    """For the rows called negative, reviewed and called positive: 1 for each sum that is needed."""
    is_paid = np.zeros((3, width))
    is_paid[:, :2] = 1
    for box in form:
        for truth, action in outcomes_priced_by(box["key"]) if box["column"] else ():
            is_paid[(0, 2, 1)[action], box["column"] + truth] = 1
    return is_paid


def _saved_as_shown(
    controls: Controls, saved: Floats, is_paid: Floats, parts: Sequence[Part]
) -> list[list[float]]:
    """The saved rule's sums. If it cuts through a cell, they tell no more than its cost does."""
    is_shown = is_paid.copy()
    is_shown[1] = is_paid.any(axis=0)  # a reviewer's error costs what a wrong answer does
    if controls.holds_saved_rule() and _ends_at_cells(saved, parts):
        return short(saved * is_shown)
    estimated = np.where(is_paid, saved, _at_mean_amounts(saved, saved.sum(axis=0)))
    return short(estimated * is_shown, BLURRED_DIGITS if controls.evidence.is_blurred else 4)


def _ends_at_cells(saved: Floats, parts: Sequence[Part]) -> bool:
    if len(parts) > 1:
        return all(part.is_complete for part in parts)
    scored = parts[0].scored
    sides = (scored.below, saved[0, :2]), (scored.above, saved[2, :2])
    return all(np.isclose(sums.T, own, rtol=1e-12).all(axis=1).any() for sums, own in sides)


def _at_mean_amounts(groups: Floats, whole: Floats) -> Floats:
    """Groups with their own weights, as if each row had the mean of each cost."""
    pairs = whole.reshape(-1, 2)
    means = np.divide(pairs, pairs[0], out=np.zeros_like(pairs), where=pairs[0] > 0)
    sums: Floats = groups[:, None, :2] * means
    return sums.reshape(groups.shape)


def _unscored(evidence: Evidence, saved: Floats, parts: Sequence[Part]) -> Floats:
    """The group of rows that lack the score, and so go to review whatever the thresholds are."""
    whole = saved.sum(axis=0)
    left = whole - sum(part.sums.sum(axis=1) for part in parts)
    if evidence.is_gated:  # the saved groups do not split reviews into wrong and right
        left[::2], left[1::2] = left[::2] + left[1::2], 0
    left = np.where(left > 1e-9 * whole, left, 0.0)
    if evidence.evaluation.missing < evidence.privacy.min_rows:
        return _at_mean_amounts(left[None], whole)
    return left[None]
