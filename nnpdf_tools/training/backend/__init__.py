"""All that the trainer needs from a framework: devices, compilation and gradients.

It is TensorFlow, unless KERAS_BACKEND is jax.
"""

from functools import cache
from importlib.util import find_spec
from socket import gethostname

import numpy as np

from nnpdf_tools.arrays import Array, Tensor
from nnpdf_tools.errors import InputError
from nnpdf_tools.launcher import given_gpus
from nnpdf_tools.memory_limits import backend_name

NAME = backend_name()

if NAME == "jax":
    if not find_spec("jax"):
        raise InputError("KERAS_BACKEND is jax, which is not installed. Install it, or unset that.")
    from nnpdf_tools.training.backend import with_jax as framework
else:
    from nnpdf_tools.training.backend import with_tensorflow as framework  # type: ignore[no-redef]

import keras  # noqa: E402 (after the framework, which imports it faster)

compiled, gradient, repeat = framework.compiled, framework.gradient, framework.repeat
gather = framework.gather


def use_device(rank_in_node: int) -> str:
    """Do as `take_device`, and return only the kind of device: "CPU" or "GPU"."""
    return take_device(rank_in_node).split()[0]


@cache
def take_device(rank_in_node: int) -> str:
    """Take one core, and one GPU if there are any. Call this before any other function here.

    Return the device's name, such as "CPU" or "GPU 1". Ranks that outnumber the GPUs share them,
    so memory is taken only as it is needed.
    """
    if gpus := framework.start():
        framework.take(gpus[number := rank_in_node % len(gpus)])
        return f"GPU {number}"
    if setting := given_gpus():
        extra = "jax-cuda" if NAME == "jax" else "cuda"
        raise InputError(
            f"This job was given GPUs on {gethostname()} ({setting}), but {NAME} finds none that "
            f"it can use. Install nnpdf-tools with its {extra} extra, and check the driver with "
            "nvidia-smi. To train on the CPU, put `env CUDA_VISIBLE_DEVICES=` before nnpdf."
        )
    return "CPU"


def use_precision(double: bool) -> None:
    """Set the working precision: float64 if `double`, and else float32."""
    framework.allow_double(double)
    keras.config.set_floatx("float64" if double else "float32")


def floats(tensor: Tensor) -> Tensor:
    """Cast a tensor to the working precision."""
    return keras.ops.cast(tensor, keras.config.floatx())


def rounded(array: Array) -> Array:
    """Return floats in the working precision, and anything else as it is."""
    array = np.asarray(array)
    return array.astype(keras.config.floatx(), copy=False) if array.dtype.kind == "f" else array


def to_device[T](tree: T) -> T:
    """Turn nested arrays into tensors, in the working precision."""
    return keras.tree.map_structure(lambda array: framework.tensor(rounded(array)), tree)


def to_host[T](tree: T) -> T:
    """Copy nested tensors into numpy arrays."""
    return keras.tree.map_structure(np.array, tree)
