"""Aliases of NumPy array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
# The elements are `str`, but the dtype is either fixed-width Unicode or object.
StringArray = NDArray[Any]
