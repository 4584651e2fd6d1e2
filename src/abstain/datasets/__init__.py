"""Real scores to try the library on, with nothing to download."""

from pathlib import Path as _Path

import numpy as _np

from abstain._types import Array as _Array

__all__ = ["breast_cancer"]

_BREAST_CANCER = _Path(__file__).with_name("breast_cancer.csv")


def breast_cancer() -> dict[str, _Array]:
    """Out-of-fold scores for 569 breast tumours, as columns to pass as `data=`.

    `diagnosis` is `"benign"` or `"malignant"`. `risk` is the probability of malignancy from a
    logistic regression on three of the thirty features, kept weak so that a grey zone matters.

    The tumours and their diagnoses are the Breast Cancer Wisconsin (Diagnostic) data of W. H.
    Wolberg, W. N. Street and O. L. Mangasarian (UCI Machine Learning Repository, CC BY 4.0), as
    bundled with scikit-learn.

    Examples:
        >>> data = breast_cancer()
        >>> len(data["risk"]), int((data["diagnosis"] == "malignant").sum())
        (569, 212)
    """
    diagnosis, risk = _np.loadtxt(_BREAST_CANCER, dtype=str, delimiter=",", skiprows=1).T
    return {"diagnosis": diagnosis, "risk": risk.astype(float)}
