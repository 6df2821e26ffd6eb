"""The convolution of FK tables with PDFs, written once for both numpy and the trainer."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from types import ModuleType
from typing import NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Bool, Float, Int, Tensor

# A row of 0 and a row of 1 come first, for points with nothing to subtract or to divide by.
ZERO_ROW, UNIT_ROW, FIRST_TABLE_ROW = 0, 1, 2


class HadronicTables(NamedTuple):
    """Hadronic rows as symmetric quadratic forms f.S.f, on the columns that they depend on."""

    columns: Int[Array, "n"]
    matrices: Float[Array, "row n n"]


class PackedTables(NamedTuple):
    """The FK tables of many observables, acting on one vector of x f per (x node, flavour).

    The rows are the constants 0 and 1, then those of `linear`, then those of each of `quadratic`.
    Each point is (numerator - |subtracted|) / denominator, with these row numbers.
    """

    x: Float[Array, "x"]
    uses: Int[Array, "x"]  # how many tables depend on each node
    linear: Float[Array, "row column"]
    quadratic: tuple[HadronicTables, ...]
    numerator: Int[Array, "point"]
    subtracted: Int[Array, "point"]
    denominator: Int[Array, "point"]

    def terms(self) -> Int[Array, "3 point"]:
        """Return the row numbers of each point's numerator, subtracted term and denominator."""
        return np.stack([self.numerator, self.subtracted, self.denominator])

    def with_rows(
        self, linear: Float[Array, "row column"], terms: Int[Array, "3 point"]
    ) -> "PackedTables":
        """Return tables with other linear rows and other points, but the same hadronic rows."""
        return PackedTables(self.x, self.uses, linear, self.quadratic, *terms.astype(np.int32))

    def is_linear(self) -> Bool[Array, "point"]:
        """Tell which points are plain rows of `linear`."""
        plain = (self.subtracted == ZERO_ROW) & (self.denominator == UNIT_ROW)
        return np.asarray(plain & (self.numerator < FIRST_TABLE_ROW + len(self.linear)))

    def hadronic_ratios(self) -> Int[Array, "ratio"]:
        """Return the points that are ratios of hadronic rows alone."""
        terms = self.terms()
        is_hadronic = terms >= FIRST_TABLE_ROW + len(self.linear)
        return np.flatnonzero(
            is_hadronic[0] & is_hadronic[2] & (is_hadronic[1] | (terms[1] == ZERO_ROW))
        )


class ArrayOps(NamedTuple):
    """The array operations to convolve with."""

    ops: ModuleType  # numpy, or keras.ops
    constant: Callable[[Tensor], Tensor]  # hides a value from differentiation
    product: Callable[[Tensor, Tensor], Tensor]  # of a fixed matrix and the PDFs
    take: Callable[[Tensor, Array, int], Tensor]  # rows by number, of which so many are constants


_NUMPY = ArrayOps(np, np.asarray, np.matmul, lambda rows, indices, _: rows[indices])


class Tangents(NamedTuple):
    """The hadronic rows to first order around a PDF a, the anchor. With the slopes u = S.a,

        f.S.f = u.(2 f - a) + (f - a).S.(f - a)

    exactly, and the first order leaves out the last term.
    """

    anchor: Float[Tensor, "x flavour pdf"]
    slopes: tuple[Float[Tensor, "pdf row n"], ...]


def tangents_at(
    tables: PackedTables, xf: Float[Tensor, "x flavour pdf"], ops: ModuleType = np
) -> Tangents:
    """Return the tangents at these PDFs. Only this makes a pass through the hadronic tables."""
    f, slopes = ops.reshape(xf, (-1, xf.shape[-1])), []
    for columns, matrices in tables.quadratic:
        count, n, _ = matrices.shape
        u = ops.matmul(ops.reshape(matrices, (-1, n)), ops.take(f, columns, axis=0))
        slopes.append(ops.transpose(ops.reshape(u, (count, n, -1)), (2, 0, 1)))
    return Tangents(xf, tuple(slopes))


def convolve(
    tables: PackedTables,
    xf: Float[Tensor, "x flavour pdf"],
    array_ops: ArrayOps = _NUMPY,
    tangents: Tangents | None = None,
) -> Float[Tensor, "point pdf"]:
    """Predict every point for each PDF: exactly, or with `tangents` to first order.

    The tangents at the PDF itself give its exact value and gradient, with no second pass.
    """
    ops, constant, product, take = array_ops
    anchor, slopes = tangents or tangents_at(tables, constant(xf), ops)
    f, mirrored = (ops.reshape(pdfs, (-1, xf.shape[-1])) for pdfs in (xf, 2 * xf - anchor))
    parts = [ops.zeros_like(f[:1]), ops.ones_like(f[:1])]
    if tables.linear.shape[0]:  # XLA cannot differentiate an empty product
        parts.append(product(tables.linear, f))
    if slopes:
        columns = np.concatenate([forms.columns for forms in tables.quadratic])
        local = ops.transpose(take(mirrored, columns, 0))[:, None]
        blocks = tuple(ops.swapaxes(u, 1, 2) for u in slopes)
        parts.append(ops.transpose(block_product(local, blocks, ops)[:, 0]))
    rows = ops.concatenate(parts, axis=0)
    return combined(rows, tables.terms(), array_ops)


def combined(
    rows: Float[Tensor, "row pdf"], terms: Int[Array, "3 point"], array_ops: ArrayOps
) -> Float[Tensor, "point pdf"]:
    """Return (numerator - |subtracted|) / denominator, where `terms` has those rows' numbers."""
    taken = array_ops.take(rows, terms.ravel(), FIRST_TABLE_ROW)
    numerator, subtracted, denominator = array_ops.ops.split(taken, 3)
    return (numerator - array_ops.ops.abs(subtracted)) / denominator


def block_product(
    vectors: Float[Tensor, "pdf vector n"], blocks: tuple[Tensor, ...], ops: ModuleType
) -> Float[Tensor, "pdf vector m"]:
    """Multiply each PDF's vectors by its own block-diagonal matrix."""
    edges = pairwise(accumulate((block.shape[1] for block in blocks), initial=0))
    pieces = (vectors[:, :, start:stop] for start, stop in edges)
    return ops.concatenate(list(map(ops.matmul, pieces, blocks)), axis=2)
