"""A family whose members are few enough to list, such as the gates on one score."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from abstain._solve.families.linear import ANSWERED, Found
from abstain._solve.tally import TOLERANCE
from abstain._types import Floats


class Listed:
    """A `Family`, from its totals x members. Of equals, the first wins."""

    def __init__(self, totals: Floats) -> None:
        self.totals = totals

    def least(
        self, keys: Sequence[Floats], limits: Sequence[Floats], answering: bool = False
    ) -> Found[int] | None:
        totals = self.totals
        allowed = ANSWERED @ totals > 0 if answering else np.ones(totals.shape[1], dtype=bool)
        for limit in limits:
            allowed &= limit @ totals <= 0
        left = allowed.nonzero()[0]
        if not len(left):
            return None
        for key in keys:
            values = (key @ totals)[left]
            best = values.argmin()
            size = np.abs(key) @ totals[:, left[best]]
            left = left[values <= values[best] + TOLERANCE / 10 * size]
        return Found(int(left[0]), totals[:, left[0]].copy())
