"""Which rows train the models, and which fit or certify the rule."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, check_cv

from abstain._errors import InputError
from abstain._types import Ints
from abstain.sklearn._data import Data

Split = tuple[Ints, Ints]


def splits(cv: Any, data: Data, params: Mapping[str, Any]) -> list[Split]:
    """The training and held-out rows of each split. A number of folds keeps groups whole."""
    if data.groups is not None:
        params = {"groups": data.groups, **params}
        folds = _number(cv)
        if folds:
            cv = StratifiedGroupKFold(folds)
    splitter = check_cv(cv, data.y, classifier=True)
    found = [(data.index[a], data.index[b]) for a, b in splitter.split(data.X, data.y, **params)]
    if not found or not all(len(train) and len(held) for train, held in found):
        raise InputError(
            "cv must give at least one split, each with rows on both sides. A generator is "
            "used up by one fit: pass a list."
        )
    if any(np.isin(held, train).any() for train, held in found):
        raise InputError(
            "A split of cv holds out rows that it also trains on. For a model that is already "
            "trained on other rows, use FrozenEstimator."
        )
    return found


def certifying_split(cv: Any, data: Data, params: Mapping[str, Any], random_state: int) -> Split:
    """The last split. A number of folds is drawn without regard to order or to the labels."""
    folds = _number(cv)
    if folds:
        kind = KFold if data.groups is None else GroupKFold
        cv = kind(folds, shuffle=True, random_state=random_state)
    train, held = splits(cv, data, params)[-1]
    if data.groups is not None and np.isin(data.groups[held], data.groups[train]).any():
        raise InputError(
            "cv puts rows of one group on both sides, which would void the certificate. Use a "
            "number of folds, or a splitter for groups."
        )
    return train, np.unique(held)


def inner_splits(data: Data, rows: Ints) -> list[Split]:
    """Five folds of some of the rows."""
    groups = None if data.groups is None else data.groups[rows]
    part = Data(rows, data.y[rows], None, groups, {}, ())
    return [(rows[train], rows[held]) for train, held in splits(5, part, {})]


def _number(cv: Any) -> int | None:
    if cv is None:
        return 5
    return int(cv) if isinstance(cv, Integral) else None
