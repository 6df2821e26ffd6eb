"""Find a normalised distribution that keeps all its bins, of which one follows from the others."""

from math import prod

import numpy as np

from nnpdf_tools.arrays import Array, Int
from nnpdf_tools.console import note_once
from nnpdf_tools.data.catalogue import read_yaml, reading
from nnpdf_tools.data.commondata import read_central
from nnpdf_tools.data.dataset import Dataset

# Published values are rounded, so those of nnpdf-data add up to between 0.9986 and 1.002. Without
# their last bin, they add up to 0.9975 at most.
_WHOLE = (0.998, 1.01)


def has_redundant_bin(dataset: Dataset, kept: Int[Array, "point"]) -> bool:
    """Tell whether a dataset is named NORM, and its kept values times their widths add up to 1."""
    if "NORM" not in dataset.name or len(kept) < dataset.size:
        return False
    with reading(dataset.kinematics):
        widths = [
            prod(
                float(limits["max"]) - float(limits["min"]) or 1
                for limits in point.values()
                if None not in (limits.get("min"), limits.get("max"))
            )
            for point in read_yaml(dataset.kinematics)["bins"]
        ]
        return bool(_WHOLE[0] < np.dot(widths, read_central(dataset)) < _WHOLE[1])


def note_redundant_bin(dataset: Dataset, kept: Int[Array, "point"]) -> None:
    """Name such a dataset, with the cut that cures it. validphys fits it as it is."""
    if has_redundant_bin(dataset, kept):
        note_once(
            f"{dataset.name} is normalised, so one of its {dataset.size} bins is redundant, and "
            f"its chi2 counts one point too many. To cut it, {how_to_cut(dataset.name, kept[-1])}."
        )


def how_to_cut(dataset: str, point: int) -> str:
    """Return the change to a card that cuts one point, by its index before the cuts."""
    return f"add {{dataset: {dataset}, rule: idat != {point}}} to added_filter_rules"
