"""The covariance of the data, as the independent blocks that it falls into."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # which imports scipy.sparse only when it is used, so a run opens without it

from nnpdf_tools.arrays import Array, Bool, Float, Int, Shaped
from nnpdf_tools.data.commondata import Measurement
from nnpdf_tools.data.normalised import how_to_cut
from nnpdf_tools.errors import InputError

_SINGULAR = 1e-12
_ROUNDING = 1e-5  # of a matrix that was saved as text, relative to its largest eigenvalue


class SingularCovariance(InputError):
    """Some combination of the points has no error."""


class NegativeCovariance(InputError):
    """Some combination of the points has a negative variance. Only a user's matrix can do that."""


@dataclass(frozen=True)
class Block:
    """One block of the covariance: points that are correlated with none outside it.

        C = diag(sigma) U diag(lambda) U^T diag(sigma)

    It is the correlation matrix that is diagonalised, since the errors span many decades.
    """

    points: Int[Array, "point"]  # positions in the whole data vector
    sigma: Float[Array, "point"]
    eigenvalues: Float[Array, "mode"]
    eigenvectors: Float[Array, "point mode"]

    @cached_property
    def correlation(self) -> Float[Array, "point point"]:
        """The correlation matrix, U diag(lambda) U^T."""
        return (self.eigenvectors * self.eigenvalues) @ self.eigenvectors.T

    def correlated_noise(self, z: Float[Array, "point"]) -> Float[Array, "point"]:
        """Turn independent standard normal numbers z into noise L z with covariance L L^T = C.

        L = diag(sigma) U sqrt(lambda) U^T. This square root, unlike the eigenvectors in it, is the
        same on every machine.
        """
        modes = np.sqrt(self.eigenvalues) * (z @ self.eigenvectors)
        return np.asarray(self.sigma * (self.eigenvectors @ modes))

    def unweighted_root(self, weights: Float[Array, "point"]) -> Float[Array, "point mode"]:
        """Return a square root of the covariance as it was before these weights divided it."""
        sigma = self.sigma * np.sqrt(weights)
        return np.asarray(sigma[:, None] * self.eigenvectors * np.sqrt(self.eigenvalues))

    def whiten(self, shifts: Float[Array, "point column"]) -> Float[Array, "mode column"]:
        """Express shifts of the data as eigenmodes of unit variance."""
        modes = self.eigenvectors.T @ (shifts / self.sigma[:, None])
        return modes / np.sqrt(self.eigenvalues)[:, None]


def covariance_blocks(
    measurements: Sequence[Measurement],
    included: Bool[Array, "point"],
    theory: Float[Array, "point point"] | None = None,
    smallest_eigenvalue: float | None = None,
) -> tuple[Block, ...]:
    """Factorise the covariance of the included points, with the correlations between datasets.

        C_ij = delta_ij s_i^2 + sum_k beta_ik beta_jk + theory_ij

    Lower eigenvalues of the correlation matrix are raised to `smallest_eigenvalue`
    (arXiv:2207.00690). Without one, a singular matrix is refused.
    """
    dataset = np.concatenate([np.full(len(m.kept), m.name) for m in measurements])
    index = np.concatenate([m.kept for m in measurements])
    return tuple(
        _block(points, covariance, dataset[points], index[points], smallest_eigenvalue)
        for points, covariance in _matrices(measurements, included, theory)
    )


def _matrices(
    measurements: Sequence[Measurement],
    included: Bool[Array, "point"],
    theory: Float[Array, "point point"] | None,
) -> Iterator[tuple[Int[Array, "point"], Float[Array, "point point"]]]:
    """Yield the points and the covariance of each block."""
    (variance, beta), chosen = _sources(measurements), np.flatnonzero(included)
    groups = [chosen[linked] for linked in _linked(beta[chosen])]

    def experimental(points: Int[Array, "point"]) -> Float[Array, "point point"]:
        rows = beta[points]
        shifts = rows[:, np.flatnonzero(np.bincount(rows.indices))].toarray()
        covariance = shifts @ shifts.T
        covariance[np.diag_indices(len(points))] += variance[points]
        return np.asarray(covariance)

    if theory is None:
        yield from ((points, experimental(points)) for points in groups)
        return
    for joined in _joined(groups, theory):
        points = np.sort(np.concatenate(joined))
        covariance = theory[np.ix_(points, points)]
        for group in joined:
            places = np.searchsorted(points, group)
            covariance[np.ix_(places, places)] += experimental(group)
        yield points, covariance


def correlated_points(
    measurements: Sequence[Measurement], theory: Float[Array, "point point"] | None
) -> list[Int[Array, "point"]]:
    """Return the points of each block, which do not depend on the sizes of the errors."""
    groups = _linked(_sources(measurements)[1])
    return (
        groups if theory is None else [np.sort(np.concatenate(g)) for g in _joined(groups, theory)]
    )


def _sources(
    measurements: Sequence[Measurement],
) -> tuple[Float[Array, "point"], "scipy.sparse.csr_array"]:
    """Return s^2 and beta, which has a column for each nuisance parameter."""
    nuisances: dict[str, int] = {}
    variances, rows, columns, shifts = [], [], [], []
    start = 0
    for measurement in measurements:
        errors = measurement.errors
        column = np.array([
            -1 if name is None else nuisances.setdefault(name, len(nuisances))
            for name in measurement.nuisances
        ])  # fmt: skip
        variances.append(np.sum(errors[:, column < 0] ** 2, axis=1))
        point, source = np.nonzero(errors * (column >= 0))
        rows.append(start + point)
        columns.append(column[source])
        shifts.append(errors[point, source])
        start += len(errors)
    return np.concatenate(variances), scipy.sparse.csr_array(
        (np.concatenate(shifts), (np.concatenate(rows), np.concatenate(columns))),
        shape=(start, len(nuisances)),
    )


def _linked(beta: "scipy.sparse.csr_array") -> list[Int[Array, "point"]]:
    """Group the points that a chain of shared nuisance parameters connects."""
    points, nuisances = beta.shape
    # The graph has a node for each point, and then one for each nuisance parameter.
    graph = scipy.sparse.csr_array(
        (beta.data, beta.indices + points, np.pad(beta.indptr, (0, nuisances), "edge")),
        shape=(points + nuisances,) * 2,
    )
    return _members(scipy.sparse.csgraph.connected_components(graph)[1][:points])


def _joined(
    groups: list[Int[Array, "point"]], theory: Float[Array, "point point"]
) -> list[list[Int[Array, "point"]]]:
    """Collect the groups of points that a chain of entries of the theory covariance connects."""
    if not groups:
        return []
    starts = np.cumsum([0, *map(len, groups[:-1])])
    reached = np.array([(theory[group] != 0).any(axis=0) for group in groups])
    links = np.logical_or.reduceat(reached[:, np.concatenate(groups)], starts, axis=1)
    components = scipy.sparse.csgraph.connected_components(scipy.sparse.csr_array(links))[1]
    return [[groups[n] for n in members] for members in _members(components)]


def _members(component: Int[Array, "node"]) -> list[Int[Array, "node"]]:
    return [np.flatnonzero(component == number) for number in np.unique(component)]


def _block(
    points: Int[Array, "point"],
    covariance: Float[Array, "point point"],
    dataset: Shaped[Array, "point"],
    index: Int[Array, "point"],
    smallest_eigenvalue: float | None,
) -> Block:
    """Factorise a block. Its covariance is overwritten, since it can be large."""
    sigma = np.sqrt(np.diag(covariance))
    worst = int(np.argmin(sigma))
    if sigma[worst] > 0:
        covariance /= np.outer(sigma, sigma)
        eigenvalues, eigenvectors = scipy.linalg.eigh(covariance.T, overwrite_a=True, driver="evd")
        eigenvectors = np.ascontiguousarray(eigenvectors)
        worst = int(np.argmax(np.abs(eigenvectors[:, 0])))
        if eigenvalues[0] < -_ROUNDING * eigenvalues[-1]:
            raise NegativeCovariance(f"the covariance of {dataset[worst]} is not positive.")
        if smallest_eigenvalue is not None:
            return Block(points, sigma, np.maximum(eigenvalues, smallest_eigenvalue), eigenvectors)
        if eigenvalues[0] > _SINGULAR:
            return Block(points, sigma, eigenvalues, eigenvectors)
    raise SingularCovariance(
        f"the covariance of {dataset[worst]} is singular, as when the bins of a normalised "
        f"distribution add up to 1. To cut a redundant point, "
        f"{how_to_cut(dataset[worst], index[worst])}. Or choose another variant."
    )
