"""Which files make up each dataset: in the folders of n3fit's `data_path`, or in nnpdf-data.

The files are read directly. The package's own parser takes ten times as long, and importing it
pulls in pandas.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from nnpdf_tools.errors import InputError, suggestion
from nnpdf_tools.storage.n3fit_profile import data_folders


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
class Dataset:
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

    return yaml_rs.loads(path.read_text(encoding="utf-8-sig"))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file of a dataset that is not in the layout of nnpdf-data."""
    try:
        yield
    except (LookupError, AttributeError, TypeError, ValueError, FileNotFoundError) as error:
        problem = " ".join(str(getattr(error, "strerror", error)).split())[:200]
        problem = f"it has no {problem}" if isinstance(error, KeyError) else problem
        raise InputError(f"{path} cannot be read as data: {problem}. Correct it.") from None


def _search_path() -> list[Path]:
    return [*data_folders(), package_folder() / "commondata"]


def _set_folder(name: str) -> Path | None:
    """As in n3fit, the first folder of that name hides all the observables of later ones."""
    folders = (parent / name for parent in _search_path() if Path(name).name == name != "..")
    return next((folder for folder in folders if name and folder.is_dir()), None)


@cache
def _observables_in(folder: Path) -> dict[str, dict[str, Any]]:
    with reading(path := folder / "metadata.yaml"):
        metadata = read_yaml(path)
        return {
            f"{folder.name}_{observable['observable_name']}": metadata | observable
            for observable in metadata["implemented_observables"]
        }


def _all_observables() -> dict[str, dict[str, Any]]:
    """A folder that cannot be read matters only to those who ask for it by name."""
    paths = (path for parent in _search_path()[::-1] for path in parent.glob("*/metadata.yaml"))
    found: dict[str, dict[str, Any]] = {}
    for _, folder in sorted({path.parent.name: path.parent for path in paths}.items()):
        with suppress(InputError):
            found |= _observables_in(folder)
    return found


def dataset_names() -> list[str]:
    return list(_all_observables())


def is_dataset(name: str) -> bool:
    folder = _set_folder(name.rpartition("_")[0])
    return folder is not None and name in _observables_in(folder)


def process_types() -> set[str]:
    return {str(observable.get("process_type")) for observable in _all_observables().values()}


def all_datasets() -> list[Dataset]:
    """Return every dataset, and every variant that has FK tables of its own."""
    entries = []
    for name, observable in _all_observables().items():
        with suppress(InputError):
            entries.append(find_dataset(name))
            variants = (observable.get("variants") or {}).items()
            entries += [
                find_dataset(name, (v,)) for v, changes in variants if changes.get("theory")
            ]
    return entries


def find_dataset(name: str, variants: tuple[str, ...] = ()) -> Dataset:
    folder = _set_folder(name.rpartition("_")[0])
    where = str(folder) if folder and folder.parent in data_folders() else "nnpdf-data"
    if folder is None or not is_dataset(name):
        raise InputError(f"dataset {name} is not in {where}.{suggestion(name, dataset_names())}")
    with reading(folder / "metadata.yaml"):
        return _entry(name, folder, variants, where)


def _entry(name: str, folder: Path, variants: tuple[str, ...], where: str) -> Dataset:
    observable = _observables_in(folder)[name]
    offered = observable.get("variants") or {}
    for variant in variants:
        if variant not in offered:
            raise InputError(
                f"variant {variant} of {name} is not in {where}. "
                f"Its variants: {', '.join(offered) or 'none'}."
            )
        observable = observable | {k: v for k, v in offered[variant].items() if v is not None}
    central, theory = observable.get("data_central"), observable.get("theory")
    return Dataset(
        name=name,
        process_type=str(observable["process_type"]),
        process=observable["nnpdf_metadata"]["nnpdf31_process"],
        size=int(observable["ndata"]),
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
        normalization={k: float(v) for k, v in (theory.get("normalization") or {}).items()},
        shifts=theory.get("shifts") or {},
    )
