"""What axes and legends call the two classes and their errors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from typing import Any

from abstain._errors import InputError, shown
from abstain.plot._style import literal

_WORDS = {
    "1 - specificity": ("False positive rate", "1 \N{MINUS SIGN} specificity ({0} called {1})"),
    "fpr": ("False positive rate", "Share of {0} called {1}"),
    "tpr": ("True positive rate", "Sensitivity for {1}"),
    "fnr": ("False negative rate", "Share of {1} called {0}"),
    "1 - fnr": ("1 \N{MINUS SIGN} false negative rate", "Share of {1} not called {0}"),
    "x": ("Probability cost of the positives", "Probability cost of {1}"),
    "y": ("Probability cost of the negatives", "Probability cost of {0}"),
    "mu": (
        r"False positive cost / false negative cost, $\mu$",
        r"Cost of a false “{1}” / of a false “{0}”, $\mu$",
    ),
    "nu": (
        r"Abstention cost / false negative cost, $\nu$",
        r"Cost of abstaining / of a false “{0}”, $\nu$",
    ),
    "risk": ("Risk threshold", "Risk threshold for {1}"),
}


def worded(quantity: str, class_names: Sequence[Any] | None) -> str:
    """A quantity's label, in terms of the two classes if they have names."""
    plain, named = _WORDS[quantity]
    return plain if class_names is None else named.format(*checked_names(class_names))


def checked_names(class_names: Any) -> list[str]:
    """The negative and the positive class's names, ready to be drawn."""
    try:
        if not isinstance(class_names, str | Mapping | Set) and len(class_names) == 2:
            return [literal(name) for name in class_names]
    except TypeError:
        pass
    raise InputError(
        "class_names must be the negative class's name and then the positive's, such as "
        f"('benign', 'malignant'), not {shown(class_names)}."
    )
