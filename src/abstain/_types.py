"""Names for the array types that the package passes around."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

Floats: TypeAlias = "NDArray[np.float64]"
Ints: TypeAlias = "NDArray[np.integer[Any]]"
Bools: TypeAlias = "NDArray[np.bool_]"
Array: TypeAlias = "NDArray[Any]"

LARGEST = float(np.finfo(np.float64).max)
"""Infinite scores count as this, with their sign, when fitting and when deciding."""


def added_up(index: Ints, values: Array, size: int = 0) -> Floats:
    """The sum of the values at each index, for at least `size` indices."""
    return np.bincount(index, values, size).astype(np.float64, copy=False)
