"""Random numbers inside the compiled loop, which depend only on a replica's key and its step."""

from math import prod

from keras import ops

from nnpdf_tools.arrays import Float, Int, Tensor
from nnpdf_tools.training import backend

_BITS = 23


def uniform(
    key: Int[Tensor, "replica"], step: Int[Tensor, "replica"], purpose: int, shape: tuple[int, ...]
) -> Float[Tensor, "replica *shape"]:
    """Return uniform random numbers in (0, 1), by hashing a counter.

    A framework's own generator serves the whole stack, so a replica would depend on its slot.
    """
    first = _mixed(_mixed(key + purpose) + step)[:, None]
    second = _mixed(first + key[:, None])
    bits = _mixed(_mixed(ops.bitwise_xor(ops.arange(prod(shape), dtype="int32"), first)) + second)
    fraction = (backend.floats(ops.bitwise_and(bits, 2**_BITS - 1)) + 0.5) / 2**_BITS
    return ops.reshape(fraction, (-1, *shape))


def _mixed(h: Int[Tensor, "..."]) -> Int[Tensor, "..."]:
    """Scramble bits with the finaliser of MurmurHash3, on signed integers that wrap around."""
    for shift, factor in ((16, 0x85EBCA6B - 2**32), (13, 0xC2B2AE35 - 2**32), (16, 1)):
        high = ops.bitwise_and(ops.right_shift(h, shift), 2 ** (32 - shift) - 1)
        h = ops.bitwise_xor(h, high) * factor
    return h
