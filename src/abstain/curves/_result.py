"""What the results of all curves share."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from abstain._errors import InputError
from abstain._goals import checks
from abstain._types import Array, Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Curve:
    """Arrays with an entry for each point, and a few numbers about them all.

    Attributes:
        binned: Whether the source was not loaded into memory, so that thresholds were tried only
            between fine bins of the score. Each point is still true of its own thresholds.
    """

    binned: bool = False

    def to_table(self) -> dict[str, Array]:
        """A column for each array, with a row for each point."""
        return {name: v for name, v in self._public().items() if isinstance(v, np.ndarray)}

    def _public(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name[0] != "_"}

    def __repr__(self) -> str:
        values = self._public()
        numbers = [f"{name}={v:.6g}" for name, v in values.items() if isinstance(v, float)]
        arrays = [
            f"{name}[{', '.join(map(str, v.shape))}]"
            for name, v in values.items()
            if isinstance(v, np.ndarray)
        ]
        parts = [*numbers, *arrays, *(["binned=True"] if self.binned else [])]
        return f"{type(self).__name__}({', '.join(parts)})"


def checked_resolution(resolution: object, most: int) -> int:
    """The number of steps along an axis, if the result would be of a sensible size."""
    steps = checks.whole("resolution", resolution, 1)
    if steps > most:
        raise InputError(f"resolution is {steps:,}, but this curve allows at most {most:,} steps.")
    return steps


def rate(part: Floats, whole: Floats | float) -> Floats:
    """`part / whole`, which is NaN where there is nothing to divide by."""
    return part / np.where(whole > 0, whole, np.nan)
