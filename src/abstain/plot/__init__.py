"""Pictures of curves, rules and logs in matplotlib. Each function takes `ax=` and returns the axes.

Colours are Okabe and Ito's or from perceptually even maps, and lines also differ in their dashes.
`class_names=` takes the negative class's name and then the positive's, for axes and legends.
"""

from importlib.util import find_spec as _find_spec

from abstain._errors import missing_extra as _missing_extra

if _find_spec("matplotlib") is None:
    raise _missing_extra("matplotlib", "plot")

from abstain.plot._lines import cost_curve, decision_curve, risk_coverage, trade_off
from abstain.plot._maps import compare, cost_surface, difference
from abstain.plot._monitor import monitor
from abstain.plot._regions import decision_regions
from abstain.plot._roc import roc_curve, window_roc
from abstain.plot._rows import overlap, score_histogram

__all__ = [
    "compare",
    "cost_curve",
    "cost_surface",
    "decision_curve",
    "decision_regions",
    "difference",
    "monitor",
    "overlap",
    "risk_coverage",
    "roc_curve",
    "score_histogram",
    "trade_off",
    "window_roc",
]
