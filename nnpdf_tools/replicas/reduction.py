"""Reduce a replica's chi2, with either split, to small quadratic forms.

Thousands of DIS points are linear in a few hundred PDF values, so they span a space of about
250 dimensions. Take as coordinates y a basis of that space, and each non-linear point as it
is. Then the predictions are T = P y, and the chi2 of any subset of the points or modes is

    |W (P y - D)|^2 = d^T G d,    d = (y - centre, 1),    G = Z^T Z,    Z = W (P, P centre - D),

where W whitens that subset: W^T W is its inverse covariance. The centre is near the data, so
single precision loses nothing to cancellations. The coordinates depend on no measured value, so
fits to different data or to different subsets of them share one stack, and nothing that is held
out can reach a fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from nnpdf_tools.arrays import Array, Bool, Float, Int
from nnpdf_tools.data.covariance import Block
from nnpdf_tools.data.fitted import Data
from nnpdf_tools.replicas.sampling import Sample
from nnpdf_tools.theory.convolution import FIRST_TABLE_ROW, UNIT_ROW, ZERO_ROW, PackedTables

# Directions this much weaker than the strongest are below the rounding of single precision.
_RANK_TOLERANCE = 1e-7
# The most non-linear points in a group, by whether it also has linear ones.
_MOST_NONLINEAR = {False: 95, True: 255}


class Chi2Forms(NamedTuple):
    """One replica's matrices G, for training and validation, in each group of coordinates."""

    centre: Float[Array, "d"]  # the groups in turn, each followed by a 0
    training: tuple[Float[Array, "coordinate+1 coordinate+1"], ...]
    validation: tuple[Float[Array, "coordinate+1 coordinate+1"], ...]
    points: Float[Array, "2"]  # the numbers of training and validation points
    shares: Float[Array, "2"]  # those over the number of all the points
    weight: Float[Array, ""]  # the factor by which the datasets' weights raise the validation chi2


class _Group(NamedTuple):
    """Points that are correlated with none outside, and their coordinates."""

    points: Int[Array, "point"]
    expansion: Float[Array, "point coordinate"]  # P
    projection: Float[Array, "coordinate point"]  # from predictions to coordinates


@dataclass(frozen=True)
class Reduction:
    """The FK tables in reduced coordinates, and the groups of points that these describe.

    `tables` predicts each group's coordinates and a 1, and then the constraints.
    """

    tables: PackedTables
    groups: list[_Group]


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
        return self._by_points(np.hstack([self.expansion, offset]), chosen)

    def expected_chi2(self, sample: Sample, chosen: Bool[Array, "point"]) -> float:
        """Return tr(C_w^-1 C), the mean weighted chi2 of noise that has the data's errors."""
        if np.ptp(weights := sample.weights[self.block.points]) == 0:
            return float(weights[chosen].sum())
        root = self.block.unweighted_root(weights)
        z = self.block.whiten(root)[chosen] if sample.by_modes else self._by_points(root, chosen)
        return float(np.sum(z**2))

    def _by_points(self, shifts: Float[Array, "point n"], chosen: Bool[Array, "point"]) -> Array:
        """Whiten shifts with the covariance of the chosen points alone.

        The sub-matrix is cut out and then inverted: the other points are marginalised over.
        """
        root = cholesky(self.block.correlation[chosen][:, chosen], lower=True, check_finite=False)
        scaled = shifts[chosen] / self.block.sigma[chosen, None]
        return np.asarray(solve_triangular(root, scaled, lower=True, check_finite=False))


class ReducedData:
    """Data in the coordinates of a reduction.

    `guess` is a rough prediction of all the points, which sets the centre.
    """

    def __init__(self, reduction: Reduction, data: Data, guess: Float[Array, "point"]) -> None:
        self._included = data.included
        self._centres = [group.projection @ guess[group.points] for group in reduction.groups]
        self._groups = [
            [
                _Part(block, rows, rows @ centre)
                for block in data.blocks
                if block.points[0] in group.points
                for rows in [group.expansion[np.searchsorted(group.points, block.points)]]
            ]
            for group, centre in zip(reduction.groups, self._centres, strict=True)
        ]

    @cached_property
    def centre(self) -> Float[Array, "d"]:
        """The coordinates of the guess: the groups in turn, each followed by a 0."""
        return np.concatenate([np.append(centre, 0) for centre in self._centres])

    def whitened(self, shifts: Float[Array, "d n"]) -> Float[Array, "mode n"]:
        """Express shifts of the coordinates as eigenmodes of the data, of unit variance."""
        pieces = np.split(shifts, np.cumsum([len(centre) + 1 for centre in self._centres]))
        groups = zip(self._groups, pieces, strict=False)
        return np.vstack([part.modes @ piece[:-1] for group, piece in groups for part in group])

    def chi2_forms(self, sample: Sample) -> Chi2Forms:
        """Return the matrices G for one replica's pseudodata and split.

        With no validation points, the training chi2 stands in for the validation chi2.
        """
        validation = self._included & ~(sample.training | sample.unused)
        subsets = (sample.training, validation if validation.any() else sample.training)

        def form(group: list[_Part], size: int, subset: Bool[Array, "point"]) -> Array:
            rows = [part.whitened(sample, subset[part.block.points]) for part in group]
            z = np.vstack([np.empty((0, size + 1)), *rows])
            return np.asarray(z.T @ z)

        groups = list(zip(self._groups, map(len, self._centres), strict=True))
        first, second = (tuple(form(*group, subset) for group in groups) for subset in subsets)
        points, parts = np.sum(subsets, 1, dtype=float), chain.from_iterable(self._groups)
        expected = sum(part.expected_chi2(sample, subsets[1][part.block.points]) for part in parts)
        return Chi2Forms(
            self.centre,
            first,
            second,
            points,
            points / self._included.sum(),
            np.array(expected / points[1]),
        )


def reduce_tables(tables: PackedTables, blocks: Sequence[Int[Array, "point"]]) -> Reduction:
    """Find the reduced coordinates, and make tables that predict them.

    `tables` predicts the data and then the constraints. No covariance may link two `blocks`.
    """
    size = sum(map(len, blocks))
    linear = tables.is_linear()[:size]
    basis, expansion, projection = _linear_space(tables, linear)
    tables, basis_points = _with_basis(tables, basis)
    groups, predicted = [], []
    for points in _grouped(blocks, linear):
        rank, own = len(basis) if linear[points].any() else 0, points[~linear[points]]
        itself = points[:, None] == own
        groups.append(
            _Group(
                points,
                np.hstack([expansion[points, :rank], itself]),
                np.vstack([projection[:rank, points], itself.T]),
            )
        )
        predicted += [basis_points[:rank], own, basis_points[-1:]]
    constraints = np.arange(size, basis_points[0])
    return Reduction(_only(tables, np.concatenate([*predicted, constraints])), groups)


def _linear_space(
    tables: PackedTables, linear: Bool[Array, "point"]
) -> tuple[Float[Array, "rank column"], Float[Array, "point rank"], Float[Array, "rank point"]]:
    """Return the matrices that give y from f, T from y, and y from T.

    The linear rows are A = diag(t) U S V^T / e, where e is the rough size of a PDF at each node
    and t that of each prediction. Then y = S V^T f / e, and T = t U y.
    """
    rows = np.zeros((len(linear), tables.linear.shape[1]))
    rows[linear] = tables.linear[tables.numerator[: len(linear)][linear] - FIRST_TABLE_ROW]
    e = np.repeat(tables.x**-0.15 * (1 - tables.x) ** 3, rows.shape[1] // len(tables.x))
    t = np.where(rows.any(axis=1), np.abs(rows) @ e, 1.0)
    scaled = rows * e / t[:, None]
    _, s, vt = np.linalg.svd(np.linalg.qr(scaled, mode="r"), full_matrices=False)
    s, vt = (part[s > _RANK_TOLERANCE * s[0]] for part in (s, vt))
    u = scaled @ vt.T / s
    return s[:, None] * vt / e, t[:, None] * u, u.T / t


def _grouped(
    blocks: Sequence[Int[Array, "point"]], linear: Bool[Array, "point"]
) -> list[Int[Array, "point"]]:
    """Gather blocks into groups whose matrices G stay small, however many data there are.

    Those with linear points go together, since they share the coordinates of the basis.
    """

    def nonlinear(*blocks: Int[Array, "point"]) -> int:
        return sum(int(np.sum(~linear[block])) for block in blocks)

    kinds: dict[bool, list[list[Array]]] = {True: [], False: []}
    for block in sorted(blocks, key=nonlinear, reverse=True):
        has_basis = bool(linear[block].any())
        for group in kinds[has_basis]:
            if not nonlinear(block) or nonlinear(*group, block) <= _MOST_NONLINEAR[has_basis]:
                group.append(block)
                break
        else:
            kinds[has_basis].append([block])
    return [np.sort(np.concatenate(group)) for groups in kinds.values() for group in groups]


def _with_basis(
    tables: PackedTables, basis: Float[Array, "rank column"]
) -> tuple[PackedTables, Int[Array, "rank+1"]]:
    """Return tables that also predict the basis and then a 1, and the numbers of those points."""
    old, first = tables.terms(), FIRST_TABLE_ROW + len(tables.linear)
    rows = np.append(first + np.arange(len(basis)), UNIT_ROW)
    terms = np.hstack(
        [old + len(basis) * (old >= first), np.broadcast_arrays(rows, ZERO_ROW, UNIT_ROW)]
    )
    longer = tables.with_rows(np.vstack([tables.linear, basis]), terms)
    return longer, old.shape[1] + np.arange(len(rows))


def _only(tables: PackedTables, points: Int[Array, "chosen"]) -> PackedTables:
    """Return tables that predict these points, with no unused linear row."""
    terms, first_quadratic = tables.terms()[:, points], FIRST_TABLE_ROW + len(tables.linear)
    used = np.unique(terms[(terms >= FIRST_TABLE_ROW) & (terms < first_quadratic)])
    renumbered = np.select(
        [terms < FIRST_TABLE_ROW, terms < first_quadratic],
        [terms, FIRST_TABLE_ROW + np.searchsorted(used, terms)],
        terms - len(tables.linear) + len(used),
    )
    return tables.with_rows(tables.linear[used - FIRST_TABLE_ROW], renumbered)
