"""The backend's functions, in TensorFlow."""

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array, Tensor
from nnpdf_tools.console import silenced
from nnpdf_tools.storage.hdf5 import ALIGNMENT
from nnpdf_tools.training.backend import programs

os.environ["TF_XLA_FLAGS"] = f"{os.environ.get('TF_XLA_FLAGS', '')} {programs.xla_flags()}".strip()

# Hide these: TensorFlow and Keras do not need them, but would spend two seconds importing them.
_unused = {"jax", "matplotlib", "pandas", "scipy.signal"} - set(sys.modules)
sys.modules.update(dict.fromkeys(_unused))  # type: ignore[arg-type]
with silenced():  # on some processors it logs before its log level takes effect
    import tensorflow as tf  # it imports Keras

for _name in _unused:
    del sys.modules[_name]

tf.get_logger().setLevel("ERROR")  # it would warn that each methodology compiles anew


def start() -> list[Any]:
    """Set the framework up for one core, and return the GPUs."""
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    # TF32 keeps only ten bits of each number, which would change fits.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    return list(tf.config.list_physical_devices("GPU"))


def take(gpu: Any) -> None:
    """Use only this GPU, and claim its memory only as it is needed."""
    tf.config.set_visible_devices(gpu, "GPU")
    tf.config.experimental.set_memory_growth(gpu, True)


def allow_double(_: bool) -> None:
    """Do nothing, since TensorFlow always allows double precision."""


def tensor(array: Array) -> Tensor:
    """Put an array on the device."""
    if isinstance(array.base, np.memmap) and array.ctypes.data % ALIGNMENT == 0:
        # No copy on a CPU, so all the ranks of a node read the same pages of the file.
        return tf.identity(tf.experimental.dlpack.from_dlpack(array.__dlpack__()))
    return tf.constant(array)


def compiled[T](function: Callable[..., T]) -> Callable[..., T]:
    """Compile with XLA, or take the program from the cache. Its arguments must keep their shapes.

    Pass large arrays as arguments: captured ones are copied into the code.
    """
    traced: Any = None

    def call(*arguments: Any) -> T:
        nonlocal traced
        if traced is None:
            compiler = tf.function(function, jit_compile=True, autograph=False)
            traced = compiler.get_concrete_function(*arguments)
            return _first_call(traced, arguments)
        return traced(*arguments)

    return call


def _first_call(traced: Any, arguments: tuple[Any, ...]) -> Any:
    graph = traced.graph.as_graph_def().SerializeToString(deterministic=True)
    key = [
        tf.__git_version__,
        tf.__file__,
        os.environ.get("XLA_FLAGS"),
        np.frombuffer(graph, np.uint8),
    ]
    return programs.compile_and_run(key, lambda: traced(*arguments), tf.errors.OpError)


def repeat[T](step: Callable[[Tensor, T], T], state: T, times: int | Tensor) -> T:
    """Run `state = step(n, state)` for n = 0 to times - 1, as a loop that can be compiled."""
    return tf.while_loop(lambda n, _: n < times, lambda n, s: (n + 1, step(n, s)), (0, state))[1]


def gradient[T](function: Callable[[T], Any], at: T) -> tuple[T, Any]:
    """Return the gradient of the sum of a function's first result, and all its results."""
    with tf.GradientTape() as tape:
        tape.watch(at)
        results = function(at)
    return tape.gradient(results[0], at, unconnected_gradients="zero"), results


def gather(rows: Tensor, indices: Array | Tensor) -> Tensor:
    """Return rows[indices], for indices that are in range and not negative."""
    return tf.gather(rows, indices)
