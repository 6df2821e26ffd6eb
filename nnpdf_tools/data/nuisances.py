"""The experimental chi2 of one prediction, without factorising the covariance.

With residuals r and correlated errors beta, both in units of each point's uncorrelated error:

    chi2 = min over lambda of |r - beta lambda|^2 + |lambda|^2
"""

from collections.abc import Sequence

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.commondata import Measurement

# With this share of each variance uncorrelated, no eigenvalue of the correlations is smaller.
_LEAST_UNCORRELATED = 1e-8


def linked_datasets(measurements: Sequence[Measurement]) -> list[list[str]]:
    """Group the names of the datasets that a chain of shared nuisance parameters connects."""
    groups: list[tuple[list[str], set[str]]] = []
    for measurement in measurements:
        names, nuisances = [measurement.name], set(filter(None, measurement.nuisances))
        for group in [group for group in groups if group[1] & nuisances]:
            groups.remove(group)
            names, nuisances = group[0] + names, group[1] | nuisances
        groups.append((names, nuisances))
    return [names for names, _ in groups]


def chi2_by_nuisances(
    measurements: Sequence[Measurement], prediction: Float[Array, "point"]
) -> float | None:
    """Return the chi2, or None if some point has too little uncorrelated error for this way."""
    named = dict.fromkeys(name for m in measurements for name in m.nuisances if name)
    column = {name: number for number, name in enumerate(named)}
    beta, variance, start = np.zeros((len(prediction), len(column))), np.zeros(len(prediction)), 0
    for measured in measurements:
        rows = slice(start, start := start + len(measured.kept))
        for name, errors in zip(measured.nuisances, measured.errors.T, strict=True):
            if name is None:
                variance[rows] += errors**2
            else:
                beta[rows, column[name]] += errors
    if not (variance > _LEAST_UNCORRELATED * np.einsum("ik,ik->i", beta, beta)).all():
        return None
    r = (prediction - np.concatenate([m.central for m in measurements])) / np.sqrt(variance)
    beta /= np.sqrt(variance)[:, None]
    shifts = np.linalg.solve(np.eye(len(column)) + beta.T @ beta, r @ beta)
    return float(np.sum((r - beta @ shifts) ** 2) + shifts @ shifts)
