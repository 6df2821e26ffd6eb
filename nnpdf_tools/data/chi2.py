"""The three kinds of chi2 = (T - D)^T C^-1 (T - D). They differ only in C.

experimental   the errors as they were published
t0             multiplicative errors scaled to t0, and the theory covariance if it is fitted with
loss           that of t0 with the datasets' weights, C_ij / sqrt(w_i w_j): what is minimised
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from nnpdf_tools.arrays import Array, Float, Int
from nnpdf_tools.card.schema import Card
from nnpdf_tools.data.commondata import Measurement, by_dataset
from nnpdf_tools.data.covariance import SingularCovariance
from nnpdf_tools.data.fitted import Data, combine, weights_of


@dataclass(frozen=True)
class Covariances:
    """All that goes into C. That of the loss is made by `prepare`, and stored with the set-up."""

    card: Card
    measurements: tuple[Measurement, ...]
    t0: Float[Array, "point"]
    theory: Float[Array, "point point"] | None = None

    def data(
        self, kind: Literal["experimental", "t0"], only: Collection[str] | None = None
    ) -> Data:
        """Return all the datasets or `only` some, fitted or not, with this kind of covariance."""
        if kind == "t0":
            return self.with_theory(only, self.t0)
        return combine(self.measurements, None, None, only, self.card.norm_threshold)

    def with_theory(
        self, only: Collection[str] | None, t0: Float[Array, "point"] | None = None
    ) -> Data:
        """Add the theory covariance, if the fit has one, to the experimental or to a t0 one."""
        theory = self.theory if self.card.theory_errors_in_loss else None
        return combine(self.measurements, t0, theory, only, self.card.norm_threshold)

    def experimental_if_regular(self, only: Collection[str] | None = None) -> Data | None:
        """Return None where only the theory covariance keeps C from being singular."""
        try:
            return self.data("experimental", only)
        except SingularCovariance:
            return None

    def each_dataset(self) -> Iterator[tuple["Covariances", Int[Array, "own"]]]:
        """Yield each dataset alone, and its places among all the points."""
        places = by_dataset(self.measurements, np.arange(len(self.t0)))
        for measurement, points in zip(self.measurements, places, strict=True):
            theory = None if self.theory is None else self.theory[np.ix_(points, points)]
            yield (
                replace(self, measurements=(measurement,), t0=self.t0[points], theory=theory),
                points,
            )


def spread_of_loss(card: Card, data: Data) -> float:
    """Return the standard deviation of the loss chi2 per point, for data that follow their errors.

    With the weighted C_w of `data`, it is sqrt(2 tr (C_w^-1 C)^2) / N: sqrt(2 / N) with no weights.
    """
    weights, trace = weights_of(card, data), 0.0
    for block in data.blocks:
        if np.ptp(own := weights[block.points]) == 0:
            trace += np.sum(own**2)
        else:
            modes = block.whiten(block.unweighted_root(own))
            trace += np.sum((modes @ modes.T) ** 2)
    return float(np.sqrt(2 * trace) / data.size)
