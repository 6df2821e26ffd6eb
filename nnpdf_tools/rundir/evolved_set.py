"""A run's evolved replicas as a PDF set, in memory or as the folder that LHAPDF reads."""

from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.console import track
from nnpdf_tools.errors import InputError, StageError
from nnpdf_tools.evolution.grid import EvolutionGrid
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.header import Header
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.pdf.reading import info_path, member_path, read_info, read_subgrids
from nnpdf_tools.rundir.find_sets import read_set
from nnpdf_tools.rundir.index import index_of
from nnpdf_tools.rundir.provenance import write_provenance
from nnpdf_tools.rundir.records import read_evolved
from nnpdf_tools.rundir.set_header import set_header
from nnpdf_tools.rundir.staleness import (
    EvolutionCheck,
    evolution_check,
    evolved_by,
    is_exported,
    is_set_current,
)
from nnpdf_tools.storage.atomic import atomic_write

if TYPE_CHECKING:
    from nnpdf_tools.rundir.run import Run

_BATCH = 50


def evolved_set(run: "Run") -> PdfSet:
    """Return the chosen replicas as a set, with their mean as member 0.

    A run that was archived without its evolved replicas is read from its exported set.
    """
    if not run.files.evolved(0).parent.exists() and is_set_current(run.files, run.files.lhapdf):
        return read_set(str(run.files.lhapdf.absolute()))
    members = run.members
    header, grid = _header_and_grid(run, members, _evolved_by(run, members))
    xf = np.empty((len(members) + 1, len(grid.x), len(grid.q), len(PARTONS)), np.float32)
    for member, replica in enumerate(members, start=1):
        xf[member] = read_evolved(run.files, replica)[1]
    xf[0] = xf[1:].mean(axis=0, dtype=float)
    return PdfSet(run.name, grid.subgrids(xf), header)


def evolved_batches(run: "Run") -> Iterator[PdfSet]:
    """Yield the evolved replicas a few at a time, with no mean. A thousand would take 550 MB."""
    for batch in batched(run.members, _BATCH):
        grids, xf = zip(*(read_evolved(run.files, replica) for replica in batch), strict=True)
        yield PdfSet(run.name, grids[0].subgrids(np.stack(xf)))


def write_set(run: "Run") -> int:
    """Write the run's LHAPDF set unless it is up to date, and return its number of members.

    The members are written one at a time.
    """
    members = run.members
    if not is_exported(run, members, by := _evolved_by(run, members)):
        (header, grid), check = _header_and_grid(run, members, by), evolution_check(run)
        total = np.zeros((len(grid.x), len(grid.q), len(PARTONS)))
        with atomic_write(run.files.lhapdf) as draft:
            draft.mkdir()
            for member, replica in enumerate(track("Writing members", members), start=1):
                xf = _checked(run, replica, grid, check)
                one = PdfSet(run.name, grid.subgrids(xf[None]), header)
                one.write_member(0, member_path(draft, member), "replica")
                total += xf
            mean = PdfSet(run.name, grid.subgrids(total[None] / len(members)), header)
            mean.write_member(0, member_path(draft, 0), "central")
            info_path(draft).write_bytes(header.updated({}))
            _read_back(draft, grid, total / len(members))
            write_provenance(draft, run, members)
        index_of(run.files).save()
    return len(members) + 1


def _evolved_by(run: "Run", members: list[int]) -> str:
    if (by := evolved_by(run, members)) is None:
        raise InputError(f"{run.path} has replicas left to evolve. Run `nnpdf evolve` first.")
    return by


def _header_and_grid(run: "Run", members: list[int], by: str) -> tuple[Header, EvolutionGrid]:
    grid = read_evolved(run.files, members[0])[0]
    return set_header(run, members, grid, by), grid


def _checked(
    run: "Run", replica: int, common: EvolutionGrid, check: EvolutionCheck
) -> Float[Array, "x q parton"]:
    grid, xf = read_evolved(run.files, replica)
    is_alike = np.array_equal(grid.q, common.q)
    if fault := check(replica, grid, xf) if is_alike else "it has other nodes":
        raise StageError(
            f"{run.files.evolved(replica)} is wrong: {fault}. No set is written. Delete its "
            "folder, and run `nnpdf evolve` again."
        )
    return xf


def _read_back(folder: Path, nodes: EvolutionGrid, mean: Float[Array, "x q parton"]) -> None:
    """Check that member 0 and the header read back as they were written.

    The same code formats all the members, so one is enough.
    """
    info, grids = read_info(folder).values, read_subgrids(member_path(folder, 0))
    pairs = [
        (np.concatenate([grid.xf[0] for grid in grids], axis=1), mean),
        (np.concatenate([grid.q for grid in grids]), nodes.q),
        (np.array(info["AlphaS_Vals"], float), nodes.alpha_s),
        (np.array(info["AlphaS_MZ"], float), np.array(nodes.alpha_s_mz)),
    ]
    if not all(a.shape == b.shape and np.allclose(a, b, 1e-6, 1e-80) for a, b in pairs):
        raise StageError(f"The set {folder.name} does not read back as written, and is not kept.")
