"""Put together the FK tables of a dataset: factors, shifts, cuts and the compound operation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nnpdf_tools.arrays import Array, Float, Int
from nnpdf_tools.data.dataset import TableRecipe
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.bases import EVOLUTION
from nnpdf_tools.theory.fktable import FkTable, joined, weighted_sum
from nnpdf_tools.theory.locations import cfactor_path, table_path
from nnpdf_tools.theory.older_file import read_older_fktable
from nnpdf_tools.theory.older_layout import is_older
from nnpdf_tools.theory.pineappl_file import read_fktable

# Every operation has the form (numerator - |subtracted|) / denominator, where each of the three
# is a sum of the operands with these factors. The sums are done on the tables, once.
_OPERATIONS: dict[str, dict[str, list[int]]] = {
    "NULL": {"numerator": [1]},
    "ADD": {"numerator": [1, 1]},
    "SMT": {"numerator": [1] * 10},
    "RATIO": {"numerator": [1, 0], "denominator": [0, 1]},
    "ASY": {"numerator": [1, -1], "denominator": [1, 1]},
    "SMN": {"numerator": [1, 1, 0, 0], "denominator": [0, 0, 1, 1]},
    "COM": {"numerator": [1] * 10 + [0] * 10, "denominator": [0] * 10 + [1] * 10},
    "SUBTRACT_ABS": {"numerator": [1, 0], "subtracted": [0, 1]},
    "SUBTRACT_ABSPAIR": {"numerator": [1, 1, 0, 0], "subtracted": [0, 0, 1, 1]},
}


@dataclass(frozen=True)
class Observable:
    """A dataset's prediction as FK tables: (numerator - |subtracted|) / denominator.

    A denominator of one bin serves every point.
    """

    numerator: FkTable
    subtracted: FkTable | None = None
    denominator: FkTable | None = None

    def predict(
        self, xf: Callable[[Float[Array, "x"]], Float[Array, "x evolution"]]
    ) -> Float[Array, "point"]:
        """Return the prediction of a PDF, which gives x f at any x below 1."""

        def term(table: FkTable) -> Float[Array, "bin"]:
            inside, values = table.x < 1, np.zeros((len(table.x), len(EVOLUTION)))
            inside &= table.filled_nodes()  # the set need not reach the others
            values[inside] = xf(table.x[inside])
            return table.predict(values)

        subtracted = 0 if self.subtracted is None else abs(term(self.subtracted))
        denominator = 1 if self.denominator is None else term(self.denominator)
        return (term(self.numerator) - subtracted) / denominator

    def on_common_nodes(self) -> "Observable":
        """Return it on the x nodes of the tables that are built here, by their interpolation.

        Each older table has nodes of its own. A fit would have thousands, and not fit in memory.
        """
        from nnpdf_tools.evolution.nodes import NODES, interpolation  # scipy.special is slow

        terms = ((term, table) for term, table in vars(self).items() if table is not None)
        return Observable(**{term: t.on_nodes(NODES, interpolation(t.x)) for term, t in terms})


def read_operands(
    recipe: TableRecipe, cfactors: Sequence[str], theory_folder: Path, q0: float
) -> list[FkTable]:
    """Read one FK table for each operand of a dataset, with its factors and shifts applied."""
    read_file = read_older_fktable if is_older(theory_folder) else read_fktable

    def read(name: str) -> FkTable:
        table = read_file(table_path(theory_folder, name), q0)
        factor = np.full(len(table), recipe.conversion_factor * recipe.normalization.get(name, 1))
        for cfactor in cfactors:
            factor *= _read_cfactor(cfactor_path(theory_folder, cfactor, name), len(table))
        table = table.scaled(factor)
        return (
            table.with_leading_empty_bins(recipe.shifts[name]) if name in recipe.shifts else table
        )

    return [joined([read(name) for name in operand]) for operand in recipe.operands]


def _read_cfactor(path: Path, bins: int) -> Float[Array, "bin"]:
    """Read the first column, below a header that ends in a line of asterisks."""
    lines = path.read_bytes().splitlines()
    start = max((n + 1 for n, line in enumerate(lines) if line.startswith(b"*")), default=0)
    try:
        factors = np.array([float(line.split()[0]) for line in lines[start:] if line.strip()])
    except ValueError as error:
        raise InputError(f"{path} is not a C-factor file ({error}). Install it again.") from None
    if not np.isfinite(factors).all():
        raise InputError(f"{path} has a factor that is not a number. Correct it.")
    if len(factors) != bins:
        raise InputError(
            f"{path} has {len(factors)} factors for a table of {bins} bins. Install it again."
        )
    return factors


def apply_operation(
    dataset: str, operation: str, operands: Sequence[FkTable], kept: Int[Array, "point"]
) -> Observable:
    """Apply a dataset's operation, such as RATIO, to the bins of its operands that pass cuts."""
    terms = _OPERATIONS.get(operation)
    if terms is None or len(terms["numerator"]) != len(operands):
        raise InputError(
            f"{dataset} needs the operation {operation} on {len(operands)} operands, which is "
            "not supported, so it cannot be fitted."
        )
    bins = [kept] * len(operands)
    if operation == "RATIO" and operands[1].filled_bins().tolist() == [0]:
        bins[1] = np.array([0])
    for operand, needed in zip(operands, bins, strict=True):
        if needed.max() >= len(operand):
            raise InputError(
                f"{dataset} keeps point {needed.max()}, but its FK tables have {len(operand)} "
                "bins. Cut the points beyond them, or choose the variant that fits this theory."
            )
    cut = [operand.take(needed) for operand, needed in zip(operands, bins, strict=True)]
    observable = Observable(**{
        term: weighted_sum(
            [table for table, factor in zip(cut, factors, strict=True) if factor],
            [factor for factor in factors if factor],
        )
        for term, factors in terms.items()
    })  # fmt: skip
    for table in filter(None, (observable.numerator, observable.denominator)):
        if len(empty := np.setdiff1d(np.arange(len(table)), table.filled_bins())):
            raise InputError(
                f"{dataset} keeps point {kept[empty[0]]}, where its FK table is empty, as it is "
                "below Q0, or too low for a varied scale. Cut the point, or raise datacuts.q2min."
            )
    return observable
