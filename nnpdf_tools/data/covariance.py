"""The covariance of the data, as the independent blocks that it falls into."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from nnpdf_tools.arrays import Array, Float, Int, Shaped
from nnpdf_tools.data.commondata import Measurement
from nnpdf_tools.errors import InputError

_SMALLEST_EIGENVALUE = 1e-12


@dataclass(frozen=True)
class Block:
    """Points that are correlated with no others: C = diag(sigma) U diag(lambda) U^T diag(sigma).

    It is the correlation matrix that is diagonalised, since the errors span many decades.
    """

    points: Int[Array, "point"]  # positions in the whole data vector
    sigma: Float[Array, "point"]
    eigenvalues: Float[Array, "mode"]
    eigenvectors: Float[Array, "point mode"]

    @cached_property
    def correlation(self) -> Float[Array, "point point"]:
        return (self.eigenvectors * self.eigenvalues) @ self.eigenvectors.T

    def whiten(self, shifts: Float[Array, "point column"]) -> Float[Array, "mode column"]:
        """Express shifts of the data as eigenmodes of unit variance."""
        modes = self.eigenvectors.T @ (shifts / self.sigma[:, None])
        return modes / np.sqrt(self.eigenvalues)[:, None]


@dataclass(frozen=True)
class Data:
    """All the points of a fit, each labelled by its dataset and its index before the cuts."""

    dataset: Shaped[Array, "point"]
    index: Int[Array, "point"]
    central: Float[Array, "point"]
    blocks: tuple[Block, ...]

    def chi2(self, prediction: Float[Array, "point"]) -> float:
        """Return (T - D)^T C^-1 (T - D), not divided by the number of points."""
        residual = (prediction - self.central)[:, None]
        return float(sum(np.sum(b.whiten(residual[b.points]) ** 2) for b in self.blocks))


def combine(
    measurements: Sequence[Measurement], t0: Sequence[Float[Array, "point"]] | None = None
) -> Data:
    """Join datasets, with the correlations between them.

        C_ij = delta_ij s_i^2 + sum_k beta_ik beta_jk

    A multiplicative error is rescaled by T0_i / D_i, where T0 is a fixed prediction: scaled by
    the data themselves, it would bias the fit low (arXiv:0912.2276). Without t0, this is the
    experimental covariance.
    """
    nuisances: dict[str, int] = {}
    variances, rows, columns, shifts = [], [], [], []
    start = 0
    for number, measurement in enumerate(measurements):
        errors = measurement.errors if t0 is None else _t0_errors(measurement, t0[number])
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
    beta = sparse.csr_array(
        (np.concatenate(shifts), (np.concatenate(rows), np.concatenate(columns))),
        shape=(start, len(nuisances)),
    )
    dataset = np.concatenate([np.full(len(m.kept), m.name) for m in measurements])
    variance = np.concatenate(variances)
    return Data(
        dataset=dataset,
        index=np.concatenate([m.kept for m in measurements]),
        central=np.concatenate([m.central for m in measurements]),
        blocks=tuple(_block(p, variance[p], beta[p], dataset[p]) for p in _linked_points(beta)),
    )


def _t0_errors(data: Measurement, t0: Float[Array, "point"]) -> Float[Array, "point source"]:
    undefined = (data.central == 0) & data.errors[:, data.multiplicative].any(axis=1)
    if undefined.any():
        raise InputError(
            f"{data.name} has a multiplicative error on a value of zero, which cannot be rescaled. "
            f"Cut it with the rule idat != {data.kept[undefined][0]} in added_filter_rules."
        )
    scale = t0 / np.where(data.central == 0, 1, data.central)
    return data.errors * np.where(data.multiplicative, scale[:, None], 1)


def _linked_points(beta: sparse.csr_array) -> list[Int[Array, "point"]]:
    """Group the points that a chain of shared nuisance parameters connects."""
    links = beta != 0
    _, component = connected_components(sparse.block_array([[None, links], [links.T, None]]))
    component = component[: beta.shape[0]]
    return [np.flatnonzero(component == number) for number in np.unique(component)]


def _block(
    points: Int[Array, "point"],
    variance: Float[Array, "point"],
    beta: sparse.csr_array,
    dataset: Shaped[Array, "point"],
) -> Block:
    shifts = beta[:, np.unique(beta.indices)].toarray()
    covariance = np.diag(variance) + shifts @ shifts.T
    sigma = np.sqrt(np.diag(covariance))
    worst = int(np.argmin(sigma))
    if sigma[worst] > 0:
        eigenvalues, eigenvectors = np.linalg.eigh(covariance / np.outer(sigma, sigma))
        if eigenvalues[0] > _SMALLEST_EIGENVALUE:
            return Block(points, sigma, eigenvalues, eigenvectors)
        worst = int(np.argmax(np.abs(eigenvectors[:, 0])))
    raise InputError(
        f"the covariance of {dataset[worst]} is singular. Cut one of its points, choose another "
        "variant, or remove it from dataset_inputs."
    )
