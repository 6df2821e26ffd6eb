"""Find a PDF set by its name, its folder or its run. A run's outdated set is never taken."""

import os
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from nnpdf_tools.console import note_once
from nnpdf_tools.errors import InputError, missing_input
from nnpdf_tools.pdf.header import Header
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.pdf.reading import info_path, member_path, read_info
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.rundir.known_faults import KEY, known_faults, note_faults
from nnpdf_tools.rundir.n3fit_files import N3fitFolder, is_n3fit_fit
from nnpdf_tools.rundir.n3fit_set import folder_with_member, set_of_replicas
from nnpdf_tools.rundir.staleness import is_made_from, is_set_current, readable_header
from nnpdf_tools.storage.home import environment_shares, install_folder, user_path
from nnpdf_tools.storage.n3fit_profile import fit_folders


def find_member(name: str, first: Sequence[Path] = (), last: Sequence[Path] = ()) -> Path:
    """Return the file of SET/MEMBER, or of member 0 of SET. See `find_set`."""
    folder, member = find_set(name, first, last)
    return member_path(folder, member or 0)


def find_set(
    name: str, first: Sequence[Path] = (), last: Sequence[Path] = ()
) -> tuple[Path, int | None]:
    """Return the LHAPDF folder and any member of SET or SET/MEMBER. See `locate_set`.

    A fit of n3fit that has no set yet gets a folder in the cache, with only that member.
    """
    folder, member = locate_set(name, first, last)
    if not _is_set(folder):
        folder = folder_with_member(N3fitFolder(folder), member or 0)
    if not member_path(folder, number := member or 0).is_file():
        raise InputError(f"member {number} of the PDF set {folder.name} is not in {folder}.")
    return folder, member


def locate_set(
    name: str, first: Sequence[Path] = (), last: Sequence[Path] = ()
) -> tuple[Path, int | None]:
    """Return the folder of a set, or of a fit of n3fit that has none yet, and any member.

    SET is a name, a folder, a run or a fit of n3fit. The folders `first` are searched before the
    installed sets, and `last` after them.
    """
    head, _, tail = name.rpartition("/")
    readings: list[tuple[str, int | None]] = [(name, None)]
    readings += [(head, int(tail))] if head and tail.isdecimal() else []
    folders = [folder.absolute() for folder in (*first, *_search_path())]
    fits = [folder.absolute() for folder in fit_folders()]
    searched = [*folders, Path.cwd(), *fits, *(folder.absolute() for folder in last)]
    for set_name, member in readings:
        places = (Path(os.path.normpath(folder / user_path(set_name))) for folder in searched)
        if folder := _choose(set_name, [*dict.fromkeys(places)]):
            note_faults(name, faults_of_set(folder) if _is_set(folder) else [])
            return folder, member
    raise missing_input(
        "pdf",
        set_name,
        f"PDF set {set_name} is not in {', '.join(map(str, folders + fits))}.",
        "Add the folder that holds it to LHAPDF_DATA_PATH.",
    )


def installed_set(name: str) -> Path | None:
    """Return the folder of a set that is found by this name from any working directory."""
    found = _choose(name, [folder / name for folder in (*_search_path(), *fit_folders())])
    return found if found and (_is_set(found) or N3fitFolder(found).replica_ids()) else None


def set_of_fit(fit: Path) -> Path | None:
    """Return the set that n3fit's postfit made in a fit's folder."""
    return N3fitFolder(fit).lhapdf


def _is_set(folder: Path) -> bool:
    return info_path(folder).is_file()


def faults_of_set(folder: Path) -> list[str]:
    """Return the known faults of the fit that a set comes from, by its header or by its run."""
    run, listed = run_of(folder), read_info(folder).values.get(KEY)
    return [listed] if listed else known_faults(run) if run else []


def read_set(name: str) -> PdfSet:
    """Read SET or SET/MEMBER. Its header gets any known faults, so that a copy has them too."""
    folder, member = locate_set(name)
    if member is None and not _is_set(folder):
        return set_of_replicas(N3fitFolder(folder))
    folder = find_set(name)[0]
    pdf = (
        PdfSet.from_folder(folder)
        if member is None
        else PdfSet.from_file(member_path(folder, member))
    )
    faults = "; ".join(faults_of_set(folder))
    return replace(pdf, info=Header(pdf.info.updated({KEY: faults}))) if faults else pdf


def _choose(name: str, places: list[Path]) -> Path | None:
    """Return the first set that is not out of date, or else the first fit of n3fit without one."""
    usable: dict[Path, Path] = {}
    outdated, unfinished = [], []
    for place in places:
        is_run = RunDirectory(place).setup.is_file()
        if is_run:
            folder = RunDirectory(place).lhapdf
        elif found := place if _is_set(place) else set_of_fit(place):
            folder = found
        else:
            unfinished += [place] if is_n3fit_fit(place) else []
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
    chosen = next(iter([*usable.values(), *unfinished]), None)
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
    """Return LHAPDF's search path, with our own folder before those of its installation.

    As in LHAPDF, LHAPATH counts only without LHAPDF_DATA_PATH, and a final :: leaves those out.
    """
    listed = os.environ.get("LHAPDF_DATA_PATH", os.environ.get("LHAPATH", ""))
    folders = [*filter(None, listed.split(os.pathsep)), str(install_folder("LHAPDF"))]
    if not listed.endswith("::"):
        folders += [str(share / "LHAPDF") for share in environment_shares()]
    if find_spec("lhapdf"):
        import lhapdf

        folders += lhapdf.paths()
    return list(dict.fromkeys(Path(folder).absolute() for folder in folders))
