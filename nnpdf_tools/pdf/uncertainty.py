"""The central value and the error of any quantity, from its value for each member of a set."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Float

ERROR_TYPES = ("replicas", "symmhessian", "hessian")


class Uncertainty(NamedTuple):
    """At one standard deviation."""

    central: Array
    plus: Array
    minus: Array
    symmetric: Array


@dataclass(frozen=True)
class ErrorType:
    """How members make up an error. Member 0 is the central one, even among replicas."""

    name: str = "replicas"
    confidence: float | None = None  # in percent, where a Hessian set's is not one sigma

    def uncertainty(self, values: Float[Array, "member ..."]) -> Uncertainty:
        """Return the error as LHAPDF does (arXiv:1106.5788, section 2). With d = f_k - f_0:

        replicas      the mean and the standard deviation
        symmhessian   sqrt(sum d^2)
        hessian       sqrt(sum max(+-d_up, +-d_down, 0)^2), and sqrt(sum (d_up - d_down)^2) / 2
        """
        if self.name == "replicas":
            error = values[1:].std(axis=0, ddof=int(len(values) > 2))
            return Uncertainty(values[1:].mean(axis=0), error, error, error)
        sigmas = NormalDist().inv_cdf(0.5 + self.confidence / 200) if self.confidence else 1.0
        d = (values[1:] - values[0]) / sigmas
        up, down = (d, -d) if self.name == "symmhessian" else (d[0::2], d[1::2])
        shifts = np.maximum(up, down).clip(min=0), np.minimum(up, down).clip(max=0), (up - down) / 2
        return Uncertainty(values[0], *(np.sqrt(np.sum(shift**2, axis=0)) for shift in shifts))

    def band(self, values: Float[Array, "member ..."]) -> Float[Array, "3 ..."]:
        """Return the lower limit, the central value and the upper limit of the 68% interval."""
        if self.name == "replicas":
            return band_of_replicas(values[1:])
        central, plus, minus, _ = self.uncertainty(values)
        return np.stack([central - minus, central, central + plus])

    def error_of_central(self, values: Float[Array, "member ..."]) -> Array:
        """Return the sampling error of the mean of replicas. A Hessian set has none."""
        error = self.uncertainty(values).symmetric
        return np.asarray(error / np.sqrt(len(values) - 1) * (self.name == "replicas"))


def band_of_replicas(replicas: Float[Array, "replica ..."]) -> Float[Array, "3 ..."]:
    low, high = np.quantile(replicas, [0.16, 0.84], axis=0)
    return np.stack([low, replicas.mean(axis=0), high])


def with_mean(replicas: Float[Array, "replica ..."]) -> Float[Array, "member ..."]:
    """Return replicas as the members of a set, with their mean first."""
    return np.concatenate([replicas.mean(axis=0, keepdims=True), replicas])
