"""The momentum and valence sum rules, and the quadrature that they are imposed with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.pdf.grids import X_MIN, stretched, unstretched

# With the nodes of a training step, 99 replicas in 100 meet the sum rules to 1e-4. The rest have
# grown a sharp feature between two of them, so a result is normalised once more, on many nodes.
TRAINING_NODES, RESULT_NODES = 62, 600
_STRETCH, _STRETCH_OF_TABLES = 20.0, 5.0
_WIDEST_GAP, _FLAT_FROM = 0.5, 10.0  # in the stretched variable; gaps may be wider at small x

Quadrature = tuple[Float[Array, "node"], Float[Array, "node"]]  # x and dx


@dataclass(frozen=True)
class SumRule:
    """The condition int dx x^power (f + sum_j others_j f_j) = target, met by scaling f."""

    name: str
    component: str  # f
    target: float
    power: int = 0
    others: Mapping[str, float] = field(default_factory=dict)


class Normalisation(NamedTuple):
    """Sum rules as arrays.

    With I_j = sum_n weights_jn x f_j(x_n), each component is scaled by

        A_i = (target_i - sum_j others_ij I_j) / I_i

    where `has_rule` is 1, and by 1 where it is 0. That gives A_g = (1 - int x Sigma) / int x g and
    A_V = 3 / int V (arXiv:2109.02653, section 3.1).
    """

    x: Float[Array, "node"]
    weights: Float[Array, "component node"]
    target: Float[Array, "component"]
    others: Float[Array, "component component"]
    has_rule: Float[Array, "component"]


@cache
def quadrature(nodes: int = RESULT_NODES) -> Quadrature:
    """Return nodes and weights for int dx from X_MIN to 1: Gauss-Legendre in a stretched ln x.

    The lower limit is part of the method: it changes a valence integral by up to 1.5%.
    """
    t, weights = np.polynomial.legendre.leggauss(nodes)
    half_range = stretched(X_MIN, _STRETCH) / 2
    x = unstretched(half_range * (1 - t), _STRETCH)
    return x, half_range * weights * x / (1 + _STRETCH * x)


def trapezoids(x: Float[Array, "given"]) -> Quadrature:
    """Return a rough rule for the same integral, on the given nodes and as few others as will do.

    It is the trapezoidal rule in the variable in which FK tables have evenly spaced nodes. The
    other nodes come last, and fill the gaps.
    """
    given = stretched(x, _STRETCH_OF_TABLES)
    edges = np.unique([0, *given, stretched(X_MIN, _STRETCH_OF_TABLES)])
    y = [*given] + [edges[-1]] * int(edges[-1] > given.max())
    for low, high in pairwise(edges):
        widest = _WIDEST_GAP * (1 + low / _FLAT_FROM)
        y += [*np.linspace(low, high, ceil((high - low) / widest) + 1)[1:-1]]
    ordered = np.sort([0, *y, edges[-1]])  # the integrand vanishes at x = 1
    dy = ((ordered[2:] - ordered[:-2]) / 2)[np.argsort(np.argsort(y))]
    x = np.append(x, unstretched(np.array(y[len(x) :]), _STRETCH_OF_TABLES))
    return x, dy * x / (1 + _STRETCH_OF_TABLES * x)


def normalisation(
    components: Sequence[str], rules: Sequence[SumRule], nodes: Quadrature
) -> Normalisation:
    """Put sum rules into arrays over these components and these nodes."""
    x, dx = nodes
    rule_of = {rule.component: rule for rule in rules}
    powers = {name: rule.power for rule in rules for name in (rule.component, *rule.others)}
    others = {(rule.component, name): c for rule in rules for name, c in rule.others.items()}
    return Normalisation(
        x=x,
        weights=np.stack([dx / x ** (1 - powers.get(name, 1)) for name in components]),
        target=np.array([rule_of[name].target if name in rule_of else 1.0 for name in components]),
        others=np.array([[others.get((i, j), 0.0) for j in components] for i in components]),
        has_rule=np.array([name in rule_of for name in components], float),
    )
