"""The backend's functions, in JAX."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax

from nnpdf_tools.arrays import Array, Tensor
from nnpdf_tools.errors import InputError

T = TypeVar("T")


def start() -> list[Any]:
    jax.config.update("jax_default_matmul_precision", "highest")  # TF32 would change fits
    return [device for device in jax.local_devices() if device.platform == "gpu"]


def take(gpu: Any) -> None:
    jax.config.update("jax_default_device", gpu)


def allow_double(double: bool) -> None:
    if double:  # Keras would round exp, tanh and sqrt to single precision, without a word
        raise InputError("double_precision is not possible with KERAS_BACKEND=jax. Unset that.")


def tensor(array: Array) -> Tensor:
    return jax.device_put(array)


def compiled(function: Callable[..., T]) -> Callable[..., T]:
    return jax.jit(function)


def repeat(step: Callable[[Tensor, T], T], state: T, times: int) -> T:
    return jax.lax.fori_loop(0, times, step, state)


def gradient(function: Callable[[T], Any], at: T) -> tuple[T, Any]:
    def with_results(point: T) -> tuple[Tensor, Any]:
        results = function(point)
        return results[0].sum(), results

    return jax.grad(with_results, has_aux=True)(at)
