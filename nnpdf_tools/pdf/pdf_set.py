"""A PDF set: x f on a grid for each member, interpolated as LHAPDF does (arXiv:1412.7420)."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.uncertainty import ErrorType

# LHAPDF's names, each with whether it works in ln x and ln Q^2, and whether it is cubic.
INTERPOLATORS = {
    "logcubic": (True, True), "log": (True, False), "cubic": (False, True), "linear": (False, False)
}  # fmt: skip

_SLACK = 1 + 1e-6  # sets print their nodes rounded


class Subgrid(NamedTuple):
    """A range of Q without a threshold inside it."""

    x: Float[Array, "x"]
    q: Float[Array, "q"]
    xf: Float[Array, "member x q parton"]


@dataclass(frozen=True)
class PdfSet:
    """Some or all of the members of a set. It never extrapolates."""

    name: str
    subgrids: list[Subgrid]
    errors: ErrorType = field(default_factory=ErrorType)
    interpolator: str = "logcubic"
    floor: float = -np.inf  # what ForcePositive raises lower values to

    def reaches(self, x: Float[Array, "..."], q: float) -> bool:
        grid = self._subgrid_at(q)
        return all(
            nodes[0] / _SLACK <= np.min(at) and np.max(at) <= nodes[-1] * _SLACK
            for nodes, at in ((grid.x, x), (grid.q, q))
        )

    def xf(self, x: Float[Array, "x"], q: float) -> Float[Array, "member x parton"]:
        """Return x f(x, Q). At a threshold, it is the value just above."""
        grid = self._subgrid_at(q)
        if not self.reaches(x, q):
            raise InputError(
                f"The PDF set {self.name} covers x from {grid.x[0]:g} to {grid.x[-1]:g} and Q from "
                f"{self.subgrids[0].q[0]:g} to {self.subgrids[-1].q[-1]:g} GeV, but is needed for "
                f"x from {x.min():g} to {x.max():g} at Q = {q:g} GeV. Choose another set."
            )
        in_logs, is_cubic = INTERPOLATORS[self.interpolator]
        is_cubic &= len(grid.q) > 2  # with two scales, LHAPDF is linear in x as well
        variable = np.log if in_logs else np.asarray
        in_x = _weights(variable(grid.x), variable(x), is_cubic)
        (in_q,) = _weights(variable(grid.q**2), variable([q**2]), is_cubic)
        at_q = sum(in_q[n] * grid.xf[:, :, n] for n in np.flatnonzero(in_q))
        used = in_x.any(axis=0)  # a node that is not a number spoils only its neighbourhood
        if not np.isfinite(values := in_x[:, used] @ np.asarray(at_q)[:, used]).all():
            raise InputError(
                f"{self.name} is damaged: it is not a number at Q = {q:g} GeV. Replace it."
            )
        return np.asarray(np.maximum(values, self.floor))

    def _subgrid_at(self, q: float) -> Subgrid:
        return next((grid for grid in self.subgrids[:0:-1] if grid.q[0] <= q), self.subgrids[0])


def _weights(
    nodes: Float[Array, "node"], at: Float[Array, "point"], is_cubic: bool
) -> Float[Array, "point node"]:
    """Return the weights of linear or of cubic Hermite interpolation.

    The slope at a node is the mean of those of the intervals beside it.
    """
    at, unit, widths = np.clip(at, nodes[0], nodes[-1]), np.eye(len(nodes)), np.diff(nodes)[:, None]
    below = np.clip(np.searchsorted(nodes, at, "right") - 1, 0, len(nodes) - 2)
    t = (at - nodes[below])[:, None] / widths[below]
    weights = (1 - t) * unit[below] + t * unit[below + 1]
    if is_cubic:
        chords = np.diff(unit, axis=0) / widths
        slopes = (np.vstack([chords[:1], chords]) + np.vstack([chords, chords[-1:]])) / 2
        left, right = slopes[below] - chords[below], slopes[below + 1] - chords[below]
        weights += widths[below] * t * (1 - t) * ((1 - t) * left - t * right)
    return np.asarray(weights)
