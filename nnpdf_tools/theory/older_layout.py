"""The folder of a theory up to NNPDF4.0, whose files have the datasets' older names.

    fastkernel/FK_<table>.dat
    compound/FK_<dataset>-COMPOUND.dat    the tables and operation of a dataset that is not a table
    cfactor/CF_<factor>_<table>.dat

Its tables are in the units of the data, with one bin for each point. So the factors, shifts and
operations of nnpdf-data, which are for PineAPPL's tables, do not apply.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from nnpdf_tools.card.older_names import current_name, older_names
from nnpdf_tools.data.dataset import Dataset, TableRecipe
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError
from nnpdf_tools.theory.fktable import FkTable
from nnpdf_tools.theory.older_file import read_older_theory

_TABLE_LINE = re.compile(r"FK:\s*FK_([^/\s]+)\.dat")
_OPERATION_LINE = re.compile(r"OP:\s*(\w+)")


def is_older(theory_folder: Path) -> bool:
    """Tell whether a theory has this layout: by its folder `compound`, as validphys does."""
    return (theory_folder / "compound").is_dir()


def older_table_path(theory_folder: Path, table: str) -> Path:
    """Return where an older theory keeps the FK table of this name."""
    return theory_folder / "fastkernel" / f"FK_{table}.dat"


def card_in_tables(theory_folder: Path, theory_id: int) -> TheoryCard:
    """Return an older theory's card from its tables, for one that nnpdf-data no longer has."""
    if not (tables := sorted(theory_folder.glob("fastkernel/FK_*.dat"))):
        raise InputError(f"{theory_folder} has no FK tables. Install it again.")
    return read_older_theory(min(tables, key=lambda path: path.stat().st_size), theory_id)


def find_recipe(
    theory_folder: Path, dataset: Dataset, variants: Sequence[str] = ()
) -> tuple[TableRecipe, list[Path]]:
    """Return how a theory of either layout predicts a dataset, and any file that says so.

    Of several older names, those of the same variant are taken if there are any, as in validphys.
    """
    if not is_older(theory_folder):
        if dataset.recipe is None:
            raise InputError(
                f"{dataset.name} has no FK tables in nnpdf-data, so it cannot be fitted."
            )
        return dataset.recipe, []
    if not (names := older_names(dataset.name)):
        raise InputError(
            f"{dataset.name} has no older name in nnpdf-data, so it has no table in "
            f"{theory_folder}, whose format is the older one. Choose a newer theory."
        )
    wanted = (dataset.name, "_".join(variants) or None)
    names = [name for name in names if current_name(name) == wanted] or names
    # A ratio's numerator may have the dataset's own name, and must not pass for the ratio.
    is_one_table = dataset.recipe is None or dataset.recipe.operation == "NULL"
    for name in names:
        if (compound := _compound_path(theory_folder, name)).is_file():
            return _read_compound(compound), [compound]
        if is_one_table and older_table_path(theory_folder, name).is_file():
            return _recipe([name], "NULL"), []
    paths = [older_table_path(Path(), names[0])] * is_one_table + [_compound_path(Path(), names[0])]
    raise InputError(
        f"{dataset.name} needs {' or '.join(map(str, paths))} in {theory_folder}. Install that, "
        "or choose a theory that has it."
    )


def check_bins(
    theory_folder: Path, dataset: Dataset, recipe: TableRecipe, tables: Sequence[FkTable]
) -> None:
    """Refuse older tables that were made before the dataset's points were merged or dropped.

    Only the last bin of a normalised distribution may be spare, since that shifts no other.
    """
    sizes = (dataset.size, dataset.size + dataset.name.endswith("-NORM"))
    for name, table in zip(recipe.tables, tables, strict=True):
        if len(table) not in sizes:
            raise InputError(
                f"{older_table_path(theory_folder, name)} has {len(table)} bins, but "
                f"{dataset.name} has {dataset.size} points in nnpdf-data, so it is for another "
                "form of those data. Choose a newer theory."
            )


def _compound_path(theory_folder: Path, older_name: str) -> Path:
    return theory_folder / "compound" / f"FK_{older_name}-COMPOUND.dat"


def _read_compound(path: Path) -> TableRecipe:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    lines = [kept for line in text.splitlines() if (kept := line.partition("#")[0].strip())]
    tables = [found[1] for line in lines if (found := _TABLE_LINE.fullmatch(line))]
    operations = [found[1] for line in lines if (found := _OPERATION_LINE.fullmatch(line))]
    if not tables or len(operations) != 1 or len(lines) != len(tables) + 1:
        raise InputError(
            f"{path} is not a compound file, which has lines `FK: FK_<table>.dat` and one line "
            "`OP: <operation>`. Install it again."
        )
    return _recipe(tables, operations[0].upper())


def _recipe(tables: list[str], operation: str) -> TableRecipe:
    return TableRecipe(tuple((table,) for table in tables), operation, 1.0, {}, {})
