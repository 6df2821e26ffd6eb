"""The components that evolve apart with nf flavours, and the rotations between them.

They are those of the evolution basis, with sums over the active quarks alone, and h+- = h +- hbar
for each heavier quark. All the T evolve alike, and so do V3, V8, ...: so five sectors stand for
them all, which are "sng", "g", "v", "plus" and "minus".
"""

from collections.abc import Mapping
from functools import cache

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.evolution.lattice import Convolution
from nnpdf_tools.pdf.bases import ANTIQUARKS, EVOLUTION, PARTONS, PARTONS_TO_EVOLUTION, QUARKS
from nnpdf_tools.pdf.fit_basis import Basis

SECTORS = ("sng", "g", "v", "plus", "minus")

Components = Mapping[str, Float[Array, "parton"]]


def heavy(quark: int) -> tuple[str, str]:
    """Return the names of h+ and h- for the quark with this PDG id."""
    return f"{'cbt'[quark - 4]}+", f"{'cbt'[quark - 4]}-"


@cache
def components(nf: int) -> Components:
    """Return each component with nf flavours, as weights of the partons."""
    unit, is_active = np.eye(len(PARTONS)), (np.abs(PARTONS) <= nf) | np.equal(PARTONS, 21)
    found = {
        name: PARTONS_TO_EVOLUTION[EVOLUTION.index(name)] * is_active
        for name in Basis.of_quarks(nf).components
    }
    for n in range(nf, 6):
        for name, sign in zip(heavy(n + 1), (1, -1), strict=True):
            found[name] = unit[QUARKS[n]] + sign * unit[ANTIQUARKS[n]]
    return found


def rotation(to: Components, source: Mapping[str, Float[Array, "parton"]]) -> Convolution:
    """Return the matrix that gives the components `to`, from the partons in each of `source`."""
    numbers = {(i, j): float(to[i] @ source[j]) for i in to for j in source}
    return Convolution.of_numbers({key: n for key, n in numbers.items() if abs(n) > 1e-12})


@cache
def partons_in(nf: int) -> Mapping[str, Float[Array, "parton"]]:
    """Return the partons that make up one unit of each component with nf flavours."""
    return dict(zip(components(nf), np.linalg.pinv(list(components(nf).values())).T, strict=True))


def from_sectors(matrix: Convolution, nf: int, *, keep_heavy: bool = False) -> Convolution:
    """Write a matrix of sectors for all the components. The heavy ones may be kept as they are."""
    entries, names = dict(matrix.entries), Basis.of_quarks(nf).components
    for sector, letter in (("plus", "t"), ("minus", "v")):
        weights = entries.pop((sector, sector))
        entries |= {(name, name): weights for name in names[3:] if name[0] == letter}
    kept = [name for name in components(nf) if keep_heavy and name not in names]
    return Convolution(entries) + Convolution.identity(kept)
