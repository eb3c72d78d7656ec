"""Names for array types, and the three states of a sampled history."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]

type Histories = NDArray[np.int8]
"""(peers, samples) of UP, DOWN or UNKNOWN. Sample k is taken at time k * interval."""

UP = 1
DOWN = 0
UNKNOWN = -1
