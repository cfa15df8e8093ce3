"""Names for the array types that cross module boundaries, and the way to them from pandas."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]
HashArray = NDArray[np.uint64]

Scale = Literal["link", "response"]


def as_floats(values: Any) -> FloatArray:
    """The numbers in a pandas column or table, with NaN for every kind of missing value."""
    return values.to_numpy(np.float64, na_value=np.nan)
