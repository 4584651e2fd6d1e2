"""The decision curve: what acting on a predicted risk is worth, at each threshold of risk."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from abstain._assess.evaluate import checked_rule, given_for
from abstain._assess.outcomes import outcomes_of
from abstain._errors import InputError, shown, warned
from abstain._fit.remarks import if_reversed
from abstain._goals import checks
from abstain._io.arrays import as_numbers
from abstain._progress import progress
from abstain._rows.given import Given, binary
from abstain._rows.opening import open_rows
from abstain._rules.rule import Rule
from abstain._solve.window.hull import best_cuts
from abstain._types import Floats, Ints
from abstain.curves._result import Curve
from abstain.curves._scored import Scored, tallied

MOST_THRESHOLDS = 100_000

_ROUNDING = 0.001
"""How far beyond 0 and 1 a saved probability may lie."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DecisionCurve(Curve):
    """Net benefit at each risk threshold t: (true positives - false positives * t / (1 - t)) / n.

    A rule gives the same answers at every t. The last four attributes are `None` without one.

    Attributes:
        risk_threshold: The risk t at which treating and not treating are equally good.
        threshold: The score from which rows are treated; with `lower_is_positive`, below which.
        net_benefit: That of treating those rows.
        treat_all: That of treating every row.
        treat_none: That of treating no row, which is 0.
        prevalence: The (weighted) share of positives.
        calibrated: Whether the risks were estimated from these rows.
        rule_treated: The rule's net benefit, if the rows that it abstains on are treated.
        rule_untreated: The same if they are not.
        rule_resolved: The same if they get a further test that never errs and does no harm.
        abstention: The share of the rows that the rule abstains on.
    """

    risk_threshold: Floats
    threshold: Floats
    net_benefit: Floats
    treat_all: Floats
    treat_none: Floats
    prevalence: float
    calibrated: bool
    rule_treated: Floats | None = None
    rule_untreated: Floats | None = None
    rule_resolved: Floats | None = None
    abstention: float | None = None


@progress("Computing the curve")
def decision_curve(
    y_true: Any,
    y_score: Any,
    *,
    rule: Rule | None = None,
    risk_thresholds: Any = None,
    calibrate: bool = False,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    lower_is_positive: bool = False,
) -> DecisionCurve:
    """The net benefit of treating each row whose risk reaches a threshold (Vickers and Elkin 2006).

    Args:
        y_true: Each row's true label. This and the last five arguments are as in `fit`.
            `prevalence` reweights the rows, and leaves their risks as they are.
        y_score: Each row's predicted probability of being positive.
        rule: A rule on this score, to show beside it.
        risk_thresholds: Risks in rising order, from 0 to under 1. By default 0, 0.01, ... 0.99.
        calibrate: For a score that is no probability, such as a marker or a grade. Risks then
            come from an isotonic regression on these rows, so each point is that of the best
            threshold, and is optimistic.

    Examples:
        >>> curve = decision_curve([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.9], risk_thresholds=[0.2, 0.5])
        >>> curve.net_benefit.tolist(), curve.treat_all.tolist()
        ([0.4375, 0.0], [0.375, 0.0])
    """
    risk = _checked_risks(risk_thresholds)
    calibrate = checks.flag("calibrate", calibrate)
    lower_is_positive = checks.flag("lower_is_positive", lower_is_positive)
    if lower_is_positive and not calibrate:
        raise InputError(
            "With lower_is_positive, the score is not the risk of being positive. Pass that risk "
            "instead, or calibrate=True to estimate it from these rows."
        )
    given = _given(rule, y_true, y_score, data, pos_label)
    given = replace(given, sample_weight=sample_weight, prevalence=prevalence)
    with warned(refusing=False) as notes, open_rows(given) as source:
        rows = tallied(source, None, lower_is_positive)
        notes += if_reversed(rows.plain, source, lower_is_positive)
        outcomes = [] if rule is None else outcomes_of([rule], source, None)
    rows.need_both_classes("A decision curve")

    odds = risk / (1 - risk)
    if calibrate:
        rows = rows.hull()
        cuts = best_cuts(rows.tally, 1.0, odds, 1.0, odds)[0]
        threshold = rows.thresholds[cuts]
    else:
        cuts, threshold = _cuts_at(rows, risk)

    def benefit(negatives: Any, positives: Any) -> Floats:
        """Of treating these weights of each class."""
        net: Floats = (positives - negatives * odds) / rows.total
        return net

    curve = DecisionCurve(
        risk_threshold=risk,
        threshold=threshold,
        net_benefit=benefit(*rows.above[:, cuts]),
        treat_all=benefit(rows.negatives, rows.positives),
        treat_none=np.zeros(len(risk)),
        prevalence=rows.positives / rows.total,
        calibrated=calibrate,
        binned=rows.binned,
    )
    if not outcomes:
        return curve
    _, answered_positive, abstained = outcomes[0].sums[0].T  # each by class
    return replace(
        curve,
        rule_treated=benefit(*(answered_positive + abstained)),
        rule_untreated=benefit(*answered_positive),
        rule_resolved=benefit(answered_positive[0], answered_positive[1] + abstained[1]),
        abstention=float(abstained.sum()) / rows.total,
    )


def _given(rule: Rule | None, y_true: Any, y_score: Any, data: Any, pos_label: Any) -> Given:
    """The rows, with a rule's classes and the columns that it reads if there is one."""
    if rule is None:
        return Given({"y_true": y_true}, {"y_score": y_score}, binary(pos_label), data=data)
    if not checked_rule(rule)._judging.sides or rule._reads.width != 1:
        raise InputError(
            "A decision curve shows a rule that answers negative or positive from one score, "
            f"not {shown(rule)}."
        )
    given = given_for(rule, y_true, y_score, data, pos_label)
    return replace(given, costs=None, missing_scores=False)


def _cuts_at(rows: Scored, risk: Floats) -> tuple[Ints, Floats]:
    """The cut and the threshold for each risk. A bin that holds the risk is treated whole."""
    low, high = rows.tally.low, rows.tally.high
    if low[0] < -_ROUNDING or high[-1] > 1 + _ROUNDING:
        raise InputError(
            f"A decision curve needs probabilities, but the scores run from {low[0]:.4g} to "
            f"{high[-1]:.4g}. Pass risks from 0 to 1, or calibrate=True to estimate them from "
            "these rows."
        )
    cuts = high.searchsorted(risk)
    return cuts, np.minimum(risk, np.append(low, np.inf)[cuts])


def _checked_risks(given: Any) -> Floats:
    if given is None:
        return np.arange(100) / 100
    values = as_numbers([given] if np.isscalar(given) else given, "risk_thresholds")
    risk = np.array(values, dtype=np.float64)
    if not 0 < len(risk) <= MOST_THRESHOLDS:
        raise InputError(
            f"risk_thresholds needs from 1 to {MOST_THRESHOLDS:,} risks, not {len(risk):,}."
        )
    if not (risk[0] >= 0 and risk[-1] < 1 and (risk[1:] > risk[:-1]).all()):
        raise InputError(
            "risk_thresholds must be in rising order, from 0 to under 1. For 10%, write 0.1."
        )
    return risk
