"""A single input for the network, in which the data are spread evenly (arXiv:2111.02954)."""

from collections.abc import Callable

import numpy as np

from nnpdf_tools.arrays import Array, Float, Int
from nnpdf_tools.pdf.grids import X_MIN


def feature_scaling(
    nodes: Float[Array, "node"], uses: Int[Array, "node"], points: int
) -> Callable[[Float[Array, "x"]], Float[Array, "x"]]:
    """Return the distribution function of the FK tables' nodes, from -1 at X_MIN to 1 at x = 1.

    It is thinned to `points` nodes, and interpolated by PCHIP in ln x.
    """
    from scipy.interpolate import PchipInterpolator  # slow to import

    inside = nodes > X_MIN * (1 + 1e-6)
    x = np.concatenate([[X_MIN], nodes[inside], [1]])
    # Every table also has the node x = 1, where it needs no weight.
    counts = np.cumsum([0, *uses[inside], uses.max()])
    kept = np.unique(np.linspace(0, len(x) - 1, points).round().astype(int))
    spline = PchipInterpolator(np.log(x[kept]), 2 * counts[kept] / counts[-1] - 1)
    return lambda x: spline(np.log(x))
