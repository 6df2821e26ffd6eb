"""The FK tables in the form that training uses. Kept apart so as not to import TensorFlow."""

from dataclasses import dataclass, replace

from nnpdf_tools.arrays import Array, Float, Int
from nnpdf_tools.data.fitted import Data
from nnpdf_tools.mpi import world
from nnpdf_tools.replicas.reduction import ReducedData, Reduction, reduce_tables
from nnpdf_tools.theory.convolution import HadronicTables, PackedTables


@dataclass(frozen=True)
class TrainingTables:
    """The full and the reduced FK tables, with what else a rank needs to train on them."""

    full: PackedTables
    constraint_sizes: Int[Array, "set"]
    reduction: Reduction
    rank_in_node: int  # chooses the GPU

    def reduced(self, data: Data, guess: Float[Array, "point"]) -> ReducedData:
        """Express data in the reduced coordinates, centred on the rough prediction `guess`."""
        return ReducedData(self.reduction, data, guess)

    def with_hadronic(self, quadratic: tuple[HadronicTables, ...]) -> "TrainingTables":
        """Return a copy with these hadronic tables.

        This lets another process map them from their file, instead of being sent a copy.
        """
        reduction = replace(
            self.reduction, tables=self.reduction.tables._replace(quadratic=quadratic)
        )
        return replace(self, full=self.full._replace(quadratic=quadratic), reduction=reduction)


def make_training_tables(
    tables: PackedTables, constraint_sizes: Int[Array, "set"], blocks: list[Int[Array, "point"]]
) -> TrainingTables:
    """Reduce the tables for training on this rank.

    `blocks` has the points of each block of the covariance of all the data.
    """
    return TrainingTables(
        tables, constraint_sizes, reduce_tables(tables, blocks), world().rank_in_node
    )
