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
