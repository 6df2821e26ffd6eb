"""The backend's functions, in TensorFlow."""

import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from nnpdf_tools.arrays import Array, Tensor
from nnpdf_tools.storage.hdf5 import ALIGNMENT

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

# TensorFlow and Keras do without these, but spend two seconds on them where they are installed.
_unused = {"jax", "matplotlib", "pandas", "scipy.signal"} - set(sys.modules)
sys.modules.update(dict.fromkeys(_unused))  # type: ignore[arg-type]
import tensorflow as tf  # noqa: E402 (it imports Keras)

for _name in _unused:
    del sys.modules[_name]

tf.get_logger().setLevel("ERROR")  # it would warn that each methodology compiles anew

T = TypeVar("T")

_XLA_FLAGS = (
    # On these shapes YNNPACK is the fastest at matrix products, and slow at all else.
    "--xla_cpu_experimental_ynn_fusion_type=individual_dot",
    # The newer emitters take half as long again to compile, and 400 MB more.
    "--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters=true",
    # Our sums are short. Splitting each in two gains no precision, and compiles two kernels.
    "--xla_disable_hlo_passes=tree_reduction_rewriter",
)


def start() -> list[Any]:
    """Set the framework up for one core, and return the GPUs."""
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.config.experimental.enable_tensor_float_32_execution(False)  # ten bits would change fits
    if tf.__version__.startswith("2.22."):  # a flag that XLA does not know is fatal
        os.environ["XLA_FLAGS"] = " ".join([*_XLA_FLAGS, os.environ.get("XLA_FLAGS", "")])
    return list(tf.config.list_physical_devices("GPU"))


def take(gpu: Any) -> None:
    tf.config.set_visible_devices(gpu, "GPU")
    tf.config.experimental.set_memory_growth(gpu, True)


def allow_double(_: bool) -> None:
    """TensorFlow always does."""


def tensor(array: Array) -> Tensor:
    if isinstance(array.base, np.memmap) and array.ctypes.data % ALIGNMENT == 0:
        # No copy on a CPU, so all the ranks of a node read the same pages of the file.
        return tf.identity(tf.experimental.dlpack.from_dlpack(array.__dlpack__()))
    return tf.constant(array)


def compiled(function: Callable[..., T]) -> Callable[..., T]:
    """Compile with XLA. Pass large arrays as arguments: captured ones are copied into the code."""
    return tf.function(function, jit_compile=True, autograph=False)


def repeat(step: Callable[[Tensor, T], T], state: T, times: int) -> T:
    """Apply `step`, which also gets the number of its turn."""
    return tf.while_loop(lambda n, _: n < times, lambda n, s: (n + 1, step(n, s)), (0, state))[1]


def gradient(function: Callable[[T], Any], at: T) -> tuple[T, Any]:
    """Differentiate the sum of the first of a function's results, and pass them all on."""
    with tf.GradientTape() as tape:
        tape.watch(at)
        results = function(at)
    return tape.gradient(results[0], at), results
