"""The tables as a rank trains on them. Nothing here needs TensorFlow."""

from dataclasses import dataclass, replace

from nnpdf_tools.arrays import Array, Float, Int
from nnpdf_tools.data.fitted import Data
from nnpdf_tools.mpi import world
from nnpdf_tools.replicas.reduction import ReducedData, Reduction, reduce_tables
from nnpdf_tools.theory.convolution import HadronicTables, PackedTables


@dataclass(frozen=True)
class TrainingTables:
    full: PackedTables
    constraint_sizes: Int[Array, "set"]
    reduction: Reduction
    rank_in_node: int

    def reduced(self, data: Data, guess: Float[Array, "point"]) -> ReducedData:
        return ReducedData(self.reduction, data, guess)

    def with_hadronic(self, quadratic: tuple[HadronicTables, ...]) -> "TrainingTables":
        """Another process maps the hadronic tables itself, instead of being sent a copy."""
        reduction = replace(
            self.reduction, tables=self.reduction.tables._replace(quadratic=quadratic)
        )
        return replace(self, full=self.full._replace(quadratic=quadratic), reduction=reduction)


def make_training_tables(
    tables: PackedTables, constraint_sizes: Int[Array, "set"], blocks: list[Int[Array, "point"]]
) -> TrainingTables:
    """`blocks` has the points of each block of the covariance of all the data."""
    return TrainingTables(
        tables, constraint_sizes, reduce_tables(tables, blocks), world().rank_in_node
    )
