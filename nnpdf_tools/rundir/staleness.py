"""Find the outputs that are out of date. Each records the digest of what it was made from:

    postfit.h5           replicas_digest   every replica of the run
    evolved/replica.h5   replicas_digest   that replica
    the LHAPDF set       ReplicasDigest    its members
    report/              .made-from        every file that it shows

An output is current while those files still have that digest. The set-up does the same for the
inputs outside the run, which `setup/changed_inputs.py` finds.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nnpdf_tools import __version__
from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.errors import InputError
from nnpdf_tools.evolution.grid import EvolutionGrid
from nnpdf_tools.pdf.reading import info_path, member_path, read_info
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.consistency import check_replicas
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.rundir.migrations import is_evolved_wrongly
from nnpdf_tools.rundir.provenance import FILE_NAME
from nnpdf_tools.rundir.records import read_evolved
from nnpdf_tools.rundir.set_header import is_header_current
from nnpdf_tools.storage.digests import digest

if TYPE_CHECKING:
    from nnpdf_tools.rundir.run import Run

MADE_FROM = ".made-from"


def chosen_replicas(run: "Run") -> list[int]:
    """Return the ids that postfit chose. Refuse if the replicas have changed since."""
    check_replicas(run)
    if not (files := run.files).postfit.exists():
        raise InputError(f"{files.path} has no chosen replicas. Run `nnpdf postfit` first.")
    chosen = stored.read(files.postfit, "postfit", ["members", "replicas_digest"])
    if chosen["replicas_digest"] != files.digest(files.replica_ids()):
        raise InputError(
            f"The replicas in {files.path} have changed since they were chosen. "
            "Run `nnpdf postfit` again."
        )
    return [int(replica) for replica in chosen["members"]]


def unevolved(run: "Run", members: list[int], by: str | None = None) -> list[int]:
    """Return the replicas that were not evolved, or not `by` this, or were fitted anew since."""

    def is_evolved(replica: int) -> bool:
        if not (path := run.files.evolved(replica)).exists():
            return False
        content = stored.read(path, "evolved", ["replicas_digest", "evolved_by", "checked"])
        return (
            content["replicas_digest"] == run.files.digest([replica])
            and by in (None, content["evolved_by"])
            and (content["checked"] or not evolution_fault_of(run, replica, *read_evolved(path)))
        )

    return [replica for replica in members if not is_evolved(replica)]


def evolved_by(run: "Run", members: list[int]) -> str | None:
    """Return the program or operator that evolved all these replicas, or None if there is none."""
    if unevolved(run, members[:1]):
        return None
    by = str(stored.read(run.files.evolved(members[0]), "evolved", ["evolved_by"])["evolved_by"])
    return None if unevolved(run, members, by) else by


def evolution_fault_of(
    run: "Run", replica: int, grid: EvolutionGrid, xf: Float[Array, "x q parton"]
) -> str | None:
    """Return what is wrong with the evolution of one of the run's replicas, if anything."""
    # These need scipy, which would be a third of the time to open a run.
    from nnpdf_tools.analysis.set_checks import evolution_fault
    from nnpdf_tools.pdf.fit_basis import Basis

    fitted = stored.read(run.files.replica(replica), "replica", ["xf"])["xf"]
    return evolution_fault(grid, xf, fitted, run.theory, Basis.of(run.card.fitting))


def is_set_current(run: RunDirectory, folder: Path) -> bool:
    """Tell whether a set exists and, as far as can be checked, has the run's chosen replicas."""
    if not info_path(folder).is_file():
        return False
    header = readable_header(folder)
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
    return bool(run.digest(ids) == header["ReplicasDigest"])


def readable_header(folder: Path) -> Mapping[str, Any]:
    """Return the keys of a set's .info file, or none if it is damaged: its reader will say so."""
    try:
        return read_info(folder).values
    except InputError:
        return {}


def is_exported(run: "Run", members: list[int], by: str) -> bool:
    """Tell whether the run's set is whole, and is what `export` would write now."""
    folder = run.files.lhapdf
    files = [folder / FILE_NAME, *(member_path(folder, n) for n in range(len(members) + 1))]
    if not all(map(Path.exists, files)) or not is_set_current(run.files, folder):
        return False
    return (
        (header := readable_header(folder)).get("ReplicasDigest") == run.files.digest(members)
        and header.get("EvolvedBy") == by
        and is_header_current(run, len(members), read_info(folder))
    )


def report_digest(run: "Run", members: list[int], against: Path | None) -> str:
    """Return the digest of all that the report shows."""
    files = run.files
    shown = [files.postfit, *map(files.evolved, members), *files.trials()]
    for folder in (files.scan_summary, files.closure_summary, *filter(None, [against])):
        shown += sorted(folder.glob("*"))
    return digest(filter(Path.is_file, shown), [__version__, run.name, run.card.description])


def is_reported(run: "Run", current: str) -> bool:
    """Tell whether the report is there, and was made from files with this digest."""
    page, made_from = run.files.report / "index.html", run.files.report / MADE_FROM
    return page.exists() and made_from.exists() and made_from.read_bytes() == current.encode()
