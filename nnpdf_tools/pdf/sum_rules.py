"""The momentum and valence sum rules, and the quadrature that they are imposed with."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.pdf.grids import X_MIN, stretched, unstretched

# With the nodes of a training step, 99 replicas in 100 meet the sum rules to 1e-4. The rest have
# grown a sharp feature between two of them, so a result is normalised once more, on many nodes.
TRAINING_NODES, RESULT_NODES = 62, 600
_STRETCH = 20.0
_VALENCE = {"v": 3.0, "v3": 1.0, "v8": 3.0, "v15": 3.0}


class SumRules(NamedTuple):
    """With I_j = sum_n weights_jn x f_j(x_n), each component is scaled by

        A_i = (target_i - sum_j others_ij I_j) / I_i

    where `ruled` is 1, and by 1 where it is 0. That gives A_g = (1 - int x Sigma) / int x g and
    A_V = 3 / int V (arXiv:2109.02653, section 3.1).
    """

    x: Float[Array, "node"]
    weights: Float[Array, "component node"]
    target: Float[Array, "component"]
    others: Float[Array, "component component"]
    ruled: Float[Array, "component"]


@cache
def quadrature(nodes: int = RESULT_NODES) -> tuple[Float[Array, "node"], Float[Array, "node"]]:
    """Return nodes and weights for int dx from X_MIN to 1: Gauss-Legendre in a stretched ln x.

    The lower limit is part of the method: it changes a valence integral by up to 1.5%.
    """
    t, weights = np.polynomial.legendre.leggauss(nodes)
    half_range = stretched(X_MIN, _STRETCH) / 2
    x = unstretched(half_range * (1 - t), _STRETCH)
    return x, half_range * weights * x / (1 + _STRETCH * x)


def sum_rules(components: Sequence[str], mode: str, nodes: int) -> SumRules:
    """`mode` is the card's. With ALLBUTCSR, V15 is free and int V = 4 - int V15 / 3."""
    x, dx = quadrature(nodes)
    targets = {"g": 1.0} if mode not in ("VSR", "NONE") else {}
    targets |= _VALENCE if mode not in ("MSR", "NONE") else {}
    others = {("g", "sng"): 1.0} if "g" in targets else {}
    if mode == "ALLBUTCSR":
        del targets["v15"]
        targets["v"], others["v", "v15"] = 4.0, 1 / 3
    return SumRules(
        x=x,
        weights=np.stack([dx / x if name in _VALENCE else dx for name in components]),
        target=np.array([targets.get(name, 1.0) for name in components]),
        others=np.array([[others.get((i, j), 0.0) for j in components] for i in components]),
        ruled=np.array([name in targets for name in components], float),
    )
