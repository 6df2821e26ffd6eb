"""The partons and the evolution basis, and the rotation between the two.

With q+ = q + qbar and q- = q - qbar, the evolution basis has Sigma = sum of q+, V = sum of q-,
T3 = u+ - d+, T8 = u+ + d+ - 2 s+, ..., and V3, V8, ... the same with q-.
"""

from collections.abc import Sequence

import numpy as np

from nnpdf_tools.arrays import Array, Float

PARTONS = (-6, -5, -4, -3, -2, -1, 21, 1, 2, 3, 4, 5, 6, 22)  # PDG ids
# The positions in PARTONS of d, u, s, c, b and t, and of their antiquarks.
QUARKS = [PARTONS.index(quark) for quark in range(1, 7)]
ANTIQUARKS = [PARTONS.index(-quark) for quark in range(1, 7)]

# Each component of the evolution basis, with its id in PineAPPL.
EVOLUTION_IDS = {
    "photon": 22, "sng": 100, "g": 21,
    "v": 200, "v3": 203, "v8": 208, "v15": 215, "v24": 224, "v35": 235,
    "t3": 103, "t8": 108, "t15": 115, "t24": 124, "t35": 135,
}  # fmt: skip
EVOLUTION = tuple(EVOLUTION_IDS)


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
    """Rotate partons to some components of the evolution basis."""
    return np.asarray(xf @ PARTONS_TO_EVOLUTION[[EVOLUTION.index(name) for name in components]].T)
