"""The names that annotate arrays with their shapes, as in ``Float[Array, "point flavour"]``."""

from typing import Any, TypeAlias

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

__all__ = ["Array", "Bool", "Float", "Int", "Shaped", "Tensor"]

Array: TypeAlias = np.ndarray
Tensor: TypeAlias = Any  # the array type of the Keras backend
