"""Draw a replica's pseudodata, and its split into training and validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from nnpdf_tools.arrays import Array, Bool, Float
from nnpdf_tools.card.schema import Card
from nnpdf_tools.data.commondata import Measurement
from nnpdf_tools.data.covariance import Block
from nnpdf_tools.data.fitted import Data, combine, weights_of
from nnpdf_tools.errors import InputError
from nnpdf_tools.replicas.seeds import stream

_REDRAWS = 1000


@dataclass(frozen=True)
class Sample:
    """What one replica is fitted to: its pseudodata, its split and the datasets' weights.

    In a split by eigenmodes, `training[block.points]` marks the modes of that block.
    """

    target: Float[Array, "point"]
    training: Bool[Array, "point"]
    by_modes: bool
    weights: Float[Array, "point"]
    unused: Bool[Array, "point"] | bool = False  # modes that are in neither part of the split


def draw_sample(card: Card, data: Data, replica: int) -> Sample:
    """Draw one replica's pseudodata D + L z (or D, without `genrep`) and its split."""
    split = _split_modes if card.diagonal_basis else _split_points
    unused = np.zeros(len(data.central), bool)
    for block in data.blocks if card.threshold and card.diagonal_basis else ():
        unused[block.points] = block.eigenvalues < card.threshold
    if unused[data.included].all():
        raise InputError(f"threshold is {card.threshold:g}, above every eigenvalue. Lower it.")
    return Sample(
        target=_pseudodata(card, data, replica) if card.genrep else data.central,
        training=split(card, data, 0 if card.same_trvl_per_replica else replica) & ~unused,
        by_modes=card.diagonal_basis,
        weights=weights_of(card, data),
        unused=unused,
    )


def _pseudodata(card: Card, data: Data, replica: int) -> Float[Array, "point"]:
    seed = card.mcseed or 0
    # An asymmetry, or any value that was measured at or below zero, may be negative.
    positive = (data.central > 0) & (np.char.find(data.dataset, "ASY") < 0)
    for attempt in range(_REDRAWS):
        purpose = f"noise {attempt}" if attempt else "noise"
        target = data.central + noise(data, seed, purpose, replica)
        if card.separate_multiplicative:
            shift, factor = _sources_one_by_one(data, seed, purpose, replica)
            target = (target + shift) * factor
        if not card.resample_negative_pseudodata or not (negative := positive & (target < 0)).any():
            return target
    raise InputError(
        f"{_REDRAWS} draws of replica {replica} all had negative values, the last in "
        f"{data.dataset[negative][0]}. Set resample_negative_pseudodata to false."
    )


def closure_data(
    card: Card,
    data: Data,
    truth: Float[Array, "point"],
    theory: Float[Array, "point point"] | None,
    true_errors: Data | None = None,
) -> Callable[[int], Data]:
    """Return a function from a closure fit's number to its data: the truth, plus any noise.

    The noise is that of level 1, and is added only with `fakenoise`. It follows `true_errors`,
    where those are not the data's own.
    """
    closure = card.closure
    if closure is None or not closure.fakenoise:
        return lambda _: data.with_central(truth)
    errors = true_errors or level_1_errors(card, data.measurements, truth, theory)
    return lambda fit: data.with_central(truth + noise(errors, closure.filterseed, "level 1", fit))


def level_1_errors(
    card: Card,
    measurements: Sequence[Measurement],
    truth: Float[Array, "point"],
    theory: Float[Array, "point point"] | None,
) -> Data:
    """Return the data with the covariance that the noise of a closure test's level 1 has."""
    in_noise = theory if card.theory_errors_in_noise else None
    return combine(measurements, truth, in_noise, norm_threshold=card.norm_threshold)


def noise(data: Data, seed: int, purpose: str, draw: int) -> Float[Array, "point"]:
    """Return Gaussian noise with the data's covariance, from one random stream for each block."""
    shifts = np.zeros(len(data.central))
    for block in data.blocks if data.sampling_blocks is None else data.sampling_blocks:
        random = stream(seed, purpose, draw, _label(data, block))
        shifts[block.points] = block.correlated_noise(random.standard_normal(len(block.points)))
    return shifts


def _sources_one_by_one(
    data: Data, seed: int, purpose: str, replica: int
) -> tuple[Float[Array, "point"], Float[Array, "point"]]:
    """Return the sum of z sigma over additive sources, and prod (1 + z sigma / D) over the rest."""

    @cache
    def shared(nuisance: str) -> float:
        return stream(seed, f"{purpose} of a nuisance", replica, nuisance).standard_normal()

    shifts, factors = [], []
    for m in data.measurements:
        z = stream(seed, f"{purpose} of a dataset", replica, m.name).standard_normal(m.errors.shape)
        for source, nuisance in enumerate(m.nuisances):
            if nuisance is not None:
                z[:, source] = shared(nuisance) if nuisance.startswith("/") else z[0, source]
        relative = m.scaled_to(np.ones(len(m.kept))).errors
        shifts.append(np.sum(z * m.errors, axis=1, where=~m.multiplicative))
        factors.append(np.prod(1 + z * relative, axis=1, where=m.multiplicative))
    return np.concatenate(shifts), np.concatenate(factors)


def _split_modes(card: Card, data: Data, replica: int) -> Bool[Array, "point"]:
    training = np.zeros(len(data.central), bool)
    for block in data.blocks:
        random, modes = stream(card.trvlseed, "modes", replica, _label(data, block)), block.points
        # Rounded at random, so that a mode in a small block trains as often as any other.
        count = int(len(modes) * card.diagonal_frac + random.random())
        training[modes] = random.permutation(len(modes)) < count
    return training


def _split_points(card: Card, data: Data, replica: int) -> Bool[Array, "point"]:
    training = np.empty(len(data.central), bool)
    for given in card.dataset_inputs:
        random = stream(card.trvlseed, "points", replica, given.dataset)
        points = np.flatnonzero(data.dataset == given.dataset)
        count = int(len(points) * given.frac) or int(random.random() < given.frac)
        training[points] = random.permutation(len(points)) < count
    return np.asarray(training & data.included)


def _label(data: Data, block: Block) -> str:
    return f"{data.dataset[block.points[0]]}#{data.index[block.points[0]]}"
