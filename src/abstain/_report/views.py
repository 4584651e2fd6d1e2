"""Any rule as one or more scores against two classes, which is all that the charts need."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from abstain._backends.ops import ArrayOps
from abstain._rows.loaded import Rows
from abstain._rules.cascade import Cascade
from abstain._rules.class_gates import ClassGates
from abstain._rules.ensemble import Ensemble
from abstain._rules.gate import Gate
from abstain._rules.mixture import Mixture
from abstain._rules.rule import Rule
from abstain._rules.window import Window
from abstain._types import LARGEST


@dataclass(frozen=True)
class View:
    """One score that a rule reads.

    Attributes:
        model: The index of its column.
        band: The scores on which the rule abstains, where one band stands for that.
        ungated: For a confidence, whose classes are wrong and right: the rule that keeps all of
            this model's answers.
    """

    name: str
    model: int = 0
    lower_is_positive: bool = False
    band: tuple[float, float] | None = None
    ungated: Rule | None = None


def views_of(rule: Rule) -> list[View]:
    """A view for each model."""
    if isinstance(rule, Window):
        return [_of_window(rule, rule, 0)]
    if isinstance(rule, Mixture | Ensemble):
        parts = list(zip(rule.windows, rule.models, strict=True))
        if isinstance(rule, Mixture):  # the likeliest window stands for its model
            parts = [parts[index] for index in np.argsort(rule.probabilities)[::-1]]
        first = {model: window for window, model in reversed(parts)}
        unused = View("", lower_is_positive=parts[0][0].lower_is_positive)
        return [
            _of_window(rule, first[model], model)
            if model in first
            else replace(unused, name=rule._score_name(model), model=model)
            for model in range(rule._width)
        ]
    if isinstance(rule, Gate):
        return [_of_gate(rule._score_name(), 0, rule, _opened(rule)._judged_by(rule._classes))]
    if isinstance(rule, Cascade):
        return [
            _of_gate(rule._stage_name(stage), stage, gate, _alone(rule, stage))
            for stage, gate in enumerate(rule.gates)
        ]
    if isinstance(rule, ClassGates):
        gate = rule._gate(0)
        ungated = replace(rule, thresholds=[_opened(gate).threshold] * rule._width)
        view = _of_gate(rule.gate_on, 0, gate, ungated)
        return [view if rule._is_shared else replace(view, band=None)]
    return [View(rule._score_name(), 0, getattr(rule, "lower_is_positive", False))]


def rows_of(view: View, rule: Rule, rows: Rows) -> Rows:
    """The rows that have this score, as that one column against two classes."""
    score, truth = rows.scores[view.model], rows.truth
    weight = rows.full_weight() if rows.weighted else None
    if isinstance(rule, ClassGates):
        with np.errstate(all="ignore"):
            score, pick = rule._judge(ArrayOps(), [s.astype(np.float64) for s in rows.scores])
            right = pick(list(range(rule._width))) == truth
        lacking = np.logical_or.reduce([np.isnan(column) for column in rows.scores])
        score, truth = np.where(lacking, np.nan, score.clip(-LARGEST, LARGEST)), right.view(np.int8)
    elif truth.ndim == 2:
        truth = np.ascontiguousarray(truth[:, view.model])
    classes = rule._classes if view.ungated is None else (False, True)
    alone = Rows((score,), truth, classes, weight, rows.weight_unit, columns=rows.columns)
    missing = np.isnan(score)
    return alone.take((~missing).nonzero()[0]) if missing.any() else alone


def _of_window(rule: Rule, window: Window, model: int) -> View:
    band = window.lower, window.upper
    return View(rule._score_name(model), model, window.lower_is_positive, band)


def _of_gate(name: str, model: int, gate: Gate, ungated: Rule) -> View:
    flipped = gate.lower_is_positive
    band = (gate.threshold, math.inf) if flipped else (-math.inf, gate.threshold)
    return View(name, model, flipped, band, ungated)


def _opened(gate: Gate) -> Gate:
    return Gate._constant(True, gate.lower_is_positive)


def _alone(rule: Cascade, stage: int) -> Cascade:
    gates = [Gate._constant(k == stage, g.lower_is_positive) for k, g in enumerate(rule.gates)]
    return Cascade(gates, rule.stage_costs)._judged_by(rule._classes)
