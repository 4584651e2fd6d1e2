"""scikit-learn classifiers that may abstain, and a scorer for them."""

from abstain._errors import missing_extra as _missing_extra

try:
    import sklearn.frozen as _frozen  # noqa: F401  (old releases lack it)
except ImportError as _error:
    raise _missing_extra('"scikit-learn>=1.7"', "sklearn") from _error

from abstain.sklearn._cascade import CascadeClassifier
from abstain.sklearn._classifier import AbstainingClassifier
from abstain.sklearn._ensemble import EnsembleClassifier
from abstain.sklearn._scorer import cost_scorer

__all__ = ["AbstainingClassifier", "CascadeClassifier", "EnsembleClassifier", "cost_scorer"]
