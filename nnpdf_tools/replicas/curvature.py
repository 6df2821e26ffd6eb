"""The curvature of chi2 as a function of the PDF, which is nearly the same for all replicas."""

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.pdf.bases import PARTONS, in_components
from nnpdf_tools.pdf.grids import stretched
from nnpdf_tools.replicas.reduction import ReducedData
from nnpdf_tools.theory.convolution import PackedTables, convolve, tangents_at

_ITERATIONS = 3
_STEP = 1e-6  # of the finite differences, relative to the largest component
_PRIOR = 0.3  # how far the logarithm of a parton may move in an iteration
_SMOOTH = 1.5  # the length in ln(1/x) + 5 (1 - x) over which those moves are correlated
_FREE = ((21,), (1,), (2,), (3,), (-1,), (-2,), (-3,), (4, -4))  # each group moves as one


def curvature(
    tables: PackedTables, components: tuple[str, ...], data: ReducedData
) -> Float[Array, "column+ratio column+ratio"]:
    """Return H = J^T C^-1 J, with J the derivatives of the predictions by the PDF at the nodes.

    Each hadronic ratio is a variable of its own, after those, and so does not depend on the PDF.
    J is taken at a PDF that gives about the centre of `data`, the t0 predictions. Damped
    Gauss-Newton steps find it from a rough one. They move the partons' logarithms, so that no
    antiquark comes near zero, where a ratio would have a pole. `tables` are those of the reduction.
    """
    groups = np.array([np.isin(PARTONS, group) for group in _FREE], float)
    rotation, partons, points = (
        in_components(groups, components),
        _rough_pdf(tables.x),
        len(data.centre),
    )
    y = stretched(tables.x, 5)
    prior = np.kron(
        _PRIOR**2 * np.exp(-0.5 * ((y - y[:, None]) / _SMOOTH) ** 2), np.eye(len(_FREE))
    )
    for _ in range(_ITERATIONS):
        values, jacobian = _linearised(tables, partons @ rotation)
        z = data.whitened(np.c_[jacobian[:points], values[:points] - data.centre])
        normal = z.T @ z
        by_logs = partons.reshape(-1, 1) * np.kron(np.eye(len(partons)), rotation)
        damped = prior @ by_logs @ normal[:-1, :-1] @ by_logs.T + np.eye(partons.size)
        step = np.linalg.solve(damped, prior @ by_logs @ normal[:-1, -1])
        partons = partons * np.exp(-np.clip(step, -1, 1)).reshape(partons.shape)
    own = np.arange(points)[:, None] == tables.hadronic_ratios()
    z = data.whitened(np.c_[jacobian[:points] * (1 - own.sum(axis=1, keepdims=True)), own])
    return np.asarray(z.T @ z)


def _linearised(
    tables: PackedTables, xf: Float[Array, "x component"]
) -> tuple[Float[Array, "point"], Float[Array, "point column"]]:
    """Return the predictions and their derivatives, with one pass through the hadronic tables."""
    at, size = xf[:, :, None], np.repeat(np.abs(xf).max(axis=1), xf.shape[1])
    # In the precision of the hadronic tables, or numpy would convert them.
    stored = tables.quadratic[0].matrices.dtype if tables.quadratic else float
    tangents = tangents_at(tables, at.astype(stored))
    moved = at + np.c_[np.diag(_STEP * size), np.zeros(len(size))].reshape(*xf.shape, -1)
    predicted = convolve(tables, moved, tangents=tangents)
    return predicted[:, -1], (predicted[:, :-1] - predicted[:, -1:]) / (_STEP * size)


def _rough_pdf(x: Float[Array, "x"]) -> Float[Array, "x group"]:
    """Return the Les Houches toy PDF (hep-ph/0204316), with a little charm."""
    dbar = 0.1939875 * x**-0.1 * (1 - x) ** 6
    ubar = (1 - x) * dbar
    d, u = dbar + 3.06432 * x**0.8 * (1 - x) ** 4, ubar + 5.1072 * x**0.8 * (1 - x) ** 3
    gluon, strange = 1.7 * x**-0.1 * (1 - x) ** 5, 0.2 * (ubar + dbar)
    return np.stack([gluon, d, u, strange, dbar, ubar, strange, strange / 10], axis=1)
