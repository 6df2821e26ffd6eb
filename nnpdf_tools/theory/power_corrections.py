"""The covariance of power corrections: higher twists in DIS, and their like in jets.

A prediction T becomes T (1 + H / s), where s is Q^2, a jet's pT or a dijet's mass. H is linear
between nodes in x or in rapidity, and its value at each node is an independent error. Each gives a
shift of T, and the covariance is the sum of their outer products. The keys and the forms are those
of validphys 4.1.5.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.theory_errors import Polyline, PowerCorrections, TheoryCovariance
from nnpdf_tools.console import note_once
from nnpdf_tools.data.dataset_info import DatasetInfo
from nnpdf_tools.errors import InputError

_RATIO_OF_DEUTERON_TO_PROTON = "NMC_NC_NOTFIXED_EM-F2"
_PRIOR_BY_START_OF_NAME = {
    "f2p": ("SLAC_NC_NOTFIXED_P", "BCDMS_NC_NOTFIXED_P", "NMC_NC_NOTFIXED_P", "HERA_NC"),
    "f2d": ("SLAC_NC_NOTFIXED_D", "BCDMS_NC_NOTFIXED_D"),
    "dis_cc": ("CHORUS_CC", "NUTEV_CC", "HERA_CC"),
}
_Shifts = dict[str, Float[Array, "point node"]]  # relative ones, for each prior


def relative_shifts(
    config: TheoryCovariance, datasets: Sequence[DatasetInfo]
) -> Float[Array, "point error"]:
    """Return the relative shift of each point, for each of the independent errors."""
    assert config.pc_parameters is not None, "the card has no power corrections"
    edges = np.cumsum([0, *(len(dataset.kept) for dataset in datasets)])
    columns: dict[str, list[tuple[slice, Array]]] = defaultdict(list)
    for dataset, (start, end) in zip(datasets, pairwise(edges), strict=True):
        is_excluded = dataset.name in config.pc_excluded_datasets
        if dataset.process in config.pc_included_procs and not is_excluded:
            for prior, shifts in _of_dataset(config.pc_parameters, dataset).items():
                columns[prior].append((slice(start, end), shifts))
    if not columns:
        note_once("power corrections have no effect: pc_included_procs leaves them no dataset.")
    blocks = [np.zeros((edges[-1], 0))]
    for parts in columns.values():
        blocks.append(np.zeros((edges[-1], parts[0][1].shape[1])))
        for points, shifts in parts:
            blocks[-1][points] = shifts
    return np.hstack(blocks)


def _of_dataset(priors: PowerCorrections, dataset: DatasetInfo) -> _Shifts:
    at = dict(zip(dataset.variables, dataset.kinematics.T, strict=True))

    def of(prior: str, variable: str, scale: str) -> _Shifts:
        if (polyline := getattr(priors, prior)) is None:
            raise InputError(
                f"{dataset.name} needs theorycovmatconfig.pc_parameters.{prior}. Add that, or "
                "list the dataset in pc_excluded_datasets to give it no power correction."
            )
        return {prior: _hats(polyline, at[variable]) / at[scale][:, None]}

    if dataset.name == _RATIO_OF_DEUTERON_TO_PROTON:
        proton = of("f2p", "x", "Q2")["f2p"]
        return of("f2d", "x", "Q2") | {"f2p": -proton / (1 + proton)}
    for prior, starts in _PRIOR_BY_START_OF_NAME.items():
        if dataset.name.startswith(starts):
            return of(prior, "x", "Q2")
    if dataset.process == "JETS" and {"y", "pT"} <= at.keys():
        return of("Hj", "y", "pT")
    if dataset.process == "DIJET" and "m_jj" in at and at.keys() & {"ystar", "ymax"}:
        if priors.H2j_ystar and priors.H2j_yb:
            surface = _dijet_surface(priors.H2j_ystar, priors.H2j_yb, at)
            return {"H2j": surface.reshape(len(surface), -1) / at["m_jj"][:, None]}
        if "yb" not in at:
            rapidity = "ystar" if "ystar" in at else "ymax"
            return of(f"H2j_{rapidity}", rapidity, "m_jj")
        return of("H2j_ystar", "ystar", "m_jj") | of("H2j_yb", "yb", "m_jj")  # names what it lacks
    raise InputError(
        f"no power correction is defined for {dataset.name}. List it in "
        "theorycovmatconfig.pc_excluded_datasets."
    )


def _hats(polyline: Polyline, at: Float[Array, "*point"]) -> Float[Array, "*point node"]:
    """Return H at some points, with one node at a time at its `yshift` and the others at zero."""
    heights = np.diag(polyline.yshift)
    return np.stack([np.interp(at, polyline.nodes, row, 0, 0) for row in heights], axis=-1)


def _dijet_surface(
    star: Polyline, boost: Polyline, at: dict[str, Array]
) -> Float[Array, "point star boost"]:
    """Return H = f(y*) g(y_b) for each pair of nodes, averaged over what a bin leaves open."""
    if "ystar" in at:
        mean = np.trapezoid(np.diag(boost.yshift), boost.nodes) / np.ptp(boost.nodes)
        second = _hats(boost, at["yb"]) if "yb" in at else mean[None]
        return np.asarray(_hats(star, at["ystar"])[:, :, None] * second[:, None])
    # y_max = y* + y_b. Between two kinks the product is quadratic, so two Gauss nodes are exact.
    surfaces = []
    for total in at["ymax"]:
        kinks = np.unique([*star.nodes, *(total - np.array(boost.nodes))])
        half = np.diff(kinks) / 2
        y = kinks[:-1] + half * (1 + np.array([[-1], [1]]) / np.sqrt(3))
        surfaces.append(np.einsum("k,gks,gkb->sb", half, _hats(star, y), _hats(boost, total - y)))
    return np.asarray(np.array(surfaces) / np.ptp(star.nodes))
