"""The flavour bases, and the rotations between them.

With q+ = q + qbar and q- = q - qbar, the evolution basis has Sigma = sum of q+, V = sum of q-,
T3 = u+ - d+, T8 = u+ + d+ - 2 s+, ..., and V3, V8, ... the same with q-.
"""

from collections.abc import Sequence

import numpy as np

from nnpdf_tools.arrays import Array, Float

PARTONS = (-6, -5, -4, -3, -2, -1, 21, 1, 2, 3, 4, 5, 6, 22)  # PDG ids

# Each component of the evolution basis, with its id in PineAPPL.
EVOLUTION_IDS = {
    "photon": 22, "sng": 100, "g": 21,
    "v": 200, "v3": 203, "v8": 208, "v15": 215, "v24": 224, "v35": 235,
    "t3": 103, "t8": 108, "t15": 115, "t24": 124, "t35": 135,
}  # fmt: skip
EVOLUTION = tuple(EVOLUTION_IDS)

# Below their thresholds the heavy quarks vanish, and c = cbar unless V15 is fitted.
_STAND_INS = {"t15": "sng", "t24": "sng", "t35": "sng", "v15": "v", "v24": "v", "v35": "v"}

_FLAVOUR_PARTONS = {
    "d": [1], "u": [2], "s": [3], "c": [4], "dbar": [-1], "ubar": [-2], "sbar": [-3], "cbar": [-4],
    "cp": [4, -4],
}  # fmt: skip


def _partons_to_evolution() -> Float[Array, "evolution parton"]:
    quarks = (2, 1, 3, 4, 5, 6)
    combinations = {("sng", "v"): [1] * 6} | {
        (f"t{n * n - 1}", f"v{n * n - 1}"): [1] * (n - 1) + [1 - n] for n in range(2, 7)
    }
    matrix = np.zeros((len(EVOLUTION), len(PARTONS)))
    matrix[EVOLUTION.index("g"), PARTONS.index(21)] = 1
    matrix[EVOLUTION.index("photon"), PARTONS.index(22)] = 1
    for (plus, minus), weights in combinations.items():
        rows = [EVOLUTION.index(plus), EVOLUTION.index(minus)]
        for quark, weight in zip(quarks, weights, strict=False):
            matrix[rows, PARTONS.index(quark)] = weight, weight
            matrix[rows, PARTONS.index(-quark)] = weight, -weight
    return matrix


PARTONS_TO_EVOLUTION = _partons_to_evolution()
_INVERSE = np.linalg.inv(PARTONS_TO_EVOLUTION)
EVOLUTION_TO_PARTONS = np.where(np.abs(_INVERSE) < 1e-12, 0, _INVERSE)


def in_components(xf: Float[Array, "... parton"], components: Sequence[str]) -> Array:
    return np.asarray(xf @ PARTONS_TO_EVOLUTION[[EVOLUTION.index(name) for name in components]].T)


def active_components(nf: int) -> tuple[str, ...]:
    """Return the components of the evolution basis that are independent with nf quarks."""
    return ("sng", "g", "v", *(f"{kind}{n * n - 1}" for kind in "vt" for n in range(2, nf + 1)))


def fit_to_evolution(components: Sequence[str]) -> Float[Array, "evolution component"]:
    """Return the matrix that fills the evolution basis from the fitted components of it."""
    sources = [name if name in components else _STAND_INS.get(name) for name in EVOLUTION]
    return np.array(
        [[source == component for component in components] for source in sources], float
    )


def flavours_to_components(
    flavours: Sequence[str], components: Sequence[str]
) -> Float[Array, "component flavour"]:
    """Return the rotation from a fit basis to the part of the evolution basis that it spans."""
    partons = fit_to_partons(components)
    rows = [
        np.eye(len(components))[components.index(name)]
        if name in components
        else sum(partons[PARTONS.index(parton)] for parton in _FLAVOUR_PARTONS[name])
        for name in flavours
    ]
    return np.linalg.inv(rows).round(12)


def fit_to_partons(components: Sequence[str]) -> Float[Array, "parton component"]:
    matrix = EVOLUTION_TO_PARTONS @ fit_to_evolution(components)
    return np.where(np.abs(matrix) < 1e-12, 0, matrix)  # absent quarks must be exactly zero
