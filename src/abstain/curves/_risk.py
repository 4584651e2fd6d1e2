"""Risk against coverage, for a confidence and whether each answer was right."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from abstain._progress import progress
from abstain._types import Floats
from abstain.curves._result import Curve
from abstain.curves._scored import Scored, scored


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RiskCoverage(Curve):
    """A point for each distinct confidence, from the most confident rows to all of them.

    Attributes:
        threshold: Rows with at least this confidence are answered; with `lower_is_positive`,
            those below it.
        coverage: The share of rows answered.
        risk: The share of the answered rows that are wrong.
        generalized_risk: The wrong answers as a share of all rows.
        aurc: The mean of the risk as rows are answered one by one, over all orders of tied rows.
        augrc: The same mean of the generalized risk.
    """

    threshold: Floats
    coverage: Floats
    risk: Floats
    generalized_risk: Floats
    aurc: float
    augrc: float


@progress("Computing the curve")
def risk_coverage(
    correct: Any,
    y_score: Any,
    *,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    lower_is_positive: bool = False,
) -> RiskCoverage:
    """The error among the answers as ever less confident ones are kept.

    In the areas, a weighted row counts as so many copies of the lightest row.

    Args:
        correct: Whether each answer was right.
        y_score: The confidence in each.
        data: A data frame, a path or a `File`.
        pos_label: The value of `correct` that means right, unless it is `True` or 1.
        sample_weight: How much each row counts.
        prevalence: The share of right answers to reweight the rows to.
        lower_is_positive: Whether low scores are the confident ones, as with an entropy.

    Examples:
        >>> curve = risk_coverage([1, 0, 1, 0], [0.9, 0.9, 0.9, 0.9])
        >>> curve.coverage.tolist(), curve.risk.tolist(), curve.aurc
        ([1.0], [0.5], 0.5)
    """
    options = data, pos_label, sample_weight, prevalence, lower_is_positive
    return risk_coverage_on(scored(correct, y_score, *options, label="correct"))


def risk_coverage_on(rows: Scored) -> RiskCoverage:
    """`risk_coverage` from a tally whose positives are the right answers.

    Take a tie of m rows, a share q of them wrong, after W rows with E wrong. Over all its orders
    the mean risk at its t-th row is (E + t q) / (W + t). Summed over t that is
    m q + (E - W q) * (H(W + m) - H(W)), where H is the harmonic number.
    """
    from scipy.special import digamma

    wrong, answered = rows.above[0, ::-1] / rows.total, rows.above.sum(axis=0)[::-1] / rows.total
    errors, size = rows.tally.negative[::-1] / rows.total, rows.tally.weight[::-1] / rows.total
    row = max(rows.lightest / rows.total, 1e-100)
    harmonic = np.diff(digamma(answered / row + 1))
    aurc = errors + (wrong[:-1] - answered[:-1] * (errors / size)) * harmonic
    augrc = size * wrong[:-1] + errors * (size + row) / 2
    return RiskCoverage(
        threshold=rows.thresholds[-2::-1],
        coverage=answered[1:] / answered[-1],
        risk=wrong[1:] / answered[1:],
        generalized_risk=wrong[1:],
        aurc=float(aurc.sum()),
        augrc=float(augrc.sum()),
        binned=rows.binned,
    )
