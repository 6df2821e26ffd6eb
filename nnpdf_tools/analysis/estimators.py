"""How well an ensemble of predictions describes data."""

from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.chi2 import Covariances
from nnpdf_tools.data.fitted import Data


def chi2_of_each(data: Data, predictions: Float[Array, "replica point"]) -> Float[Array, "replica"]:
    """Return each replica's chi2 per point, against the central data."""
    return np.asarray(np.mean(data.whiten(predictions - data.central) ** 2, axis=1))


def phi2(data: Data, predictions: Float[Array, "replica point"]) -> float:
    """Return the variance of the predictions in units of the data's, per point (arXiv:1410.8849).

    phi^2 = <chi2[T_r]> - chi2[<T>]
    """
    return float(np.mean(data.whiten(predictions - predictions.mean(axis=0)) ** 2))


def chi2_with_pdf_errors(
    data: Data, predictions: Float[Array, "replica point"]
) -> tuple[float, float]:
    """Return the chi2 of the mean with M = C + C_pdf, and ln det(M_ij / D_i D_j), both per point.

    C_pdf = B^T B has the rank of the ensemble, so Woodbury's identity avoids any N x N matrix.
    """
    mean = predictions.mean(axis=0)
    r = data.whiten(mean - data.central)
    b = data.whiten(predictions - mean) / np.sqrt(max(len(predictions) - 1, 1))
    small = np.eye(len(b)) + b @ b.T
    chi2 = r @ r - b @ r @ np.linalg.solve(small, b @ r)
    with np.errstate(divide="ignore"):
        log_det = np.linalg.slogdet(small)[1] + sum(
            np.log(block.eigenvalues * (block.sigma / data.central[block.points]) ** 2).sum()
            for block in data.blocks
        )
    return float(chi2 / data.size), float(log_det / data.size)


def fit_quality(
    covariances: Covariances, predictions: Float[Array, "replica point"], t0: Data | None = None
) -> dict[str, Any]:
    """Return the chi2 of the mean prediction (experimental and t0), the mean t0 chi2, and phi.

    `t0` is the same data with their t0 covariance, if that is factorised already.
    """
    mean, t0 = predictions.mean(axis=0), t0 or covariances.data("t0")
    chi2, chi2_t0 = covariances.chi2("experimental", mean), t0.chi2(mean)
    phi_squared = phi2(t0, predictions)
    return {
        "ndata": t0.size,
        "chi2": chi2,
        "chi2_t0": chi2_t0,
        "phi": phi_squared**0.5,
        "chi2_per_point": chi2 and chi2 / t0.size,
        "chi2_t0_per_point": chi2_t0 / t0.size,
        "replica_chi2_t0_per_point": chi2_t0 / t0.size + phi_squared,
    }
