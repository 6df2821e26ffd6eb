"""Find a PDF set by its name, its folder or its run. A run's outdated set is never taken."""

import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from nnpdf_tools.console import note_once
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.reading import info_path, member_path, read_info
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.home import own_folder


def find_member(name: str, first: Sequence[Path] = (), last: Sequence[Path] = ()) -> Path:
    """Return the file of SET or SET/MEMBER, where SET is a name, a set's folder or a run.

    The folders `first` are searched before the installed sets, and `last` after them.
    """
    head, _, tail = name.rpartition("/")
    readings = [(name, 0), (head, int(tail))] if head and tail.isdecimal() else [(name, 0)]
    folders = [folder.absolute() for folder in (*first, *_search_path())]
    searched = [*folders, Path.cwd(), *(folder.absolute() for folder in last)]
    for set_name, member in readings:
        places = (Path(os.path.normpath(folder / set_name)) for folder in searched)
        if folder := _choose(set_name, [*dict.fromkeys(places)]):
            if not member_path(folder, member).is_file():
                raise InputError(f"member {member} of the PDF set {set_name} is not in {folder}.")
            return member_path(folder, member)
    raise InputError(
        f"PDF set {readings[-1][0]} is not in {', '.join(map(str, folders))}. "
        "Add the folder that holds it to LHAPDF_DATA_PATH."
    )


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
        if run and not is_current(run, folder):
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
            return run if path == run.lhapdf or _has_its_replicas(run, _keys(folder)) else None
    return None


def is_current(run: RunDirectory, folder: Path) -> bool:
    """Tell whether a set is there, and nothing shows it to be other than the run's chosen one."""
    if not info_path(folder).is_file():
        return False
    info = _keys(folder)
    if "ReplicaIDs" in info and run.postfit.is_file():
        chosen = hdf5.read(run.postfit, "postfit", ["members"])["members"]
        if info["ReplicaIDs"] != [str(replica) for replica in chosen]:
            return False
    if str(info.get("Generator")).startswith(("nnpdf-tools 0.1.", "nnpdf-tools 0.2.")):
        # Those releases misapplied evolven3fit's operators, and lost charm below its threshold.
        theory = hdf5.read(run.setup, "set-up", ["theory"])["theory"]
        lost_charm = theory["IC"] and theory["Q0"] < theory["mc"] * theory["kcThr"]
        if lost_charm or str(info.get("EvolvedBy")).startswith("eko_"):
            return False
    return _has_its_replicas(run, info) is not False


def _has_its_replicas(run: RunDirectory, info: dict[str, Any]) -> bool | None:
    """Return None where that cannot be told, as in a run that was archived without them."""
    ids = [int(replica) for replica in info.get("ReplicaIDs", ()) if str(replica).isdecimal()]
    if not ids or "ReplicasDigest" not in info or not set(ids) <= set(run.replica_ids()):
        return None
    return bool(run.digest(ids) == info["ReplicasDigest"])


def _keys(folder: Path) -> dict[str, Any]:
    try:
        return read_info(folder).values
    except InputError:  # whoever reads the set is told
        return {}


def _search_path() -> list[Path]:
    listed = os.environ.get("LHAPDF_DATA_PATH", "").split(os.pathsep)
    folders = [*filter(None, listed), str(own_folder("LHAPDF")), f"{sys.prefix}/share/LHAPDF"]
    if find_spec("lhapdf"):
        import lhapdf

        folders += lhapdf.paths()
    return list(dict.fromkeys(Path(folder).absolute() for folder in folders))
