"""Convolutions in x as sums on a lattice in y = ln(1/x), as in hoppet (arXiv:0804.3755):

    x (C * f)(x) = sum over m of w_m G(y - m h),    G = x f, and zero from x = 1 on

A product of two convolutions is then a product of two polynomials. PDFs are steep near x = 1, so
there are several levels, each with its spacing h. A point takes the finest level that reaches it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array, Bool, Float
from nnpdf_tools.evolution.nodes import Distribution, lagrange

# hoppet's own nested grids, finest first. The last reaches below X_MIN.
SPACINGS = 0.1 / np.array([27, 9, 3, 1])
REACHES = np.array([0.2, 0.5, 2.0, 21.0])
STEPS = np.rint(REACHES / SPACINGS).astype(int)

_IS_USED = np.arange(STEPS[-1]) < STEPS[:, None]
_UNIT = np.eye(1, STEPS[-1]).repeat(len(STEPS), axis=0)
_PADDED = 432  # at least twice the steps, so that a product does not wrap around
_STENCIL = 7
_GAUSS = np.polynomial.legendre.leggauss(24)

Weights = Float[Array, "level step"]


@dataclass(frozen=True)
class Convolution:
    """A matrix of convolutions between named components, such as the splitting functions.

    The keys are (row, column). An entry that is not there is zero.
    """

    entries: Mapping[tuple[str, str], Weights]

    @classmethod
    def of_numbers(cls, numbers: Mapping[tuple[str, str], float]) -> "Convolution":
        """Return the matrix that mixes components with these factors, at the same x."""
        return cls({key: number * _UNIT for key, number in numbers.items() if number})

    @classmethod
    def identity(cls, components: Iterable[str]) -> "Convolution":
        """Return the matrix that keeps these components."""
        return cls.of_numbers({(name, name): 1 for name in components})

    def __add__(self, other: "Convolution") -> "Convolution":
        both = self.entries.keys() & other.entries.keys()
        sums = {key: self.entries[key] + other.entries[key] for key in both}
        return Convolution({**self.entries, **other.entries, **sums})

    def __rmul__(self, factor: float) -> "Convolution":
        return Convolution({key: factor * weights for key, weights in self.entries.items()})

    def __sub__(self, other: "Convolution") -> "Convolution":
        return self + -1 * other

    def __matmul__(self, other: "Convolution") -> "Convolution":
        sums: dict[tuple[str, str], Any] = defaultdict(int)
        for (row, inner), left in self._spectra.items():
            for (also, column), right in other._spectra.items():
                if inner == also:
                    sums[row, column] += left * right
        if not sums:
            return ZERO
        weights = np.fft.irfft(list(sums.values()))[..., : STEPS[-1]] * _IS_USED
        return Convolution(dict(zip(sums, weights, strict=True)))

    @cached_property
    def _spectra(self) -> dict[tuple[str, str], Array]:
        spectra = np.fft.rfft(list(self.entries.values()), _PADDED) if self.entries else ()
        return dict(zip(self.entries, spectra, strict=True))


ZERO = Convolution({})


def sample_points(
    x: Float[Array, "x"],
) -> Iterator[tuple[int, Bool[Array, "x"], Float[Array, "own_x step"]]]:
    """Yield each level, which of these x it serves, and the points that their sums run over."""
    levels = np.searchsorted(REACHES, -np.log(x))
    for level, (spacing, steps) in enumerate(zip(SPACINGS, STEPS, strict=True)):
        if (own := levels == level).any():
            yield level, own, np.minimum(np.outer(x[own], np.exp(spacing * np.arange(steps))), 1)


def weights_of(c: Distribution) -> Weights:
    """Return the weights of a distribution, by integrating it against Lagrange's polynomials."""
    weights, t = np.zeros(_UNIT.shape), (_GAUSS[0] + 1) / 2
    for own, spacing, steps in zip(weights, SPACINGS, STEPS, strict=True):
        nodes = spacing * np.arange(steps + 2 * _STENCIL)
        # In each interval, crowd the points as t^4: the first has logarithms of 1 - z.
        y = (nodes[: steps + _STENCIL, None] + spacing * t**4).ravel()
        z = np.exp(-y)
        dz = z * np.resize(2 * spacing * t**3 * _GAUSS[1], len(y))
        polynomials = lagrange(nodes, y, _STENCIL)[:, :steps]
        if c.regular:
            own[:steps] += (dz * list(map(c.regular, z))) @ polynomials
        if c.singular:
            own[:steps] += (dz * list(map(c.singular, z))) @ (polynomials - _UNIT[0, :steps])
        if c.local:
            own[0] += c.local(np.exp(-nodes[steps + _STENCIL]))
    return weights
