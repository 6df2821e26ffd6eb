"""An entry of the catalogue: what a dataset is, and which files hold it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from nnpdf_tools.data.observables import DisObservable, PdfObservable, observable_of

# A positivity set must stay positive, and an integrability set must vanish. Neither has data.
Role = Literal["data", "positivity", "integrability"]


@dataclass(frozen=True)
class TableRecipe:
    """How a dataset's prediction is put together from FK tables."""

    operands: tuple[tuple[str, ...], ...]  # the tables of one operand are joined along the bins
    operation: str
    conversion_factor: float
    normalization: dict[str, float]
    shifts: dict[str, int]

    @property
    def tables(self) -> list[str]:
        """The names of all the FK tables."""
        return [table for operand in self.operands for table in operand]


@dataclass(frozen=True)
class Dataset:
    """A dataset with its variants applied."""

    name: str
    role: Role
    experiment: str
    process_type: str
    process: str  # the coarser kind, within which scale variations are correlated
    size: int
    kinematics: Path
    central: Path | None  # positivity and integrability sets have no data
    uncertainties: tuple[Path, ...]
    variants: tuple[str, ...]  # all that the dataset offers
    recipe: TableRecipe | None

    @property
    def observables(self) -> dict[tuple[str, ...], DisObservable | PdfObservable | None]:
        """What each operand of the recipe computes, or None where that takes a PineAPPL grid."""
        operands = self.recipe.operands if self.recipe else ()
        return {operand: observable_of(operand[0]) for operand in operands}

    @property
    def files(self) -> list[Path]:
        """The files of the kinematics, the values and the uncertainties."""
        return [path for path in (self.kinematics, self.central, *self.uncertainties) if path]
