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

from nnpdf_tools.data.dataset import Dataset, Role, TableRecipe
from nnpdf_tools.errors import InputError, suggestion
from nnpdf_tools.storage.n3fit_profile import data_folders

_ROLES: dict[str, Role] = {"POS": "positivity", "INTEG": "integrability"}


def package_folder() -> Path:
    """Return where nnpdf-data is installed, without importing it."""
    spec = find_spec("nnpdf_data")
    if spec is None or spec.origin is None:
        raise InputError("The package nnpdf-data is not installed. Install it with pip.")
    return Path(spec.origin).parent


def read_text(path: Path) -> str:
    """Return the text of a data file."""
    return path.read_text(encoding="utf-8-sig")


def parse_yaml(text: str) -> Any:
    """Parse the text of a data file."""
    import yaml_rs  # a node that only trains need not have it

    return yaml_rs.loads(text)


def read_yaml(path: Path) -> Any:
    """Parse a data file."""
    return parse_yaml(read_text(path))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn an error in parsing a data file into a message that names the file."""
    try:
        yield
    except (LookupError, AttributeError, TypeError, ValueError, FileNotFoundError) as error:
        problem = " ".join(str(getattr(error, "strerror", error)).split())[:200]
        problem = f"it has no {problem}" if isinstance(error, KeyError) else problem
        raise InputError(f"{path} cannot be read as data: {problem}. Correct it.") from None


@dataclass(frozen=True)
class Catalogue:
    """The datasets in some folders that have the layout of nnpdf-data's `commondata`.

    As in n3fit, the first folder with a measurement's name hides that measurement in later ones.
    """

    search_path: tuple[Path, ...]

    @classmethod
    def default(cls) -> "Catalogue":
        """Search the `data_path` of n3fit's profile, and then the nnpdf-data package."""
        return cls((*data_folders(), *cls.of_package().search_path))

    @classmethod
    def of_package(cls) -> "Catalogue":
        """Search only the nnpdf-data package."""
        return cls((package_folder() / "commondata",))

    def __contains__(self, name: str) -> bool:
        folder = self._folder_of(name)
        return folder is not None and name in _metadata_in(folder)

    def find(self, name: str, variants: tuple[str, ...] = ()) -> Dataset:
        """Return a dataset, with these variants applied in order."""
        folder = self._folder_of(name)
        is_private = folder and not folder.is_relative_to(package_folder())
        where = str(folder) if is_private else "nnpdf-data"
        if folder is None or name not in self:
            raise InputError(f"dataset {name} is not in {where}.{suggestion(name, self.names())}")
        with reading(folder / "metadata.yaml"):
            return _dataset(name, folder, variants, where)

    def names(self) -> list[str]:
        """Return the names of all the datasets."""
        return list(self._all_metadata())

    def process_types(self) -> set[str]:
        """Return the process types that a cut rule can name."""
        return {str(metadata.get("process_type")) for metadata in self._all_metadata().values()}

    def datasets(self) -> list[Dataset]:
        """Return every dataset, and every variant that has FK tables of its own."""
        found = []
        for name, metadata in self._all_metadata().items():
            with suppress(InputError):
                found.append(self.find(name))
                variants = (metadata.get("variants") or {}).items()
                found += [self.find(name, (v,)) for v, changes in variants if changes.get("theory")]
        return found

    def _folder_of(self, dataset: str) -> Path | None:
        name = dataset.rpartition("_")[0]
        folders = (parent / name for parent in self.search_path if Path(name).name == name != "..")
        return next((folder for folder in folders if name and folder.is_dir()), None)

    def _all_metadata(self) -> dict[str, dict[str, Any]]:
        """Return every dataset's metadata. An unreadable folder is skipped: `find` reports it."""
        paths = (p for parent in self.search_path[::-1] for p in parent.glob("*/metadata.yaml"))
        found: dict[str, dict[str, Any]] = {}
        for _, folder in sorted({path.parent.name: path.parent for path in paths}.items()):
            with suppress(InputError):
                found |= _metadata_in(folder)
        return found


@cache
def _metadata_in(folder: Path) -> dict[str, dict[str, Any]]:
    with reading(path := folder / "metadata.yaml"):
        metadata = read_yaml(path)
        return {
            f"{folder.name}_{observable['observable_name']}": metadata | observable
            for observable in metadata["implemented_observables"]
        }


def _dataset(name: str, folder: Path, variants: tuple[str, ...], where: str) -> Dataset:
    metadata = _metadata_in(folder)[name]
    offered = metadata.get("variants") or {}
    for variant in variants:
        if variant not in offered:
            raise InputError(
                f"variant {variant} of {name} is not in {where}. "
                f"Its variants: {', '.join(offered) or 'none'}."
            )
        metadata = metadata | {k: v for k, v in offered[variant].items() if v is not None}
    central, theory = metadata.get("data_central"), metadata.get("theory")
    process_type, groups = str(metadata["process_type"]), metadata["nnpdf_metadata"]
    return Dataset(
        name=name,
        role=_role(name, process_type),
        experiment=str(
            metadata.get("experiment") or groups.get("experiment") or name.split("_")[0]
        ),
        process_type=process_type,
        process=groups["nnpdf31_process"],
        size=int(metadata["ndata"]),
        kinematics=folder / metadata["kinematics"]["file"],
        central=folder / central if central else None,
        uncertainties=tuple(folder / file for file in metadata.get("data_uncertainties") or ()),
        variants=tuple(offered),
        recipe=_recipe(theory) if theory else None,
    )


def _role(name: str, process_type: str) -> Role:
    """Tell a dataset's role by its process type, or else by its name, as n3fit does."""
    by_name = name.split("_")[1] if name.startswith("NNPDF_") else ""
    return _ROLES.get(process_type.partition("_")[0]) or _ROLES.get(by_name, "data")


def _recipe(theory: dict[str, Any]) -> TableRecipe:
    return TableRecipe(
        operands=tuple(tuple(operand) for operand in theory["FK_tables"]),
        operation=(theory.get("operation") or "NULL").upper(),
        conversion_factor=float(theory.get("conversion_factor", 1.0)),
        normalization={k: float(v) for k, v in (theory.get("normalization") or {}).items()},
        shifts=theory.get("shifts") or {},
    )
