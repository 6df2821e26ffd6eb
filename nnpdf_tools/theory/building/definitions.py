"""What each table that can be computed here stands for, and at which points."""

from dataclasses import dataclass

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.data.commondata import read_kinematics
from nnpdf_tools.data.dataset import Dataset
from nnpdf_tools.data.observables import DisObservable, PdfObservable
from nnpdf_tools.errors import InputError

_Y_TOLERANCE = 0.02


@dataclass(frozen=True)
class Definition:
    """What one FK table computes: an observable, and the kinematics of each bin."""

    observable: DisObservable | PdfObservable
    points: Float[Array, "bin 3"]  # x, Q^2 and y


def table_definitions(dataset: Dataset, operand: tuple[str, ...]) -> dict[str, Definition]:
    """Return the definition of each table of a dataset's operand, or none if they need grids."""
    if (observable := dataset.observables[operand]) is None:
        return {}
    # NMC's cross sections are at the mean x of each bin, which nnpdf-data calls xraw.
    kinematics = read_kinematics(dataset)
    points = np.array([[p.get("xraw", p["x"]), p["Q2"], p.get("y", 0)] for p in kinematics])
    if isinstance(observable, DisObservable) and observable.is_cross_section:
        check_inelasticity(dataset.name, points, observable.s)
    parts = _split_by_beam(points, len(operand))
    return {name: Definition(observable, part) for name, part in zip(operand, parts, strict=True)}


def check_inelasticity(dataset: str, points: Float[Array, "bin 3"], s: float | None) -> None:
    """Refuse a y that is not the inelasticity Q^2 / (x s).

    Some datasets hold 0 or another variable in its place.
    """
    x, q2, y = points.T
    wrong = (y <= 0) | (y > 1) | (s is not None and np.abs(y * x * s / q2 - 1) > _Y_TOLERANCE)
    if wrong.any():
        raise InputError(
            f"{dataset} has y = {y[wrong][0]:g} at point {np.argmax(wrong)} in nnpdf-data, which "
            "is not its inelasticity. Bring a PineAPPL grid for it, with --grids."
        )


def _split_by_beam(points: Float[Array, "bin 3"], beams: int) -> list[Float[Array, "bin 3"]]:
    """Split the points into one table for each beam energy.

    The energy goes as Q^2 / (x y) and the points are in its order, so cut at its largest jumps.
    """
    if beams == 1:
        return [points]
    jumps = np.abs(np.diff(np.log(points[:, 1] / points[:, 0] / points[:, 2])))
    return np.split(points, np.sort(np.argsort(jumps)[1 - beams :]) + 1)
