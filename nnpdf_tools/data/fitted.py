"""The data as a fit sees them: with the t0 covariance, and perhaps with some datasets held out."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nnpdf_tools.arrays import Array, Bool, Float, Int, Shaped
from nnpdf_tools.card.schema import Card
from nnpdf_tools.data.commondata import Measurement, scaled_to
from nnpdf_tools.data.covariance import Block, covariance_blocks

Factorise = Callable[..., tuple[Block, ...]]  # as `covariance_blocks`


@dataclass(frozen=True)
class Data:
    """Measurements with their factorised covariance.

    Every vector runs over all the card's points. A point that is held out is in no block.
    """

    measurements: tuple[Measurement, ...]
    blocks: tuple[Block, ...]  # for chi2
    sampling_blocks: tuple[Block, ...] | None = None  # for the noise, where that differs

    @cached_property
    def dataset(self) -> Shaped[Array, "point"]:
        """The name of each point's dataset."""
        return np.concatenate([np.full(len(m.kept), m.name) for m in self.measurements])

    @cached_property
    def index(self) -> Int[Array, "point"]:
        """Each point's index in its dataset before the cuts."""
        return np.concatenate([m.kept for m in self.measurements])

    @cached_property
    def included(self) -> Bool[Array, "point"]:
        """Whether each point enters the chi2, and so is not held out."""
        points = np.concatenate([block.points for block in self.blocks])
        return np.isin(np.arange(len(self.index)), points)

    @cached_property
    def central(self) -> Float[Array, "point"]:
        """The central values. Those held out are NaN, so that any use of them would show."""
        values = np.concatenate([m.central for m in self.measurements])
        return np.where(self.included, values, np.nan)

    @property
    def size(self) -> int:
        """The number of points that are not held out."""
        return int(self.included.sum())

    def with_central(self, values: Float[Array, "point"]) -> "Data":
        """Return a copy with other central values and the same covariance."""
        return replace(self, measurements=scaled_to(self.measurements, values))

    def whiten(self, shifts: Float[Array, "... point"]) -> Float[Array, "... mode"]:
        """Express shifts of the data as eigenmodes of unit variance, whose squares sum to chi2."""
        columns = shifts.reshape(-1, shifts.shape[-1]).T
        modes = np.vstack([block.whiten(columns[block.points]) for block in self.blocks])
        return modes.T.reshape(*shifts.shape[:-1], -1)

    def chi2(self, prediction: Float[Array, "point"]) -> float:
        """Return (T - D)^T C^-1 (T - D), not divided by the number of points."""
        return float(np.sum(self.whiten(prediction - self.central) ** 2))


def points_of(
    measurements: Sequence[Measurement], only: Collection[str] | None
) -> Bool[Array, "point"]:
    """Tell which points are of these datasets. With None, all are."""
    return np.concatenate(
        [np.full(len(m.kept), only is None or m.name in only) for m in measurements]
    )


def combine(
    measurements: Sequence[Measurement],
    t0: Float[Array, "point"] | None = None,
    theory: Float[Array, "point point"] | None = None,
    only: Collection[str] | None = None,
    norm_threshold: float | None = None,
    factorise: Factorise = covariance_blocks,
) -> Data:
    """Join datasets, or `only` some of them, and factorise their covariance.

    A multiplicative error is rescaled by T0_i / D_i, where T0 is a fixed prediction: scaled by
    the data themselves, it would bias the fit low (arXiv:0912.2276). Without t0, this is the
    experimental covariance.
    """
    scaled = measurements if t0 is None else scaled_to(measurements, t0)
    floor = norm_threshold and norm_threshold**-2
    return Data(
        tuple(measurements), factorise(scaled, points_of(measurements, only), theory, floor)
    )


def weights_of(card: Card, data: Data) -> Float[Array, "point"]:
    """Return each point's weight in the loss: that of its dataset in the card."""
    weights = {given.dataset: given.weight for given in card.dataset_inputs}
    return np.concatenate([np.full(len(m.kept), weights[m.name]) for m in data.measurements])


def prepare(
    card: Card,
    measurements: Sequence[Measurement],
    t0: Float[Array, "point"] | None,
    theory: Float[Array, "point point"] | None,
    only: Collection[str] | None = None,
    factorise: Factorise = covariance_blocks,
) -> Data:
    """Join datasets with the covariances that the card asks for, in the loss and in the noise."""
    in_loss = theory if card.theory_errors_in_loss else None
    in_noise = theory if card.theory_errors_in_noise else None
    data = combine(measurements, t0, in_loss, only, card.norm_threshold, factorise)
    sampling = None
    if card.separate_multiplicative:
        sampling = () if in_noise is None else _theory_blocks(data, in_noise, factorise)
    elif in_noise is not in_loss or not card.use_t0_sampling:
        noise_t0 = t0 if card.use_t0_sampling else None
        sampling = combine(
            measurements, noise_t0, in_noise, only, card.norm_threshold, factorise
        ).blocks
    weights = weights_of(card, data)
    if (weights == 1).all():
        return replace(data, sampling_blocks=sampling)
    weighted = tuple(replace(b, sigma=b.sigma / np.sqrt(weights[b.points])) for b in data.blocks)
    return Data(data.measurements, weighted, data.blocks if sampling is None else sampling)


def _theory_blocks(
    data: Data, theory: Float[Array, "point point"], factorise: Factorise
) -> tuple[Block, ...]:
    """Factorise the theory covariance alone, which is singular."""
    exact = [replace(m, errors=0 * m.errors) for m in data.measurements]
    return factorise(exact, data.included & (np.diag(theory) > 0), theory, 0.0)
