"""The backend's functions, in TensorFlow."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from nnpdf_tools.arrays import Array, Tensor

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import tensorflow as tf

tf.get_logger().setLevel("ERROR")  # it would warn that each methodology compiles anew

T = TypeVar("T")

_ALIGNMENT = 64  # what TensorFlow demands of memory that it does not own


def start() -> list[Any]:
    """Set the framework up for one core, and return the GPUs."""
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.config.experimental.enable_tensor_float_32_execution(False)  # ten bits would change fits
    if tf.__version__.startswith("2.22."):
        # On these shapes XLA's own kernels are twice as fast as the YNNPACK ones that it prefers.
        # A flag that XLA does not know is fatal, so only a version that has it gets it.
        flags = os.environ.get("XLA_FLAGS", "")
        os.environ["XLA_FLAGS"] = f"--xla_cpu_experimental_ynn_fusion_type= {flags}"
    return list(tf.config.list_physical_devices("GPU"))


def take(gpu: Any) -> None:
    tf.config.set_visible_devices(gpu, "GPU")
    tf.config.experimental.set_memory_growth(gpu, True)


def allow_double(_: bool) -> None:
    """TensorFlow always does."""


def tensor(array: Array) -> Tensor:
    if isinstance(array.base, np.memmap) and array.ctypes.data % _ALIGNMENT == 0:
        # No copy on a CPU, so all the ranks of a node read the same pages of the file.
        return tf.identity(tf.experimental.dlpack.from_dlpack(array.__dlpack__()))
    return tf.constant(array)


def compiled(function: Callable[..., T]) -> Callable[..., T]:
    """Compile with XLA. Pass large arrays as arguments: captured ones are copied into the code."""
    return tf.function(function, jit_compile=True, autograph=False)


def repeat(step: Callable[[T], T], state: T, times: int) -> T:
    _, state = tf.while_loop(lambda n, _: n < times, lambda n, s: (n + 1, step(s)), (0, state))
    return state


def gradient(function: Callable[[T], Any], at: T) -> tuple[T, Any]:
    """Differentiate the sum of the first of a function's results, and pass them all on."""
    with tf.GradientTape() as tape:
        tape.watch(at)
        results = function(at)
    return tape.gradient(results[0], at), results
