"""The small tally that the page's controls solve on, and the controls themselves."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from abstain._goals.limits import Budget
from abstain._report.charts import bars_of, mean_prices
from abstain._report.evidence import Evidence, costs_on
from abstain._report.summary import clipped
from abstain._rules.record import Record, digits_for
from abstain._solve.window.exact import solve
from abstain._solve.window.hull import block_starts
from abstain.curves._scored import Scored, prices_correct_answers

MOST_CUTS = 1200
"""Thresholds spread over the scores. As many again may come from the ROC hull."""


def explorer(evidence: Evidence) -> dict[str, Any] | None:
    """What `page/explorer.js` reads, or `None` where one score cannot stand for the rule."""
    view, full, costs = evidence.view, evidence.scored, evidence.costs
    if evidence.is_staged or costs_on(view, costs) != costs:
        return None
    priced = evidence.measure == "cost"
    if prices_correct_answers(full.prices) and not priced:  # no budget can be solved for
        return None
    hull = block_starts(full.tally)
    whole_hull = len(hull) <= MOST_CUTS
    cuts = [full.spread(MOST_CUTS), hull[:: math.ceil(len(hull) / MOST_CUTS)]]
    bounds = np.array(view.band or (), dtype=np.float64)
    own = full.plain.low.searchsorted(bounds)
    cuts += [len(full.tally) - own if full.lower_is_positive else own]
    scored = full.at(np.concatenate([*cuts, solve(full.tally, Budget(0))]))
    complete = len(scored.tally) == len(full.tally) and not full.binned
    scaled = bool(full.prices.columns) or prices_correct_answers(full.prices)

    controls = _controls(evidence, scored, priced)
    goal = evidence.rule.goal
    budget = 1.0 if priced else math.ceil(evidence.evaluation.abstention * 1e4) / 1e4
    return {
        "name": clipped(view.name),
        "labels": [clipped(repr(label)) for label in scored.classes],
        "gated": evidence.is_gated,
        "flipped": scored.lower_is_positive,
        "weighted": evidence.evaluation._outcomes.weighted,
        "negative": scored.tally.negative.tolist(),
        "positive": scored.tally.positive.tolist(),
        "units": [control.pop("units") for control in controls],
        "floor": scored.floor,
        "thresholds": _thresholds(scored),
        "places": (100 * bars_of(view, full).axis.position(scored.thresholds)).round(2).tolist(),
        "controls": controls,
        "priced": priced,
        "may_be_unpriced": not prices_correct_answers(full.prices),
        "budget": goal.max_abstention if isinstance(goal, Budget) else budget,
        "least_budget": min(0.01, 10.0 ** math.floor(math.log10(max(_scale(evidence), 1e-6)) - 1)),
        "exact": complete,
        "exact_without_budget": whole_hull and not scaled and not full.binned,
    }


def _scale(evidence: Evidence) -> float:
    return evidence.evaluation.abstention or evidence.baseline_evaluation.error or 0.1


def _controls(evidence: Evidence, scored: Scored, priced: bool) -> list[dict[str, Any]]:
    """A control for each action. The action costs its value times the `units` of each group.

    That value is the price where one number states it, and otherwise a factor on the costs.
    """
    tally, cells = scored.tally, scored.prices.cells
    plain = not prices_correct_answers(scored.prices)
    names = ["A false negative (a miss)", "A false positive (a false alarm)"]
    if evidence.is_gated:
        names[1] = "A wrong answer"
    controls = []
    for action, (key, name, cell, unit) in enumerate(
        [
            ("false_negative", names[0], cells[1][0], tally.positive),
            ("false_positive", names[1], cells[0][1], tally.negative),
            ("abstain", "A review", cells[1][2], tally.weight),
        ]
    ):
        single = plain and not cell.terms and (action < 2 or cell == cells[0][2])
        value, units = (cell.constant, unit) if single else (1.0, tally.costs[action])
        if action == 2 and not priced:
            value = float(f"{min(mean_prices(scored)[:2]) / 5:.1g}")
        label = name if single else f"{name}, times its present cost"
        hidden = evidence.is_gated and action == 0
        controls.append(
            {"key": key, "label": label, "value": value, "units": units.tolist(), "hidden": hidden}
        )
    return controls


def _thresholds(scored: Scored) -> list[str | None]:
    """Each cut's threshold, in as few digits as keep every row on its side."""
    plain = scored.plain
    values = np.sort(scored.thresholds)[1:-1].tolist()
    gaps = zip(plain.high[:-1].tolist(), values, plain.low[1:].tolist(), strict=True)
    inner = [Record(digits=digits_for([gap])).show(gap[1]) for gap in gaps]
    return [None, *inner[:: -1 if scored.lower_is_positive else 1], None]
