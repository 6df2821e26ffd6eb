"""Find a PDF set by its name, its folder or its run. A run's outdated set is never taken."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from nnpdf_tools.console import note_once
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.header import Header
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.pdf.reading import info_path, member_path, read_info
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.rundir.known_faults import KEY, known_faults, note_faults
from nnpdf_tools.rundir.staleness import is_made_from, is_set_current, readable_header
from nnpdf_tools.storage.home import install_folder, user_path


def find_member(name: str, first: Sequence[Path] = (), last: Sequence[Path] = ()) -> Path:
    """Return the file of SET/MEMBER, or of member 0 of SET. See `find_set`."""
    folder, member = find_set(name, first, last)
    return member_path(folder, member or 0)


def find_set(
    name: str, first: Sequence[Path] = (), last: Sequence[Path] = ()
) -> tuple[Path, int | None]:
    """Return the folder and any member of SET or SET/MEMBER. SET is a name, a folder or a run.

    The folders `first` are searched before the installed sets, and `last` after them.
    """
    head, _, tail = name.rpartition("/")
    readings: list[tuple[str, int | None]] = [(name, None)]
    readings += [(head, int(tail))] if head and tail.isdecimal() else []
    folders = [folder.absolute() for folder in (*first, *_search_path())]
    searched = [*folders, Path.cwd(), *(folder.absolute() for folder in last)]
    for set_name, member in readings:
        places = (Path(os.path.normpath(folder / user_path(set_name))) for folder in searched)
        if folder := _choose(set_name, [*dict.fromkeys(places)]):
            if not member_path(folder, number := member or 0).is_file():
                raise InputError(f"member {number} of the PDF set {set_name} is not in {folder}.")
            note_faults(name, faults_of_set(folder))
            return folder, member
    raise InputError(
        f"PDF set {readings[-1][0]} is not in {', '.join(map(str, folders))}. "
        "Add the folder that holds it to LHAPDF_DATA_PATH."
    )


def faults_of_set(folder: Path) -> list[str]:
    """Return the known faults of the fit that a set comes from, by its header or by its run."""
    run, listed = run_of(folder), read_info(folder).values.get(KEY)
    return [listed] if listed else known_faults(run) if run else []


def read_set(name: str) -> PdfSet:
    """Read SET or SET/MEMBER. Its header gets any known faults, so that a copy has them too."""
    folder, member = find_set(name)
    pdf = (
        PdfSet.from_folder(folder)
        if member is None
        else PdfSet.from_file(member_path(folder, member))
    )
    faults = "; ".join(faults_of_set(folder))
    return replace(pdf, info=Header(pdf.info.updated({KEY: faults}))) if faults else pdf


def _choose(name: str, places: list[Path]) -> Path | None:
    """Return the first set that is not out of date."""
    usable: dict[Path, Path] = {}
    outdated = []
    for place in places:
        is_run = RunDirectory(place).setup.is_file()
        folder = RunDirectory(place).lhapdf if is_run else place
        if not is_run and not info_path(folder).is_file():
            continue
        run = RunDirectory(place) if is_run else run_of(folder)
        if run and not is_set_current(run, folder):
            outdated += [] if usable else [run.path]
        else:
            usable.setdefault(folder.resolve(), folder)
    if not usable and outdated:
        raise InputError(
            f"the run {outdated[0]} has no set of its chosen replicas. Run `nnpdf evolve` and "
            "`nnpdf export` on it."
        )
    chosen = next(iter(usable.values()), None)
    if outdated:
        note_once(f"{name} is {chosen}. The run {outdated[0]} has no set that is up to date.")
    elif len(usable) > 1 and any(map(run_of, usable.values())):
        note_once(f"{name} is {chosen}, and not {[*usable.values()][1]}.")
    return chosen


def run_of(folder: Path) -> RunDirectory | None:
    """Return the run whose own set lies in this folder: by its name, or by its replicas."""
    for path in (folder, folder.resolve()):
        run = RunDirectory(path.parent.parent)
        if path.parent == run.lhapdf.parent and run.setup.is_file():
            is_its_own = path == run.lhapdf or is_made_from(run, readable_header(folder))
            return run if is_its_own else None
    return None


def _search_path() -> list[Path]:
    listed = os.environ.get("LHAPDF_DATA_PATH", "").split(os.pathsep)
    folders = [*filter(None, listed), str(install_folder("LHAPDF")), f"{sys.prefix}/share/LHAPDF"]
    if find_spec("lhapdf"):
        import lhapdf

        folders += lhapdf.paths()
    return list(dict.fromkeys(Path(folder).absolute() for folder in folders))
