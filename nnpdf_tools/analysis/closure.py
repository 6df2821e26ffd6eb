"""The estimators of a closure test with many fits (arXiv:2111.05787).

    bias = chi2[<T>, F]    variance = <chi2[T_r, <T>]>    R_bv = sqrt(E bias / E variance)

Faithful uncertainties give R_bv = 1, and the truth F within one sigma 68% of the time.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy  # which imports scipy.stats only when it is used, so a report needs none

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.fitted import Data

_RESAMPLES = 200
PULL_EDGES = np.linspace(-5, 5, 41)


class ClosureEstimators:
    """The bias, variance and coverage of a closure test, with errors from a bootstrap.

    Row 0 of each bootstrap array is the sample itself, and the other rows are its resamples.
    """

    def __init__(self, errors: Sequence[Float[Array, "replica point"]]) -> None:
        """Resample the fits and their replicas. `errors` has T_r - F for each fit."""
        random = np.random.default_rng(0)
        self._errors = errors
        self._shares = [_resampled(random, len(fit)) for fit in errors]
        self._fit_shares = _resampled(random, len(errors))
        self._pulls, self._inside = [], []
        for fit, shares in zip(errors, self._shares, strict=True):
            n, mean = len(fit), shares @ fit
            # The mean of n replicas has an error of its own, and so has their spread.
            variance = np.maximum(shares @ fit**2 - mean**2, 1e-300) * (n + 1) / (n - 1)
            self._pulls.append(mean[0] / np.sqrt(variance[0]))
            sigmas = scipy.stats.t.ppf(scipy.stats.norm.cdf(1), n - 1)
            self._inside.append(mean**2 < variance * sigmas**2)

    def on(self, data: Data) -> dict[str, Any]:
        """Return the estimators and their errors, on the points that `data` includes."""
        biases, variances = [], []
        for fit, shares in zip(self._errors, self._shares, strict=True):
            modes = data.whiten(fit)
            n, products = len(fit), modes @ modes.T / data.size
            of_mean = np.sum(shares @ products * shares, axis=1)
            variances.append((shares @ np.diag(products) - of_mean) * n / (n - 1))
            biases.append(of_mean - variances[-1] / n)
        inside = [fit[:, data.included].mean(axis=1) for fit in self._inside]
        bias, variance, xi = (
            np.sum(self._fit_shares * np.transpose(values), axis=1)
            for values in (biases, variances, inside)
        )
        spread = variance > 1e-9 * variance[0]  # a resample of one replica has none
        ratio = np.sqrt(np.maximum(bias[spread], 0) / variance[spread])
        return {
            "ndata": data.size,
            "bias": float(bias[0]),
            "variance": float(variance[0]),
            "bias_variance_ratio": float(ratio[0]),
            "bias_variance_ratio_error": float(ratio[1:].std()),
            "xi_1sigma": float(xi[0]),
            "xi_1sigma_error": float(xi[1:].std()),
        }

    def pull_counts(self, data: Data) -> list[int]:
        """Histogram the pulls (<T> - F) / sigma in PULL_EDGES. The end bins take the overflow."""
        pulls = np.clip(np.array(self._pulls)[:, data.included], *PULL_EDGES[[0, -1]])
        return [int(count) for count in np.histogram(pulls, PULL_EDGES)[0]]


def _resampled(random: np.random.Generator, count: int) -> Float[Array, "resample count"]:
    """Return each item's share in the sample itself (row 0), and in each bootstrap resample."""
    drawn = random.multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    return np.vstack([np.ones(count), drawn]) / count
