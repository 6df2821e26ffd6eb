"""The three kinds of chi2 = (T - D)^T C^-1 (T - D). They differ only in C.

experimental   the errors as they were published
t0             multiplicative errors scaled to t0, and the theory covariance if the fit uses it
loss           that of t0 with the datasets' weights, C_ij / sqrt(w_i w_j): what is minimised
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nnpdf_tools.arrays import Array, Float, Int
from nnpdf_tools.card.schema import Card
from nnpdf_tools.data.commondata import Measurement, by_dataset, scaled_to
from nnpdf_tools.data.covariance import SingularCovariance, covariance_blocks
from nnpdf_tools.data.fitted import Data, combine, prepare, weights_of
from nnpdf_tools.data.nuisances import chi2_by_nuisances, linked_datasets

Kind = Literal["experimental", "t0", "loss"]


@dataclass(frozen=True)
class Covariances:
    """The data, with all that is needed to build each kind of covariance."""

    card: Card
    measurements: tuple[Measurement, ...]
    t0: Float[Array, "point"]
    theory: Float[Array, "point point"] | None = None

    def data(self, kind: Kind, only: Collection[str] | None = None) -> Data:
        """Return all the datasets or `only` some, fitted or not, with this kind of covariance."""
        if kind == "loss":
            return prepare(self.card, self.measurements, self.t0, self.theory, only)
        if kind == "t0":
            return self.with_theory(only, self.t0)
        return combine(self.measurements, None, None, only, self.card.norm_threshold)

    def with_theory(
        self, only: Collection[str] | None, t0: Float[Array, "point"] | None = None
    ) -> Data:
        """Return the data with the fit's theory covariance, if any, added to their own.

        Their own is the t0 covariance if `t0` is given, and else the experimental one.
        """
        theory = self.theory if self.card.theory_errors_in_loss else None
        return combine(self.measurements, t0, theory, only, self.card.norm_threshold)

    def chi2(
        self, kind: Kind, prediction: Float[Array, "point"], only: Collection[str] | None = None
    ) -> float | None:
        """Return a chi2 of this kind, not divided by the number of points.

        The experimental one is None if its C is singular, as it may be beside a theory covariance.
        """
        if kind != "experimental":
            return self.data(kind, only).chi2(prediction)
        total = 0.0
        for names in linked_datasets(
            [m for m in self.measurements if only is None or m.name in only]
        ):
            part, points = self.subset(names)
            quick = (
                None
                if self.card.norm_threshold
                else chi2_by_nuisances(part.measurements, prediction[points])
            )
            try:
                total += part.data(kind).chi2(prediction[points]) if quick is None else quick
            except SingularCovariance:
                return None
        return total

    def matrix(self, kind: Literal["experimental", "t0"]) -> Float[Array, "point point"]:
        """Return the C of this kind of chi2 as one matrix, even if it is singular."""
        size, is_t0 = len(self.t0), kind == "t0"
        blocks = covariance_blocks(
            scaled_to(self.measurements, self.t0) if is_t0 else self.measurements,
            np.ones(size, bool),
            self.theory if is_t0 and self.card.theory_errors_in_loss else None,
            (self.card.norm_threshold or np.inf) ** -2,
        )
        matrix = np.zeros((size, size))
        for b in blocks:
            matrix[np.ix_(b.points, b.points)] = b.correlation * np.outer(b.sigma, b.sigma)
        return (matrix + matrix.T) / 2

    def subset(self, names: Collection[str]) -> tuple["Covariances", Int[Array, "own"]]:
        """Return some datasets alone, and the indices of their points in the whole data vector."""
        places = by_dataset(self.measurements, np.arange(len(self.t0)))
        chosen = [n for n, m in enumerate(self.measurements) if m.name in names]
        points = np.concatenate([places[n] for n in chosen])
        theory = None if self.theory is None else self.theory[np.ix_(points, points)]
        measurements = tuple(self.measurements[n] for n in chosen)
        return Covariances(self.card, measurements, self.t0[points], theory), points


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
