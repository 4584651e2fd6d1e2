"""Dealing rows into folds: evenly by class, and keeping each group of rows together."""

from __future__ import annotations

from typing import Any

import numpy as np

from abstain._errors import InputError
from abstain._types import Ints


def deal(truth: Ints, groups: Ints | None, folds: int, random_state: int) -> Ints:
    """Each row's fold. `groups` numbers the groups from 0, with none unused.

    Rows are shuffled, lined up by class and dealt in turn. A group lines up under the rarest
    class that it holds, and within that by how many such rows it has, and then by size.
    """
    size = len(truth) if groups is None else int(groups.max()) + 1
    if size < folds:
        what = "rows" if groups is None else "groups"
        raise InputError(f"cv is {folds:,}, but there are only {size:,} {what} to share out.")
    stratum = truth if truth.ndim == 1 else np.unique(truth, axis=0, return_inverse=True)[1].ravel()
    keys: tuple[Any, ...] = (stratum,)
    if groups is not None:
        rarity = np.bincount(stratum).argsort(kind="stable").argsort()[stratum]
        rarest = np.full(size, rarity.max())
        np.minimum.at(rarest, groups, rarity)
        keys = -np.bincount(groups), -np.bincount(groups, rarity == rarest[groups]), rarest
    shuffled = np.random.default_rng(random_state).permutation(size)
    order = shuffled[np.lexsort([key[shuffled] for key in keys])]
    turn = np.arange(size)
    fold = np.empty(size, dtype=np.intp)
    if groups is None:
        fold[order] = turn % folds
        return fold
    # Back and forth, or the first fold would get the largest group of every round.
    fold[order] = np.where(turn // folds % 2, folds - 1 - turn % folds, turn % folds)
    return fold[groups]
