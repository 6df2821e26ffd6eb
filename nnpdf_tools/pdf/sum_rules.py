"""The momentum and valence sum rules, and the quadrature that they are imposed with."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.pdf.grids import X_MIN, stretched, unstretched

# Trained networks have sharp features at large x: with 46 nodes, the worst of 100 replicas misses
# a sum rule by 1e-4 or more.
_NODES = 62
_STRETCH = 20.0
_VALENCE = {"v": 3.0, "v3": 1.0, "v8": 3.0}


class SumRules(NamedTuple):
    """With I_j = sum_n weights_jn x f_j(x_n), each flavour is scaled by

        A_i = (target_i - sum_j others_ij I_j) / I_i

    where `ruled` is 1, and by 1 where it is 0. That gives A_g = (1 - int x Sigma) / int x g and
    A_V = 3 / int V (arXiv:2109.02653, section 3.1).
    """

    x: Float[Array, "node"]
    weights: Float[Array, "flavour node"]
    target: Float[Array, "flavour"]
    others: Float[Array, "flavour flavour"]
    ruled: Float[Array, "flavour"]


def quadrature() -> tuple[Float[Array, "node"], Float[Array, "node"]]:
    """Return nodes and weights for int dx from X_MIN to 1: Gauss-Legendre in a stretched ln x.

    The lower limit is part of the method: it changes a valence integral by up to 1.5%.
    """
    t, weights = np.polynomial.legendre.leggauss(_NODES)
    half_range = stretched(X_MIN, _STRETCH) / 2
    x = unstretched(half_range * (1 - t), _STRETCH)
    return x, half_range * weights * x / (1 + _STRETCH * x)


def sum_rules(flavours: Sequence[str]) -> SumRules:
    x, dx = quadrature()
    return SumRules(
        x=x,
        weights=np.stack([dx / x if name in _VALENCE else dx for name in flavours]),
        target=np.array([_VALENCE.get(name, 1.0) for name in flavours]),
        others=np.array([[(i, j) == ("g", "sng") for j in flavours] for i in flavours], float),
        ruled=np.array([name == "g" or name in _VALENCE for name in flavours], float),
    )
