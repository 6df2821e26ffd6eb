"""Find the outputs that are out of date. Each records the digest of what it was made from:

    postfit.h5           replicas_digest   every replica of the run
    evolved/replica.h5   replicas_digest   that replica
    the LHAPDF set       ReplicasDigest    its members
    report/              .made-from        every file that it shows

An output is current while those files still have that digest. The set-up does the same for the
inputs outside the run, which `setup/changed_inputs.py` finds.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nnpdf_tools import __version__
from nnpdf_tools.analysis.set_checks import evolution_fault
from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution.grid import EvolutionGrid
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.reading import info_path, member_name, read_info
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.consistency import check_replicas
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.rundir.index import index_of
from nnpdf_tools.rundir.migrations import is_evolved_wrongly, is_faulty_operator
from nnpdf_tools.rundir.provenance import FILE_NAME
from nnpdf_tools.rundir.records import read_evolved
from nnpdf_tools.rundir.set_header import is_header_current
from nnpdf_tools.storage.digests import combined_digest

if TYPE_CHECKING:
    from nnpdf_tools.rundir.run import Run

MADE_FROM = ".made-from"

EvolutionCheck = Callable[[int, EvolutionGrid, Float[Array, "x q parton"]], str | None]


def chosen_replicas(run: "Run") -> list[int]:
    """Return the ids that postfit chose. Refuse if the replicas have changed since."""
    check_replicas(run)
    if not (files := run.files).postfit.exists():
        raise InputError(f"{files.path} has no chosen replicas. Run `nnpdf postfit` first.")
    chosen = stored.read(files.postfit, "postfit", ["members", "replicas_digest"])
    if chosen["replicas_digest"] != index_of(files).digest(files.replica_ids()):
        raise InputError(
            f"The replicas in {files.path} have changed since they were chosen. "
            "Run `nnpdf postfit` again."
        )
    return [int(replica) for replica in chosen["members"]]


def unevolved(run: "Run", members: list[int], by: str | None = None) -> list[int]:
    """Return the replicas that were not evolved, or not `by` this, or were fitted anew since."""
    index, present = index_of(run.files), set(run.files.evolved_ids())

    def is_evolved(replica: int) -> bool:
        if replica not in present:
            return False
        content = index.values("evolved", replica)
        return (
            content["replicas_digest"] == index.digest([replica])
            and by in (None, content["evolved_by"])
            and not is_faulty_operator(content["evolved_by"])
            and (
                content["checked"]
                or not evolution_check(run)(replica, *read_evolved(run.files, replica))
            )
        )

    return [replica for replica in members if not is_evolved(replica)]


def evolved_by(run: "Run", members: list[int]) -> str | None:
    """Return the program or operator that evolved all these replicas, or None if there is none."""
    if unevolved(run, members[:1]):
        return None
    by = str(index_of(run.files).values("evolved", members[0])["evolved_by"])
    return None if unevolved(run, members, by) else by


def evolution_check(run: "Run") -> EvolutionCheck:
    """Return a function that tells what is wrong with the evolution of a replica, if anything."""
    index, theory, basis = index_of(run.files), run.theory, Basis.of(run.card.fitting)

    def fault(replica: int, grid: EvolutionGrid, xf: Float[Array, "x q parton"]) -> str | None:
        fitted = index.read("replica", replica, ["xf"])["xf"]
        return evolution_fault(grid, xf, fitted, theory, basis)

    return fault


def is_set_current(run: RunDirectory, folder: Path) -> bool:
    """Tell whether a set exists and, as far as can be checked, has the run's chosen replicas."""
    return info_path(folder).is_file() and _is_current(run, readable_header(folder))


def _is_current(run: RunDirectory, header: Mapping[str, Any]) -> bool:
    if "ReplicaIDs" in header and run.postfit.is_file():
        chosen = stored.read(run.postfit, "postfit", ["members"])["members"]
        if header["ReplicaIDs"] != [str(replica) for replica in chosen]:
            return False
    return not is_evolved_wrongly(run, header) and is_made_from(run, header) is not False


def is_made_from(run: RunDirectory, header: Mapping[str, Any]) -> bool | None:
    """Tell whether a set has the run's replicas, or None if the run was archived without them."""
    ids = [int(replica) for replica in header.get("ReplicaIDs", ()) if str(replica).isdecimal()]
    if not ids or "ReplicasDigest" not in header or not set(ids) <= set(run.replica_ids()):
        return None
    return bool(index_of(run).digest(ids) == header["ReplicasDigest"])


def readable_header(folder: Path) -> Mapping[str, Any]:
    """Return the keys of a set's .info file, or none if it is damaged: its reader will say so."""
    try:
        return read_info(folder).values
    except InputError:
        return {}


def is_exported(run: "Run", members: list[int], by: str) -> bool:
    """Tell whether the run's set is whole, and is what `export` would write now."""
    folder = run.files.lhapdf
    names = [FILE_NAME, *(member_name(folder, n) for n in range(len(members) + 1))]
    if not info_path(folder).is_file() or not _has_files(folder, names):
        return False
    try:
        header = read_info(folder)
    except InputError:
        return False
    return (
        _is_current(run.files, header.values)
        and header.values.get("ReplicasDigest") == index_of(run.files).digest(members)
        and header.values.get("EvolvedBy") == by
        and is_header_current(run, len(members), header)
    )


def _has_files(folder: Path, names: list[str]) -> bool:
    with os.scandir(folder) as entries:
        return {entry.name for entry in entries if entry.is_file()}.issuperset(names)


def report_digest(run: "Run", members: list[int], against: Path | None) -> str:
    """Return the digest of all that the report shows."""
    files, index = run.files, index_of(run.files)

    def digests(paths: Iterable[Path]) -> list[str]:
        return [index.digest_of(path) for path in paths if path.is_file()]

    evolved = set(files.evolved_ids())
    shown = digests([files.postfit]) + index.digests(
        "evolved", filter(evolved.__contains__, members)
    )
    shown += digests(files.trials())
    for folder in (files.scan_summary, files.closure_summary, *filter(None, [against])):
        shown += digests(sorted(folder.glob("*")))
    return combined_digest(shown, [__version__, run.name, run.card.description])


def is_reported(run: "Run", current: str) -> bool:
    """Tell whether the report is there, and was made from files with this digest."""
    page, made_from = run.files.report / "index.html", run.files.report / MADE_FROM
    return page.exists() and made_from.exists() and made_from.read_bytes() == current.encode()
