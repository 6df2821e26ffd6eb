"""What the nnpdf-data package holds: which files make up each dataset.

The files are read directly. The package's own parser takes ten times as long, and importing it
pulls in pandas.
"""

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from nnpdf_tools.errors import InputError, suggestion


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
        return [table for operand in self.operands for table in operand]


@dataclass(frozen=True)
class Entry:
    """A dataset with its variants applied."""

    name: str
    process_type: str
    process: str  # the coarser kind, within which scale variations are correlated
    size: int
    kinematics: Path
    central: Path | None  # positivity and integrability sets have no data
    uncertainties: tuple[Path, ...]
    variants: tuple[str, ...]  # all that the dataset offers
    recipe: TableRecipe | None

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.kinematics, self.central, *self.uncertainties) if path]


def package_folder() -> Path:
    spec = find_spec("nnpdf_data")
    if spec is None or spec.origin is None:
        raise InputError("The package nnpdf-data is not installed. Install it with pip.")
    return Path(spec.origin).parent


def read_yaml(path: Path) -> Any:
    import yaml_rs  # a node that only trains need not have it

    return yaml_rs.loads(path.read_text(encoding="utf-8"))


@cache
def _observables() -> dict[str, tuple[Path, dict[str, Any]]]:
    return {
        f"{path.parent.name}_{observable['observable_name']}": (path.parent, metadata | observable)
        for path in sorted(package_folder().glob("commondata/*/metadata.yaml"))
        for metadata in [read_yaml(path)]
        for observable in metadata["implemented_observables"]
    }


def process_types() -> set[str]:
    return {observable["process_type"] for _, observable in _observables().values()}


def all_datasets() -> list[Entry]:
    """Return every dataset, and then every variant that has FK tables of its own."""
    return [*map(find_dataset, _observables())] + [
        find_dataset(name, (variant,))
        for name, (_, observable) in _observables().items()
        for variant, changes in (observable.get("variants") or {}).items()
        if changes.get("theory")
    ]


def find_dataset(name: str, variants: tuple[str, ...] = ()) -> Entry:
    if name not in _observables():
        raise InputError(f"dataset {name} is not in nnpdf-data.{suggestion(name, _observables())}")
    folder, observable = _observables()[name]
    offered = observable.get("variants") or {}
    for variant in variants:
        if variant not in offered:
            raise InputError(
                f"variant {variant} of {name} is not in nnpdf-data. "
                f"Its variants: {', '.join(offered) or 'none'}."
            )
        observable = observable | {k: v for k, v in offered[variant].items() if v is not None}
    central, theory = observable.get("data_central"), observable.get("theory")
    return Entry(
        name=name,
        process_type=observable["process_type"],
        process=observable["nnpdf_metadata"]["nnpdf31_process"],
        size=observable["ndata"],
        kinematics=folder / observable["kinematics"]["file"],
        central=folder / central if central else None,
        uncertainties=tuple(folder / file for file in observable.get("data_uncertainties") or ()),
        variants=tuple(offered),
        recipe=_recipe(theory) if theory else None,
    )


def _recipe(theory: dict[str, Any]) -> TableRecipe:
    return TableRecipe(
        operands=tuple(tuple(operand) for operand in theory["FK_tables"]),
        operation=(theory.get("operation") or "NULL").upper(),
        conversion_factor=float(theory.get("conversion_factor", 1.0)),
        normalization=theory.get("normalization") or {},
        shifts=theory.get("shifts") or {},
    )
