"""Names for the array types that the stages pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs do not say which dtype a function returns, so the name has to.
Bytes = NDArray[Any]
Floats = NDArray[Any]
Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Records = NDArray[Any]
