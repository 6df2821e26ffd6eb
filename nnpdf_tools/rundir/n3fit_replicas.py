"""Read the replicas of a fit of n3fit, and tell which of them are chosen."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools.analysis.vetoes import VetoMetrics, arc_lengths, integrability, veto
from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.console import note_once
from nnpdf_tools.data.catalogue import read_text, read_yaml, reading
from nnpdf_tools.data.theory_card import TheoryCard
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.pdf.reading import member_path, read_info, read_subgrids
from nnpdf_tools.rundir.n3fit_files import N3fitFolder, named_file, numbered_folders

# n3fit's names for PARTONS.
LABELS = (
    "TBAR", "BBAR", "CBAR", "SBAR", "UBAR", "DBAR", "GLUON", "D", "U", "S", "C", "B", "T", "PHT"
)  # fmt: skip
# The first line of a .fitinfo file, by the keys of the .json that has replaced it.
_FITINFO = ("best_epoch", "erf_vl", "erf_tr", "chi2", "pos_state")


def read_figures(fit: N3fitFolder, replica: int) -> dict[str, Any]:
    """Return the entries of `replica_summary`, and the preprocessing `exponents` if recorded."""
    path = _needed(fit, replica, ".json", ".fitinfo")
    with reading(path):
        text = read_text(path)
        is_old = path.suffix == ".fitinfo"
        given: dict[str, Any] = (
            dict(zip(_FITINFO, text.split(), strict=False)) if is_old else json.loads(text)
        )
        best = given["best_epoch"]
        exponents = [(entry["smallx"], entry["largex"]) for entry in given.get("preprocessing", ())]
        return {
            "id": replica,
            "status": "ok" if given["pos_state"] == "POS_PASS" else "not converged",
            "chi2_per_point": float(given["chi2"]),
            "chi2_training": float(given["erf_tr"]),
            "chi2_validation": float(given["erf_vl"]),
            "best_epoch": None if best is None else int(best),
            "stop_epoch": int(given.get("stop_epoch", best)),
            "exponents": np.array(exponents, float).reshape(-1, 2),
        }


def read_at_q0(fit: N3fitFolder, replica: int) -> tuple[float, Float[Array, "grid parton"]]:
    """Return Q0, and a replica's x f there. In the oldest fits Q0 is the set's first scale."""
    q0 = None
    if path := fit.file(replica, ".exportgrid"):
        with reading(path):
            grid = read_yaml(path)
            q0 = round(float(grid["q20"]) ** 0.5, 12)
            x, xf = (np.array(grid[key], float) for key in ("xgrid", "pdfgrid"))
            if x.shape == X_GRID.shape and np.allclose(x, X_GRID, 1e-6, 0):
                columns = [grid["labels"].index(label) for label in LABELS]
                return q0, xf.reshape(len(x), -1)[:, columns]
    pdf = PdfSet(str(path := _needed(fit, replica, ".dat")), read_subgrids(path))
    q0 = q0 or float(pdf.subgrids[0].q[0])
    return q0, pdf.xf(X_GRID, q0)[0]


def check_q0(fit: N3fitFolder, replica: int, theory: TheoryCard) -> None:
    """Refuse to give a theory's tables or evolution a replica at another scale than theirs."""
    if not np.isclose(q0 := read_at_q0(fit, replica)[0], theory.Q0):
        raise InputError(
            f"The replicas of {fit.path} are at {q0:g} GeV, but theory {theory.ID} has Q0: "
            f"{theory.Q0:g}. Use the set that n3fit's postfit makes of them."
        )


def _needed(fit: N3fitFolder, replica: int, *suffixes: str) -> Path:
    if path := fit.file(replica, *suffixes):
        return path
    raise InputError(f"{fit.replica(replica)} has no {suffixes[0]} file. Copy the fit again.")


def chosen_by_postfit(fit: N3fitFolder) -> list[int]:
    """Return the replicas that n3fit's postfit chose, in their order in the set, if it has run."""
    postfit, lhapdf = fit.path / "postfit", fit.lhapdf
    if lhapdf and not postfit.is_dir():  # then postfit put the chosen replicas first
        return [r for r in fit.replica_ids() if member_path(lhapdf, r).is_file()]
    links = numbered_folders(postfit)
    if lhapdf and links != list(range(1, int(read_info(lhapdf).values.get("NumMembers", 0)))):
        raise InputError(
            f"{postfit} does not have one replica_N for each replica of its set. Run n3fit's "
            "postfit again."
        )
    return [_linked(fit, postfit / f"replica_{n}") for n in links]


def _linked(fit: N3fitFolder, link: Path) -> int:
    """Return the id of the replica that a link in postfit stands for, even if it is a copy."""
    if link.is_symlink() and (number := link.readlink().name.removeprefix("replica_")).isdecimal():
        return int(number)
    if copy := named_file(link, ".json", ".fitinfo"):
        figures = copy.read_bytes()
        for replica in numbered_folders(fit.path / "nnfit"):
            if (own := fit.replica(replica) / copy.name).is_file() and own.read_bytes() == figures:
                return replica
    raise InputError(f"{link} is none of the replicas in nnfit. Run n3fit's postfit again.")


def select_replicas(fit: N3fitFolder) -> tuple[list[int], dict[int, str]]:
    """Return the chosen replicas, and the reason for each that is vetoed.

    Before postfit has run, all are chosen that would pass it.
    """
    if str(fit.setting("fitting", "fitbasis")).upper().startswith("POLARIZED"):
        raise InputError(f"{fit.path} is a polarised fit, which is not supported. Use validphys.")
    ids = fit.replica_ids()
    if members := chosen_by_postfit(fit):
        return members, _recorded_vetoes(fit, ids, members)
    if not ids:
        raise InputError(f"{fit.path} is a fit of n3fit that has no replicas yet. Run n3fit.")
    rejected = _vetoes(fit, ids)
    if not (members := [replica for replica in ids if replica not in rejected]):
        reasons = ", ".join(sorted(set(rejected.values())))
        raise InputError(f"No replica of {fit.path} passes the vetoes ({reasons}). Fit more.")
    note_once(
        f"postfit has not been run on {fit.path}. Of its {len(ids)} replicas, the {len(members)} "
        "that pass the vetoes are used."
    )
    return members, rejected


def _vetoes(fit: N3fitFolder, ids: list[int]) -> dict[int, str]:
    basis, metrics, failed = Basis((), ()), {}, {}
    for replica in ids:
        if (figures := read_figures(fit, replica))["status"] == "ok":
            xf = read_at_q0(fit, replica)[1]
            shape = arc_lengths(xf, basis), integrability(xf, basis)
            metrics[replica] = VetoMetrics(figures["chi2_per_point"], *shape)
        else:
            failed[replica] = figures["status"]
    # n3fit has no limit on a chi2's distance from the median.
    return dict(sorted((failed | veto(metrics, basis, np.inf, Thresholds())).items()))


def _recorded_vetoes(fit: N3fitFolder, ids: list[int], members: list[int]) -> dict[int, str]:
    """Return the tests that each replica failed. postfit lists replicas in alphabetical order."""
    path, tests = fit.path / "postfit" / "veto_count.json", {}
    if path.is_file():
        with reading(path):
            listed = json.loads(read_text(path)).items()
        tests = {name: row for name, row in listed if isinstance(row, list) and name != "Total"}
    others = sorted(set(ids) - set(members))
    if {len(row) for row in tests.values()} != {len(ids)}:
        return dict.fromkeys(others, "not chosen by postfit")
    place = {replica: n for n, replica in enumerate(sorted(ids, key=str))}
    failed = {r: [name for name, row in tests.items() if not row[place[r]]] for r in others}
    return {replica: ", ".join(names) for replica, names in failed.items() if names}
