"""Every trade-off of a score, as numbers. `abstain.plot` draws them.

Each result has `to_table()`, a dict of columns that any data frame accepts. The functions on one
score share `fit`'s arguments `data`, `pos_label`, `sample_weight`, `prevalence` and
`lower_is_positive`.
"""

from abstain.curves._compare import Comparison, compare
from abstain.curves._decision import DecisionCurve, decision_curve
from abstain.curves._overlap import Overlap, overlap
from abstain.curves._risk import RiskCoverage, risk_coverage
from abstain.curves._roc import CostCurve, RocCurve, WindowRoc, cost_curve, roc_curve, window_roc
from abstain.curves._surface import (
    CostSurface,
    ProbabilityCostSurface,
    cost_surface,
    probability_cost_surface,
)
from abstain.curves._trade_off import TradeOff, trade_off

__all__ = [
    "Comparison",
    "CostCurve",
    "CostSurface",
    "DecisionCurve",
    "Overlap",
    "ProbabilityCostSurface",
    "RiskCoverage",
    "RocCurve",
    "TradeOff",
    "WindowRoc",
    "compare",
    "cost_curve",
    "cost_surface",
    "decision_curve",
    "overlap",
    "probability_cost_surface",
    "risk_coverage",
    "roc_curve",
    "trade_off",
    "window_roc",
]
