"""The names that annotate arrays with their shapes, as in ``Float[Array, "point flavour"]``."""

from dataclasses import is_dataclass
from typing import Any, TypeAlias

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

__all__ = ["Array", "Bool", "Float", "Int", "Shaped", "Tensor", "read_only"]


Array: TypeAlias = np.ndarray
Tensor: TypeAlias = Any  # the array type of the Keras backend


def read_only[T](value: T) -> T:
    """Lock every array in a nest of sequences, mappings and dataclasses, and return the nest."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    elif is_dataclass(value) or isinstance(value, dict):
        read_only(list((value if isinstance(value, dict) else vars(value)).values()))
    elif isinstance(value, list | tuple):
        for inner in value:
            read_only(inner)
    return value
