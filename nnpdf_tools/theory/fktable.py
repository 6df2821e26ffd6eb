"""An FK table, and the arithmetic that joins several into one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nnpdf_tools.arrays import Array, Bool, Float, Int
from nnpdf_tools.errors import InputError


@dataclass(frozen=True)
class FkTable:
    """Weights that act on x f(x, Q0) in the evolution basis, with one x axis for each hadron.

    O_b = sum weights[b, c, i] xf[channels[c][0], i]                              (DIS)
    O_b = sum weights[b, c, i, j] xf[channels[c][0], i] xf[channels[c][1], j]     (hadronic)
    """

    x: Float[Array, "x"]
    channels: tuple[tuple[int, ...], ...]  # positions in the evolution basis
    weights: Float[Array, "bin channel *x"]

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def hadrons(self) -> int:
        """The number of PDFs that the table acts on: 1 for DIS, and 2 for hadronic data."""
        return self.weights.ndim - 2

    def filled_bins(self) -> Int[Array, "bin"]:
        """Return the bins that have any weight that is not zero."""
        return np.flatnonzero(self.weights.reshape(len(self), -1).any(axis=1))

    def filled_nodes(self) -> Bool[Array, "x"]:
        """Tell which x nodes have any weight that is not zero."""
        filled = self.weights.any(axis=(0, 1))
        return np.asarray(filled if self.hadrons == 1 else (filled | filled.T).any(axis=0))

    def predict(self, xf: Float[Array, "x evolution"]) -> Float[Array, "bin"]:
        """Convolve each bin with a PDF that is given on the table's x nodes."""
        first, *second = xf.T[np.array(self.channels).T]
        product = first[:, :, None] * second[0][:, None, :] if second else first
        return self.weights.reshape(len(self), -1) @ product.ravel()

    def take(self, bins: Int[Array, "bin"]) -> "FkTable":
        """Return a table of only these bins."""
        if np.array_equal(bins, np.arange(len(self))):
            return self
        return replace(self, weights=self.weights[bins])

    def scaled(self, factor: Float[Array, "bin"] | float) -> "FkTable":
        """Return the table times a factor: one for all the bins, or one for each."""
        return self if np.all(factor == 1) else replace(self, weights=(self.weights.T * factor).T)

    def on_nodes(self, x: Float[Array, "new"], matrix: Float[Array, "x new"]) -> "FkTable":
        """Return the table on other nodes, from which `matrix` interpolates x f to its own."""
        used = matrix.any(axis=0)
        weights = self.weights @ matrix[:, used]
        if self.hadrons == 2:
            weights = matrix[:, used].T @ weights
        return FkTable(x[used], self.channels, weights)

    def with_leading_empty_bins(self, count: int) -> "FkTable":
        """Return the table with `count` bins of zeros put before its own."""
        empty = np.zeros((count, *self.weights.shape[1:]))
        return replace(self, weights=np.concatenate([empty, self.weights]))


def check_initial_scale(path: Path, q0_squared: float | None, q0: float) -> None:
    """Refuse a file whose Q0^2 is not that of its theory's Q0."""
    if q0_squared is None or not np.isclose(q0_squared, q0**2, rtol=1e-6):
        raise InputError(
            f"{path} starts from Q0^2 = {q0_squared} GeV^2, but its theory's card has {q0**2:g}. "
            "Install the tables of that theory."
        )


def joined(tables: Sequence[FkTable]) -> FkTable:
    """Put the bins of the tables one after another."""
    tables = _aligned(tables)
    if len(tables) == 1:
        return tables[0]
    return replace(tables[0], weights=np.concatenate([table.weights for table in tables]))


def weighted_sum(tables: Sequence[FkTable], factors: Sequence[float]) -> FkTable:
    """Return sum_k factor_k table_k, bin by bin. The x nodes and channels may differ."""
    tables = _aligned(tables)
    terms = [table.scaled(factor).weights for factor, table in zip(factors, tables, strict=True)]
    return replace(tables[0], weights=sum(terms[1:], terms[0]))


def _aligned(tables: Sequence[FkTable]) -> list[FkTable]:
    """Pad the tables with zeros to the union of their x nodes and channels."""
    x = np.unique(np.concatenate([table.x for table in tables]))
    channels = tuple(dict.fromkeys(channel for table in tables for channel in table.channels))
    aligned = []
    for table in tables:
        if table.channels != channels or not np.array_equal(table.x, x):
            places = np.array([channels.index(channel) for channel in table.channels])
            nodes = [np.searchsorted(x, table.x)] * table.hadrons
            weights = np.zeros((len(table), len(channels), *[len(x)] * table.hadrons))
            weights[np.ix_(np.arange(len(table)), places, *nodes)] = table.weights
            table = FkTable(x, channels, weights)
        aligned.append(table)
    return aligned
