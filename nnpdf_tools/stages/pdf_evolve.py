"""`nnpdf pdf evolve`: evolve any PDF set from a theory's Q0, into a new set."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from nnpdf_tools import __version__
from nnpdf_tools.analysis.set_audit import ABSENT
from nnpdf_tools.analysis.set_checks import unconserved
from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.console import notice, track
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.data.theory_support import check_theory
from nnpdf_tools.errors import InputError, StageError
from nnpdf_tools.evolution.choice import evolution_of
from nnpdf_tools.evolution.grid import EvolutionGrid
from nnpdf_tools.launch import in_a_job
from nnpdf_tools.mpi import world
from nnpdf_tools.pdf.bases import ANTIQUARKS, PARTONS, QUARKS
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.pdf.header import Header
from nnpdf_tools.pdf.pdf_set import PdfSet, new_folder
from nnpdf_tools.rundir.known_faults import KEY
from nnpdf_tools.rundir.opening import PathLike, check_outside_n3fit
from nnpdf_tools.storage.home import user_path
from nnpdf_tools.theory.derived import derive_theory
from nnpdf_tools.theory.locations import find_operator

_KEPT_KEYS = ("Authors", "Reference", "Particle", "ErrorType", "ErrorConfLevel", KEY)


@in_a_job
def evolve_set(
    pdf: PathLike, output: PathLike, *, theory: int | PathLike, vary_scale: bool = False
) -> dict[str, Any]:
    """Take a PDF set at a theory's Q0, evolve it, and write it as the new folder `output`.

    `theory` is an id in nnpdf-data, a file of changes to one, or an installed theory. With
    `vary_scale` the set has K f(XIF Q) in the place of f(Q), as the theory's FK tables do.
    """
    given = str(user_path(str(theory)))
    return world().once(lambda: _evolve_set(os.fspath(pdf), output, given, vary_scale))


def _evolve_set(name: str, output: PathLike, given: str, vary_scale: bool) -> dict[str, Any]:
    check_outside_n3fit(user_path(output))
    folder, (theory, _) = new_folder(output), derive_theory(given)
    check_theory(theory, "evolve")
    if vary_scale and theory.XIF == 1:
        raise InputError(f"Theory {theory.ID} has XIF: 1. Choose another, or drop --vary-scale.")
    if theory.XIF != 1 and not vary_scale:
        notice(f"Note: XIF of theory {theory.ID} is left to its tables. --vary-scale applies it.")
    initial, first = _at_q0(source := PdfSet.read(name), theory)
    evolution = evolution_of(theory, operator := find_operator(theory), vary_scale=vary_scale)
    grid = replace(evolution.grid, x=X_GRID[first:])
    xf = np.empty((len(source), len(grid.x), len(grid.q), len(PARTONS)), np.float32)
    members = track("Evolving members", range(len(source)))
    for member, evolved in zip(members, evolution.evolve_each(list(initial)), strict=True):
        if fault := unconserved(evolution.grid, evolved):
            cure = f"Replace {operator}." if operator else "Look at it with `nnpdf pdf check`."
            raise StageError(f"Member {member} of {name} is not evolved rightly: {fault}. {cure}")
        xf[member] = evolved[first:]
    scale = f", with the scale varied by {theory.XIF:g}" * vary_scale
    entries = {
        "SetDesc": f"{source.name} at {theory.Q0:g} GeV, evolved with theory {theory.ID}{scale}",
        "SetIndex": 0,
        "DataVersion": 1,
        "Generator": f"nnpdf-tools {__version__}",
        "TheoryID": theory.ID,
        "EvolvedBy": operator.name if operator else "nnpdf-tools",
        "NumMembers": len(source),
    }
    header = Header(_kept_entries(source).updated(entries | grid.header_entries(theory)))
    PdfSet(folder.name, grid.subgrids(xf), header).write(folder)
    return {"name": folder.name, "path": str(folder), "members": len(source)}


def _at_q0(pdf: PdfSet, theory: TheoryCard) -> tuple[Float[Array, "member grid parton"], int]:
    """Return a set's values on X_GRID, and the first node that it reaches.

    Evolution moves partons only to smaller x. So the nodes before that one matter only to the
    splines, and continue in a straight line.
    """
    if len(pdf) > 1 and pdf.error_type.variations:
        raise InputError(
            f"{pdf.name} has members with other parameters ({pdf.header['ErrorType']}), which one "
            "theory cannot evolve. Choose a set without them, or one member as SET/MEMBER."
        )
    first = min(int(np.searchsorted(X_GRID * (1 + 1e-6), pdf.subgrids[0].x[0])), len(X_GRID) - 2)
    xf = pdf.xf(X_GRID[first:], theory.Q0)
    is_absent = ~EvolutionGrid.of(theory).present(theory)[0]
    if foreign := np.array(PARTONS)[is_absent & (np.abs(xf).max(axis=(0, 1)) > ABSENT)].tolist():
        raise InputError(
            f"{pdf.name} has the partons {', '.join(map(str, foreign))} at {theory.Q0:g} GeV, and "
            f"theory {theory.ID} has none, so their momentum would be lost. Choose another theory."
        )
    momenta = np.trapezoid(xf[0][:, QUARKS] + xf[0][:, ANTIQUARKS], X_GRID[first:], axis=0)
    if momenta[:2].min() < -ABSENT:  # no header key tells a polarised set, but its d + dbar does
        raise InputError(
            f"The u or d quarks of {pdf.name} have a negative momentum, so it is not an "
            "unpolarised set. Choose one that is."
        )
    if first:
        notice(f"Note: {pdf.name} ends at x = {pdf.subgrids[0].x[0]:g}, and so will the new set.")
    line = xf[:, :1] + np.arange(-first, 0)[:, None] * (xf[:, 1:2] - xf[:, :1])
    return np.concatenate([line, xf], axis=1), first


def _kept_entries(pdf: PdfSet) -> Header:
    lines = (f"{entry}\n" for entry in map(pdf.info.raw_entry, _KEPT_KEYS) if entry)
    return Header("".join(lines).encode("utf-8", "surrogateescape"))
