"""A box for each option of a goal. Those that the rule's own goal uses come first."""

from __future__ import annotations

from typing import Any

from abstain._goals.costs import Cost, Costs, given, tidy
from abstain._goals.limits import LIMITS, SIDED, Budget, Goal, Target
from abstain._report.context import PRICES
from abstain._report.evidence import Evidence
from abstain._report.limits import is_floor
from abstain._report.names import NAMES, clipped

_CELLS = {
    "true_negative": (0, 0),
    "false_positive": (0, 1),
    "abstain_on_negative": (0, 2),
    "false_negative": (1, 0),
    "true_positive": (1, 1),
    "abstain_on_positive": (1, 2),
}


def starting_goal(evidence: Evidence) -> Goal:
    """The rule's goal. A rule that has only a certificate starts from the certified bounds."""
    rule, goal = evidence.rule, evidence.goal
    if rule.certificate is None or isinstance(rule.goal, Budget | Target):
        return goal
    limits: dict[str, Any] = dict(rule.certificate.bounds)
    budget = limits.pop("abstention", None)
    if limits:
        return Target(**limits, max_abstention=budget, costs=evidence.costs)
    return Budget(budget, costs=evidence.costs)


def outcomes_priced_by(key: str) -> list[tuple[int, int]]:
    """The classes and actions that a box's cost is paid for."""
    shared = {"error": [(0, 1), (1, 0)], "abstain": [(0, 2), (1, 2)]}
    return shared.get(key) or [_CELLS[key]]


def stated_costs(evidence: Evidence) -> dict[str, Cost]:
    """The costs by name, with a cost matrix and one price for both errors written out."""
    costs: Costs | None = evidence.costs
    if costs is None:
        return {}
    if costs._matrix:
        order = [*map(costs._classes.index, evidence.rule.labels), 2]
        cells = {name: costs._matrix[order[c]][order[a]] for name, (c, a) in _CELLS.items()}
        return {name: cost for name, cost in cells.items() if cost or "true" not in name}
    stated = given(costs)
    if not evidence.is_gated and "error" in stated:
        stated |= dict.fromkeys(("false_negative", "false_positive"), stated.pop("error"))
    return stated


def boxes(evidence: Evidence, goal: Goal) -> list[dict[str, Any]]:
    """Each box has a `kind`, the text that it starts with, and what it means when `empty`."""
    costs, limits = _cost_boxes(evidence), _limit_boxes(evidence, goal)
    return [*costs, *limits] if isinstance(goal, Costs) else [*limits, *costs]


def _cost_boxes(evidence: Evidence) -> list[dict[str, Any]]:
    stated, found = stated_costs(evidence), []
    errors = ["error"] if evidence.is_gated else ["false_negative", "false_positive"]
    others = [] if evidence.is_gated else [*PRICES][4:]
    for name in (*errors, "abstain", *others):
        cost, label = stated.get(name), f"Cost of {PRICES[name]}"
        box = _box(name, label, "cost", cost, "1" if name in errors else "none")
        if isinstance(cost, str):
            label = f"{label}, as a multiple of {clipped(cost)}"
            box = _box(name, label, "cost", 1, box["empty"]) | {"expression": cost}
        found.append(box | {"shown": name in stated or (name == "abstain" and bool(stated))})
    wrong = stated.get("reviewer_error")
    return [*found, _box("reviewer_error", "Reviews that are wrong, in %", "share", wrong, "0")]


def _limit_boxes(evidence: Evidence, goal: Goal) -> list[dict[str, Any]]:
    stated = goal._limits if isinstance(goal, Target) else {}
    found = []
    for name in (name for name in LIMITS if not (evidence.is_gated and name in SIDED)):
        kind = "cost" if name == "cost_per_answer" else "share"
        label = f"{NAMES[name]}: at {'least' if is_floor(name) else 'most'}"
        box = _box(
            f"limit_{name}", label + (", in %" if kind == "share" else ""), kind, stated.get(name)
        )
        found.append(box | {"limit": name, "floor": is_floor(name)})
    most = None if isinstance(goal, Costs) else goal.max_abstention
    budget = _box("budget", "Sent to review: at most, in %", "share", most)
    return [*found, budget | {"shown": most is not None or not stated}]


def _box(key: str, label: str, kind: str, value: Any, empty: str = "none") -> dict[str, Any]:
    start = ""
    if value is not None:
        start = str(tidy(float(f"{100 * value:.15g}") if kind == "share" else value))
    shown = value is not None
    return {
        "key": key,
        "label": label,
        "kind": kind,
        "start": start,
        "empty": empty,
        "shown": shown,
    }
