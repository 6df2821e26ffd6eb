"""The names that annotate arrays with their shapes, as in ``Float[Array, "point flavour"]``."""

from dataclasses import is_dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from jaxtyping import Bool, Float, Int, Shaped
else:  # No shape is checked at run time, and jaxtyping would take a fifth of a short command.

    class Shaped:
        """An array with a shape, which stands for the array's own type."""

        def __class_getitem__(cls, array_and_shape: tuple[type, str]) -> type:
            return array_and_shape[0]

    Bool = Float = Int = Shaped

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
