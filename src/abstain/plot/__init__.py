"""Pictures of `abstain.curves`, in matplotlib. Each function takes `ax=` and returns the axes.

Colours are Okabe and Ito's or from perceptually even maps, and lines also differ in their dashes.
"""

from importlib.util import find_spec as _find_spec

from abstain._errors import missing_extra as _missing_extra

if _find_spec("matplotlib") is None:
    raise _missing_extra("matplotlib", "plot")

from abstain.plot._lines import cost_curve, risk_coverage, roc_curve, trade_off, window_roc
from abstain.plot._maps import compare, cost_surface, difference
from abstain.plot._rows import overlap, score_histogram

__all__ = [
    "compare",
    "cost_curve",
    "cost_surface",
    "difference",
    "overlap",
    "risk_coverage",
    "roc_curve",
    "score_histogram",
    "trade_off",
    "window_roc",
]
