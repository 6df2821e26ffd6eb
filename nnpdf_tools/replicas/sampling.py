"""Draw a replica's pseudodata, and its split into training and validation."""

from dataclasses import dataclass

import numpy as np

from nnpdf_tools.arrays import Array, Bool, Float
from nnpdf_tools.card.schema import Card
from nnpdf_tools.data.covariance import Block, Data
from nnpdf_tools.replicas.seeds import stream


@dataclass(frozen=True)
class Sample:
    """What one replica is fitted to.

    In a split by eigenmodes, `training[block.points]` marks the modes of that block.
    """

    target: Float[Array, "point"]
    training: Bool[Array, "point"]
    by_modes: bool


def draw_sample(card: Card, data: Data, replica: int) -> Sample:
    noisy = card.genrep and card.mcseed is not None
    split = _split_modes if card.diagonal_basis else _split_points
    return Sample(
        target=data.central + (_noise(data, card.mcseed or 0, replica) if noisy else 0),
        training=split(card, data, replica),
        by_modes=card.diagonal_basis,
    )


def _noise(data: Data, seed: int, replica: int) -> Float[Array, "point"]:
    """Return L z with L L^T = C, where L = diag(sigma) U sqrt(lambda) U^T.

    This square root, unlike the eigenvectors in it, is the same on every machine.
    """
    noise = np.empty(len(data.central))
    for block in data.blocks:
        z = stream(seed, "noise", replica, _label(data, block)).standard_normal(len(block.points))
        modes = np.sqrt(block.eigenvalues) * (z @ block.eigenvectors)
        noise[block.points] = block.sigma * (block.eigenvectors @ modes)
    return noise


def _split_modes(card: Card, data: Data, replica: int) -> Bool[Array, "point"]:
    training = np.empty(len(data.central), bool)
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
    return training


def _label(data: Data, block: Block) -> str:
    return f"{data.dataset[block.points[0]]}#{data.index[block.points[0]]}"
