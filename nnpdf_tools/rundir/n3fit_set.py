"""A fit of n3fit as a PDF set, even before evolven3fit or postfit has run."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import batched
from pathlib import Path

import numpy as np

from nnpdf_tools import __version__
from nnpdf_tools.analysis.set_checks import unconserved
from nnpdf_tools.console import note_once
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.header import Header
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.pdf.reading import info_path, member_path, parse_errors
from nnpdf_tools.rundir.n3fit_files import N3fitFolder
from nnpdf_tools.rundir.n3fit_replicas import check_q0, read_at_q0, select_replicas
from nnpdf_tools.storage.atomic import atomic_write
from nnpdf_tools.storage.cache import cache_folder
from nnpdf_tools.storage.digests import digest

_BATCH = 50


def theory_of(fit: N3fitFolder) -> TheoryCard:
    """Return the card of the fit's theory, which needs none of its tables."""
    from nnpdf_tools.theory.locations import find_theory

    if not isinstance(name := fit.setting("theory", "theoryid"), str):
        raise InputError(f"{fit.card}: theory.theoryid is missing. Add it.")
    return find_theory(int(name) if name.isdecimal() else name)


def evolved_files(fit: N3fitFolder, members: list[int]) -> list[Path]:
    """Return the .info file and then each member's .dat, if evolven3fit has made them all."""
    if lhapdf := fit.lhapdf:
        return [info_path(lhapdf), *(member_path(lhapdf, n + 1) for n in range(len(members)))]
    grids = [path for replica in members if (path := fit.file(replica, ".dat"))]
    infos = [fit.path / "nnfit" / f"{path.stem}.info" for path in grids[:1]]
    return infos + grids if len(grids) == len(members) and infos[0].is_file() else []


def evolved_batches(fit: N3fitFolder, members: list[int]) -> Iterator[PdfSet]:
    """Yield these replicas a few at a time: as evolven3fit evolved them, or else evolved here."""
    if not (files := evolved_files(fit, members)):
        yield from _evolved_here(fit, members)
        return
    with parse_errors(files[0]):
        header = Header(files[0].read_bytes())
    for batch in batched(files[1:], _BATCH):
        yield PdfSet.from_files(fit.path.name, batch, header)


def _evolved_here(fit: N3fitFolder, members: list[int]) -> Iterator[PdfSet]:
    from nnpdf_tools.evolution.choice import evolution_of
    from nnpdf_tools.theory.locations import find_operator

    check_q0(fit, members[0], theory := theory_of(fit))
    evolution = evolution_of(theory, operator := find_operator(theory))
    note_once(f"evolven3fit has not been run on {fit.path}, so it is evolved here.")
    entries = {"EvolvedBy": operator.name if operator else "nnpdf-tools", "Particle": 2212}
    header = Header(Header().updated(entries | evolution.grid.header_entries(theory)))
    for batch in batched(members, _BATCH):
        evolved = evolution.evolve_each([read_at_q0(fit, replica)[1] for replica in batch])
        xf = np.array([*evolved], np.float32)
        for replica, own in zip(batch, xf, strict=True):
            if fault := unconserved(evolution.grid, own):
                raise InputError(
                    f"Replica {replica} of {fit.path} is not evolved rightly: {fault}. Use "
                    "evolven3fit."
                )
        yield PdfSet(fit.path.name, evolution.grid.subgrids(xf), header)


def set_of_replicas(fit: N3fitFolder) -> PdfSet:
    """Return the set that postfit would make: the chosen replicas, with their mean as member 0."""
    members = select_replicas(fit)[0]
    first, *others = evolved_batches(fit, members)
    subgrids = []
    for parts in zip(*(batch.subgrids for batch in (first, *others)), strict=True):
        xf = np.concatenate([parts[0].xf[:1], *(part.xf for part in parts)])
        xf[0] = xf[1:].mean(axis=0, dtype=float)
        subgrids.append(parts[0]._replace(xf=xf))
    entries = {"NumMembers": len(members) + 1, "ErrorType": "replicas"}
    return replace(first, subgrids=subgrids, info=Header(first.info.updated(entries)))


def folder_with_member(fit: N3fitFolder, member: int) -> Path:
    """Write one member of `set_of_replicas` into the user's cache, and return the set's folder."""
    members = select_replicas(fit)[0]
    at_q0 = filter(None, (fit.file(replica, ".exportgrid", ".dat") for replica in members))
    key = digest([fit.card, *(evolved_files(fit, members) or at_q0)], [__version__])
    folder = cache_folder() / "n3fit" / key / fit.path.name
    if member > len(members):
        raise InputError(f"{fit.path} has no member {member}. Its last is {len(members)}.")
    if not member_path(folder, member).is_file():
        pdf = set_of_replicas(fit)
        with atomic_write(info_path(folder)) as draft:
            draft.write_bytes(pdf.info.updated({}))
        with atomic_write(member_path(folder, member)) as draft:
            pdf.write_member(member, draft, "replica" if member else "central")
    return folder
