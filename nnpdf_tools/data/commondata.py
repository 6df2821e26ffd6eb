"""Read a dataset's kinematics, central values and uncertainties."""

from collections import Counter
from collections.abc import Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nnpdf_tools.arrays import Array, Bool, Float, Int
from nnpdf_tools.card.closure import Inconsistency
from nnpdf_tools.data.catalogue import read_yaml, reading
from nnpdf_tools.data.dataset import Dataset
from nnpdf_tools.data.uncertainty_file import read_uncertainties
from nnpdf_tools.errors import InputError

_UNCORRELATED = ("UNCORR", "THEORYUNCORR")
_CORRELATED_WITHIN_DATASET = ("CORR", "THEORYCORR")


@dataclass(frozen=True)
class Measurement:
    """The central values and the errors of a dataset's points that pass the cuts."""

    name: str
    kept: Int[Array, "point"]  # indices before the cuts
    central: Float[Array, "point"]
    errors: Float[Array, "point source"]  # absolute values
    multiplicative: Bool[Array, "source"]
    nuisances: tuple[str | None, ...]  # one name per source; None where it is uncorrelated

    def scaled_to(self, values: Float[Array, "point"]) -> "Measurement":
        """Return a copy with other central values, and multiplicative errors rescaled to them."""
        undefined = (self.central == 0) & self.errors[:, self.multiplicative].any(axis=1)
        if undefined.any():
            raise InputError(
                f"{self.name} has a multiplicative error on a value of zero, which cannot be "
                f"rescaled. Cut it with the rule idat != {self.kept[undefined][0]} in "
                "added_filter_rules."
            )
        scale = values / np.where(self.central == 0, 1, self.central)
        errors = self.errors * np.where(self.multiplicative, scale[:, None], 1)
        return replace(self, central=values, errors=errors)


def by_dataset(measurements: Sequence[Measurement], values: Array) -> list[Array]:
    """Split a vector over all the points into one for each measurement."""
    return np.split(values, np.cumsum([len(measurement.kept) for measurement in measurements])[:-1])


def scaled_to(
    measurements: Sequence[Measurement], values: Float[Array, "point"]
) -> tuple[Measurement, ...]:
    """Apply `Measurement.scaled_to` to each measurement, given values for all their points."""
    parts = zip(measurements, by_dataset(measurements, values), strict=True)
    return tuple(measurement.scaled_to(part) for measurement, part in parts)


def read_kinematics(dataset: Dataset) -> list[dict[str, float]]:
    """Return each point's variables, at `mid` or else in the middle of the bin."""

    def middle(limits: dict[str, Any]) -> float:
        mid = limits.get("mid")
        return float(mid) if mid is not None else (float(limits["min"]) + float(limits["max"])) / 2

    with reading(dataset.kinematics):
        points = _one_for_each_point(read_yaml(dataset.kinematics)["bins"], dataset)
        return [{name: middle(limits) for name, limits in point.items()} for point in points]


def read_central(dataset: Dataset) -> Float[Array, "point"]:
    """Return the central values before the cuts, or zeros for a set that has no data."""
    if dataset.central is None:
        return np.zeros(dataset.size)
    with reading(dataset.central):
        values = _one_for_each_point(read_yaml(dataset.central)["data_central"], dataset)
        return np.array(values, dtype=float).reshape(dataset.size)


def _one_for_each_point[T: Sized](values: T, dataset: Dataset) -> T:
    if len(values) != dataset.size:
        raise ValueError(f"it has {len(values)} points, but ndata is {dataset.size}")
    return values


def read_measurement(
    dataset: Dataset, kept: Int[Array, "point"], wrong: Inconsistency | None = None
) -> Measurement:
    """Read the central values and the errors of the `kept` points. SKIP errors are dropped.

    `wrong` rescales some of the errors, for an inconsistent closure test.
    """
    columns, multiplicative, nuisances = [], [], []
    seen: Counter[str] = Counter()
    for path in dataset.uncertainties:
        with reading(path):
            sources, values = read_uncertainties(path)
            values = _one_for_each_point(values, dataset)
            for column, (name, source) in zip(values[kept].T, sources.items(), strict=True):
                _check_spelling(source["treatment"], source["type"])
                if source["type"] != "SKIP":
                    columns.append(column * _factor(wrong, name, source) if wrong else column)
                    multiplicative.append(source["treatment"] == "MULT")
                    nuisances.append(_nuisance(source["type"], dataset.name, seen))
    if not columns:
        raise InputError(f"{dataset.name} has no uncertainties, so it cannot be fitted.")
    central, errors = read_central(dataset)[kept], np.column_stack(columns)
    if not (np.isfinite(central).all() and np.isfinite(errors).all()):
        raise InputError(
            f"{dataset.name} has values that are not numbers in {dataset.kinematics.parent}. "
            "Correct them."
        )
    return Measurement(
        dataset.name, kept, central, errors, np.array(multiplicative), tuple(nuisances)
    )


def _factor(wrong: Inconsistency, name: str, source: dict[str, str]) -> float:
    kind = (
        source["type"]
        if source["type"] in _UNCORRELATED + _CORRELATED_WITHIN_DATASET
        else "SPECIAL"
    )
    is_chosen = source["treatment"] in wrong.treatment_names and kind in wrong.names_uncertainties
    return wrong.sys_rescaling_factor if is_chosen and str(name).lower() != "stat" else 1.0


def _check_spelling(treatment: str, kind: str) -> None:
    """Refuse an unknown treatment, or a special type that is not in capitals.

    Any other type names a shared source, so `uncorr` would correlate the points.
    """
    if treatment not in ("ADD", "MULT"):
        raise ValueError(f"a treatment is {treatment}, but must be ADD or MULT")
    if kind != str(kind).upper() in (*_UNCORRELATED, *_CORRELATED_WITHIN_DATASET, "SKIP"):
        raise ValueError(f"the type {kind} must be in capitals")


def _nuisance(kind: str, dataset: str, seen: Counter[str]) -> str | None:
    """Return the name of a column's nuisance parameter, or None if it is uncorrelated.

    Columns of one dataset are independent sources, even where they have the same type.
    """
    if kind in _UNCORRELATED:
        return None
    seen[kind] += 1
    return f"{dataset if kind in _CORRELATED_WITHIN_DATASET else ''}/{kind}/{seen[kind]}"
