"""A PDF on a grid in x and Q, interpolated as in LHAPDF (arXiv:1412.7420)."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Float

# LHAPDF's names, each with whether it works in ln x and ln Q^2, and whether it is cubic.
INTERPOLATORS = {
    "logcubic": (True, True), "log": (True, False), "cubic": (False, True), "linear": (False, False)
}  # fmt: skip

_SLACK = 1 + 1e-6  # sets print their nodes rounded


class Subgrid(NamedTuple):
    """The values of x f over a range of Q that has no threshold inside it."""

    x: Float[Array, "x"]
    q: Float[Array, "q"]
    xf: Float[Array, "member x q parton"]

    def interpolate(
        self, x: Float[Array, "x"], q: float, interpolator: str
    ) -> Float[Array, "member x parton"]:
        """Return x f between the nodes, by one of INTERPOLATORS."""
        in_logs, is_cubic = INTERPOLATORS[interpolator]
        is_cubic &= len(self.q) > 2  # with two scales, LHAPDF is linear in x as well
        variable = np.log if in_logs else np.asarray
        in_x = interpolation_weights(variable(self.x), variable(x), is_cubic)
        (in_q,) = interpolation_weights(variable(self.q**2), variable([q**2]), is_cubic)
        used = in_x.any(axis=0)  # a node that is not a number spoils only its neighbourhood
        first, last = np.flatnonzero(in_q)[[0, -1]]
        near, in_q = self.xf[:, used, first : last + 1].astype(float), in_q[first : last + 1]
        return np.asarray(in_x[:, used] @ (in_q @ near))


def is_within(nodes: Float[Array, "node"], at: Float[Array, "..."] | float) -> bool:
    """Tell whether all the values lie between the first node and the last."""
    return bool(nodes[0] / _SLACK <= np.min(at) and np.max(at) <= nodes[-1] * _SLACK)


def interpolation_weights(
    nodes: Float[Array, "node"], at: Float[Array, "point"], is_cubic: bool
) -> Float[Array, "point node"]:
    """Return the weights of linear or of cubic Hermite interpolation.

    The slope at a node is the mean of those of the intervals beside it.
    """
    at, widths = np.clip(at, nodes[0], nodes[-1]), np.diff(nodes)[:, None]
    unit, chords, slopes = _slopes(np.asarray(nodes, float).tobytes())
    below = np.clip(np.searchsorted(nodes, at, "right") - 1, 0, len(nodes) - 2)
    t = (at - nodes[below])[:, None] / widths[below]
    weights = (1 - t) * unit[below] + t * unit[below + 1]
    if is_cubic:
        left, right = slopes[below] - chords[below], slopes[below + 1] - chords[below]
        weights += widths[below] * t * (1 - t) * ((1 - t) * left - t * right)
    return np.asarray(weights)


@lru_cache(16)
def _slopes(of_nodes: bytes) -> tuple[Array, Array, Array]:
    """Return the weights of the value at each node, of each chord's slope, and of each node's."""
    unit = np.eye(len(nodes := np.frombuffer(of_nodes)))
    chords = np.diff(unit, axis=0) / np.diff(nodes)[:, None]
    return unit, chords, (np.vstack([chords[:1], chords]) + np.vstack([chords, chords[-1:]])) / 2
