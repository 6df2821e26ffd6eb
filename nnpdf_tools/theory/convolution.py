"""From a PDF to predictions: the one convolution, for numpy and for the trainer alike."""

from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Bool, Float, Int, Tensor

# Two rows stand before those of the tables, for the points that lack a term.
ZERO_ROW, UNIT_ROW, FIRST_TABLE_ROW = 0, 1, 2


class Forms(NamedTuple):
    """Hadronic rows as symmetric quadratic forms f.S.f, on the columns that they depend on."""

    columns: Int[Array, "n"]
    matrices: Float[Array, "row n n"]


class Convolution(NamedTuple):
    """The FK tables of many observables, acting on one vector of x f per (x node, flavour).

    The rows are numbered 0, 1, then those of `linear`, then those of each of `quadratic`.
    Each point is (numerator - |subtracted|) / denominator, with these row numbers.
    """

    x: Float[Array, "x"]
    uses: Int[Array, "x"]  # how many tables depend on each node
    linear: Float[Array, "row column"]
    quadratic: tuple[Forms, ...]
    numerator: Int[Array, "point"]
    subtracted: Int[Array, "point"]
    denominator: Int[Array, "point"]

    def is_linear(self) -> Bool[Array, "point"]:
        """Tell which points are plain rows of `linear`."""
        plain = (self.subtracted == ZERO_ROW) & (self.denominator == UNIT_ROW)
        return np.asarray(plain & (self.numerator < FIRST_TABLE_ROW + len(self.linear)))


class Algebra(NamedTuple):
    """The array operations to convolve with."""

    ops: ModuleType  # numpy, or keras.ops
    constant: Callable[[Tensor], Tensor]  # hides a value from differentiation
    product: Callable[[Tensor, Tensor], Tensor]  # of a fixed matrix and the PDFs


_NUMPY = Algebra(np, np.asarray, np.matmul)


def convolve(
    tables: Convolution, xf: Float[Tensor, "x flavour pdf"], algebra: Algebra = _NUMPY
) -> Float[Tensor, "point pdf"]:
    """Predict every point for each PDF."""
    ops, constant, product = algebra
    f = ops.reshape(xf, (-1, xf.shape[-1]))
    parts = [ops.zeros_like(f[:1]), ops.ones_like(f[:1])]
    if tables.linear.shape[0]:  # XLA cannot differentiate an empty product
        parts.append(product(tables.linear, f))
    for columns, matrices in tables.quadratic:
        count, n, _ = matrices.shape
        local = ops.take(f, columns, axis=0)
        u = ops.reshape(ops.matmul(ops.reshape(matrices, (-1, n)), constant(local)), (count, n, -1))
        # S is symmetric, so f.S.f = f.u has the gradient 2u: differentiating it this way
        # needs no second pass through the tables.
        parts.append(ops.sum(u * (2 * local - constant(local)), axis=1))
    rows = ops.concatenate(parts, axis=0)
    numerator, subtracted, denominator = (
        ops.take(rows, term, axis=0)
        for term in (tables.numerator, tables.subtracted, tables.denominator)
    )
    return (numerator - ops.abs(subtracted)) / denominator
