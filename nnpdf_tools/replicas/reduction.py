"""Reduce a replica's chi2, with either split, to small quadratic forms.

Thousands of DIS points are linear in a few hundred PDF values, so they span a space of about
270 dimensions. Take as coordinates y a basis of that space, and each non-linear point as it
is. Then the predictions are T = P y, and the chi2 of any subset of the points or modes is

    |W (P y - D)|^2 = d^T G d,    d = (y - centre, 1),    G = Z^T Z,    Z = W (P, P centre - D),

where W whitens that subset. The basis is orthonormal after whitening, and the centre is near the
data, so single precision loses nothing to cancellations.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from nnpdf_tools.arrays import Array, Bool, Float, Int
from nnpdf_tools.data.covariance import Block, Data
from nnpdf_tools.replicas.sampling import Sample
from nnpdf_tools.theory.convolution import FIRST_TABLE_ROW, UNIT_ROW, ZERO_ROW, Convolution

# Directions this much weaker than the strongest are below the rounding of single precision.
_RANK_TOLERANCE = 1e-7
_GROUP_POINTS = 96


class Chi2Forms(NamedTuple):
    """One replica's matrices G, for training and validation, in each group of coordinates."""

    matrices: tuple[Float[Array, "coordinate+1 2 coordinate+1"], ...]
    points: Float[Array, "2"]  # how many train, and how many validate


@dataclass(frozen=True)
class _Part:
    """The rows of P for one covariance block, in the coordinates of its group."""

    block: Block
    expansion: Float[Array, "point coordinate"]
    centre: Float[Array, "point"]

    @cached_property
    def modes(self) -> Float[Array, "mode coordinate"]:
        return self.block.whiten(self.expansion)

    def whitened(self, sample: Sample, chosen: Bool[Array, "point"]) -> Float[Array, "chosen z"]:
        """Return this block's rows of Z."""
        block = self.block
        offset = (self.centre - sample.target[block.points])[:, None]
        if sample.by_modes:
            return np.hstack([self.modes[chosen], block.whiten(offset)[chosen]])
        # The sub-matrix is cut out and then inverted: the other points are marginalised over.
        root = cholesky(block.correlation[chosen][:, chosen], lower=True, check_finite=False)
        scaled = np.hstack([self.expansion[chosen], offset[chosen]]) / block.sigma[chosen, None]
        return np.asarray(solve_triangular(root, scaled, lower=True, check_finite=False))


@dataclass(frozen=True)
class Reduction:
    """`tables` predicts the coordinates, group after group, and then the constraints."""

    tables: Convolution
    centre: Float[Array, "coordinate"]
    groups: list[list[_Part]]

    def chi2_forms(self, sample: Sample) -> Chi2Forms:
        """With no validation points, the training chi2 stands in for their chi2."""
        subsets = (sample.training, sample.training if sample.training.all() else ~sample.training)

        def form(group: list[_Part], subset: Bool[Array, "point"]) -> Array:
            z = np.vstack([part.whitened(sample, subset[part.block.points]) for part in group])
            return np.asarray(z.T @ z)

        return Chi2Forms(
            tuple(
                np.stack([form(group, subset) for subset in subsets], 1) for group in self.groups
            ),
            np.sum(subsets, axis=1, dtype=float),
        )


def reduce_data(tables: Convolution, data: Data, guess: Float[Array, "point"]) -> Reduction:
    """`tables` predicts the data and then the constraints; `guess` is any fair prediction."""
    size = len(data.central)
    linear = tables.is_linear()[:size]
    basis, expansion, linear_centre = _linear_space(tables, data, linear, guess)
    groups, centres, nonlinear = [], [linear_centre], []
    for blocks in _group_blocks(data.blocks, linear):
        points = np.concatenate([block.points[~linear[block.points]] for block in blocks])
        rank = len(basis) if linear[np.concatenate([b.points for b in blocks])].any() else 0
        centre = np.concatenate([linear_centre[:rank], guess[points]])
        rows = [
            np.hstack([expansion[b.points, :rank], b.points[:, None] == points]) for b in blocks
        ]
        groups.append([_Part(b, p, p @ centre) for b, p in zip(blocks, rows, strict=True)])
        centres.append(guess[points])
        nonlinear.append(points)
    others = np.concatenate([*nonlinear, np.arange(size, len(tables.numerator))])
    return Reduction(_with_basis(tables, basis, others), np.concatenate(centres), groups)


def _linear_space(
    tables: Convolution, data: Data, linear: Bool[Array, "point"], guess: Float[Array, "point"]
) -> tuple[Float[Array, "rank column"], Float[Array, "point rank"], Float[Array, "rank"]]:
    """With W A = Q S V^T for the linear rows A, return y = S V^T f, P = A V / S and the centre."""
    rows = np.zeros((len(linear), tables.linear.shape[1]))
    rows[linear] = tables.linear[tables.numerator[: len(linear)][linear] - FIRST_TABLE_ROW]
    with_guess = np.column_stack([rows, guess * linear])
    whitened = np.vstack([block.whiten(with_guess[block.points]) for block in data.blocks])
    triangle = np.asarray(np.linalg.qr(whitened, mode="r"))
    q, s, vt = np.linalg.svd(triangle[:, :-1], full_matrices=False)
    kept = s > _RANK_TOLERANCE * s[0]
    return s[kept, None] * vt[kept], rows @ vt[kept].T / s[kept], triangle[:, -1] @ q[:, kept]


def _group_blocks(blocks: tuple[Block, ...], linear: Bool[Array, "point"]) -> list[list[Block]]:
    """Blocks with linear points share coordinates and come first; the rest go in small batches."""
    groups: list[list[Block]] = []
    by_size = sorted(blocks, key=lambda block: -len(block.points))
    for block in (block for block in by_size if not linear[block.points].any()):
        for group in groups:
            if sum(len(b.points) for b in (*group, block)) <= _GROUP_POINTS:
                group.append(block)
                break
        else:
            groups.append([block])
    shared = [block for block in blocks if linear[block.points].any()]
    return [shared, *groups] if shared else groups


def _with_basis(
    tables: Convolution, basis: Float[Array, "rank column"], others: Int[Array, "point"]
) -> Convolution:
    """Return tables that predict the basis and then the other points, with no unused row."""
    terms = np.stack([tables.numerator, tables.subtracted, tables.denominator])[:, others]
    first_quadratic = FIRST_TABLE_ROW + len(tables.linear)
    used = np.unique(terms[(terms >= FIRST_TABLE_ROW) & (terms < first_quadratic)])
    linear = np.vstack([basis, tables.linear[used - FIRST_TABLE_ROW]])
    renumbered = np.select(
        [terms < FIRST_TABLE_ROW, terms < first_quadratic],
        [terms, FIRST_TABLE_ROW + len(basis) + np.searchsorted(used, terms)],
        terms - len(tables.linear) + len(linear),
    )
    leading = np.broadcast_arrays(FIRST_TABLE_ROW + np.arange(len(basis)), ZERO_ROW, UNIT_ROW)
    return Convolution(
        tables.x, linear, tables.quadratic, *np.hstack([leading, renumbered]).astype(np.int32)
    )
