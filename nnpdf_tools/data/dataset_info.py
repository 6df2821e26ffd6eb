"""What a run keeps about a dataset besides its values: its role, its groups and its kinematics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nnpdf_tools.arrays import Array, Float, Int
from nnpdf_tools.data.commondata import read_kinematics
from nnpdf_tools.data.dataset import Dataset, Role


@dataclass(frozen=True)
class DatasetInfo:
    """A dataset's points that pass the cuts."""

    name: str
    role: Role
    experiment: str
    process: str
    kept: Int[Array, "point"]  # indices before the cuts
    variables: Sequence[str]
    kinematics: Float[Array, "point variable"]

    @classmethod
    def of(cls, dataset: Dataset, kept: Int[Array, "point"]) -> "DatasetInfo":
        """Read the kinematics of these points. A variable that a point lacks is NaN."""
        every = read_kinematics(dataset)
        variables = tuple(dict.fromkeys(name for point in every for name in point))
        values = np.array([[every[n].get(name, np.nan) for name in variables] for n in kept])
        return cls(
            dataset.name, dataset.role, dataset.experiment, dataset.process, kept, variables, values
        )

    @property
    def points(self) -> list[dict[str, float]]:
        """Each point's variables, by name."""
        return [dict(zip(self.variables, row, strict=True)) for row in self.kinematics.tolist()]
