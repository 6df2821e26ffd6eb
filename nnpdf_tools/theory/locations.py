"""Find a theory's folder, and the files in it that a dataset needs."""

import os
from importlib.resources import files
from pathlib import Path

from nnpdf_tools.data.catalogue import package_folder
from nnpdf_tools.data.theory_card import TheoryCard, find_theory_card, theory_ids
from nnpdf_tools.errors import InputError, missing_input, suggestion
from nnpdf_tools.storage.n3fit_profile import input_folders
from nnpdf_tools.theory.manifest import read_manifest
from nnpdf_tools.theory.older_layout import card_in_tables, is_older, older_table_path
from nnpdf_tools.theory.scale_variations import centre_of_variation

_OLDER_IDS = range(400)  # theory 400 was the first with PineAPPL tables


def search_path() -> list[Path]:
    """Return the folders to search, in order: NNPDF_THEORY_PATH, ours, n3fit's, the bundled one."""
    return [*_listed_folders(), *input_folders("theories"), bundled_folder()]


def _listed_folders() -> list[Path]:
    return [*map(Path, filter(None, os.environ.get("NNPDF_THEORY_PATH", "").split(os.pathsep)))]


def bundled_folder() -> Path:
    """Return the folder of the theories that come with the program."""
    return Path(str(files("nnpdf_tools.share")), "theories")


def installed_theories() -> dict[int | str, Path]:
    """Return the folder of each theory by its id. Of two, the first on the search path wins."""
    found: dict[int | str, Path] = {}
    for folder in search_path():
        for path in filter(Path.is_dir, sorted(folder.glob("theory_*"))):
            name = path.name.removeprefix("theory_")
            found.setdefault(int(name) if name.isdecimal() else name, path)
    return found


def find_theory_folder(theory_id: int | str) -> Path:
    """Return the folder of an installed theory, or raise an error that says where we looked."""
    if theory_id in (installed := installed_theories()):
        return installed[theory_id]
    problem = f"theory {theory_id} is not in {', '.join(map(str, search_path()))}."
    cure = f"Add the folder that holds theory_{theory_id} to NNPDF_THEORY_PATH."
    if isinstance(theory_id, int):
        raise missing_input("theory", str(theory_id), problem, cure)
    raise InputError(f"{problem}{suggestion(theory_id, map(str, installed))} {cure}")


def find_theory(theory_id: int | str) -> TheoryCard:
    """Return the card of a theory, by its number or its name.

    NNPDF's theories have numbers, and cards in nnpdf-data or, if they are as old as NNPDF3.1, only
    in their tables. Those built here have names.
    """
    if isinstance(theory_id, int):
        lacks_card = theory_id in _OLDER_IDS and theory_id not in theory_ids()
        if lacks_card and is_older(folder := find_theory_folder(theory_id)):
            return card_in_tables(folder, theory_id)
        return find_theory_card(theory_id)
    return read_manifest(find_theory_folder(theory_id))


def find_operator(theory: TheoryCard) -> Path | None:
    """Return NNPDF's eko operator of a theory, if the theory needs it and it is installed."""
    return installed_operator(theory.ID) if theory.has_kernels_of_eko else None


def installed_operator(theory_id: int | str) -> Path | None:
    """Return a theory's eko operator. It lies in `ekos_path`, or beside a folder of theories."""
    folders = [folder.parent / "ekos" for folder in _listed_folders()] + input_folders("ekos")
    folders += [folder.parent / "ekos" for folder in search_path()]
    return next(filter(Path.is_file, (folder / f"eko_{theory_id}.tar" for folder in folders)), None)


def table_path(theory_folder: Path, table: str) -> Path:
    """Return where a theory's folder keeps the FK table of this name."""
    if is_older(theory_folder):
        return older_table_path(theory_folder, table)
    return theory_folder / "fastkernel" / f"{table}.pineappl.lz4"


def cfactor_path(theory_folder: Path, cfactor: str, table: str) -> Path:
    """Return a C-factor's file: the theory's own, or else nnpdf-data's for all theories.

    A scale variation that was built here takes that of its central theory before nnpdf-data's,
    since another factor would pass for a shift.
    """
    folders, name = [theory_folder, package_folder()], f"CF_{cfactor}_{table}.dat"
    if (centre := centre_of_variation(theory_folder.name.removeprefix("theory_"))) is not None:
        folders.insert(1, installed_theories().get(centre, theory_folder))
    paths = [
        *(folder / "cfactor" / name for folder in folders[:-1]),
        folders[-1] / "cfactors" / name,
    ]
    return next(filter(Path.is_file, paths), paths[-2])
