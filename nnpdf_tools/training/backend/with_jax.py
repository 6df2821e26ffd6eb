"""The backend's functions, in JAX."""

from collections.abc import Callable
from typing import Any

import jax

from nnpdf_tools.arrays import Array, Tensor
from nnpdf_tools.errors import InputError


def start() -> list[Any]:
    """Ask for matrix products at full precision, and return the GPUs."""
    jax.config.update("jax_default_matmul_precision", "highest")  # TF32 would change fits
    return [device for device in jax.local_devices() if device.platform == "gpu"]


def take(gpu: Any) -> None:
    """Run on this GPU from now on."""
    jax.config.update("jax_default_device", gpu)


def allow_double(double: bool) -> None:
    """Refuse double precision, which Keras does not keep under JAX."""
    if double:  # Keras would round exp, tanh and sqrt to single precision, with no warning
        raise InputError("double_precision is not possible with KERAS_BACKEND=jax. Unset that.")


def tensor(array: Array) -> Tensor:
    """Put an array on the device."""
    return jax.device_put(array)


def compiled[T](function: Callable[..., T]) -> Callable[..., T]:
    """Compile a function with XLA."""
    return jax.jit(function)


def repeat[T](step: Callable[[Tensor, T], T], state: T, times: int | Tensor) -> T:
    """Run `state = step(n, state)` for n = 0 to times - 1, as a loop that can be compiled."""
    return jax.lax.fori_loop(0, times, step, state)


def gradient[T](function: Callable[[T], Any], at: T) -> tuple[T, Any]:
    """Return the gradient of the sum of a function's first result, and all its results."""

    def with_results(point: T) -> tuple[Tensor, Any]:
        results = function(point)
        return results[0].sum(), results

    return jax.grad(with_results, has_aux=True)(at)


def gather(rows: Tensor, indices: Array | Tensor) -> Tensor:
    """Return rows[indices], for indices that are in range and not negative."""
    return jax.numpy.take(rows, indices, axis=0, mode="clip")
