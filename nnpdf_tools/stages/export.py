"""`nnpdf export`: write the evolved replicas as an LHAPDF set."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools import __version__
from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.console import track
from nnpdf_tools.errors import InputError, StageError
from nnpdf_tools.pdf.header import Header, one_line
from nnpdf_tools.pdf.reading import info_path, member_path, read_info, read_subgrids
from nnpdf_tools.pdf.writing import SetLayout, layout_entries, write_member
from nnpdf_tools.rundir.find_sets import is_current
from nnpdf_tools.rundir.known_faults import KEY, known_faults
from nnpdf_tools.rundir.provenance import FILE_NAME, write_provenance
from nnpdf_tools.rundir.records import read_evolved, read_theory, run_stamp
from nnpdf_tools.rundir.run import Run
from nnpdf_tools.rundir.staleness import fault_of, unevolved
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.atomic import atomic_write

# Written once. SetIndex 0 stands for an unregistered set; some readers need the key.
_LEFT_TO_THE_USER = {"SetIndex": 0, "Authors": "", "Reference": "", "DataVersion": 1}


def export_lhapdf(run: Run) -> dict[str, Any]:
    members, folder = run.members(), run.files.lhapdf
    if unevolved(run, members[:1]) or unevolved(run, members, _evolved_by(run, members)):
        raise InputError(f"{run.files.path} has replicas left to evolve. Run `nnpdf evolve` first.")
    if not is_exported(run, members):
        earlier = read_info(folder) if info_path(folder).exists() else Header()
        entries = _entries(run, members, earlier)
        with atomic_write(folder) as draft:
            draft.mkdir()
            layout, mean = _write_replicas(run, members, draft)
            write_member(member_path(draft, 0), layout, mean, "central")
            entries |= layout_entries(layout, len(members) + 1)
            info_path(draft).write_bytes(earlier.updated(entries))
            _read_back(draft, layout, mean)
            write_provenance(draft, run, members)
    return {"name": folder.name, "path": str(folder), "members": len(members) + 1}


def _write_replicas(
    run: Run, members: list[int], folder: Path
) -> tuple[SetLayout, Float[Array, "x q parton"]]:
    """Check and write the members from 1 on. Return their nodes and their mean."""
    theory, total = read_theory(run.files.setup), np.zeros(())
    first = read_evolved(run, members[0])[0]
    for member, replica in enumerate(track("Writing members", members), start=1):
        layout, xf = read_evolved(run, replica)
        is_alike = np.array_equal(layout.q, first.q)
        if (
            fault := fault_of(run, theory, replica, layout, xf)
            if is_alike
            else "it has other nodes"
        ):
            raise StageError(
                f"{run.files.evolved(replica)} is wrong: {fault}. No set is written. Delete its "
                "folder, and run `nnpdf evolve` again."
            )
        write_member(member_path(folder, member), layout, xf.astype(float), "replica")
        total = total + xf.astype(float)
    return first, total / len(members)


def _read_back(folder: Path, layout: SetLayout, mean: Float[Array, "x q parton"]) -> None:
    """All the members are spelt by the same code, so the mean stands for them."""
    info, grids = read_info(folder).values, read_subgrids(member_path(folder, 0))
    pairs = [
        (np.concatenate([grid.xf[0] for grid in grids], axis=1), mean),
        (np.concatenate([grid.q for grid in grids]), layout.q),
        (np.array(info["AlphaS_Vals"], float), layout.alpha_s),
        (np.array(info["AlphaS_MZ"], float), np.array(layout.alpha_s_mz)),
    ]
    if not all(a.shape == b.shape and np.allclose(a, b, 1e-6, 1e-80) for a, b in pairs):
        raise StageError(f"The set {folder.name} does not read back as written, and is not kept.")


def is_exported(run: Run, members: list[int]) -> bool:
    folder = run.files.lhapdf
    files = [folder / FILE_NAME, *(member_path(folder, n) for n in range(len(members) + 1))]
    if not all(map(Path.exists, files)) or not is_current(run.files, folder):
        return False
    try:
        info = read_info(folder)
    except InputError:
        return False
    return (
        info.values.get("ReplicasDigest") == run.files.digest(members)
        and info.values.get("EvolvedBy") == _evolved_by(run, members)
        and _description(run, len(members), info) in (None, info.values.get("SetDesc"))
        and info.spelling("ErrorType") == "ErrorType: replicas"  # before 0.3 it was quoted
    )


def _evolved_by(run: Run, members: list[int]) -> str:
    return str(hdf5.read(run.files.evolved(members[0]), "evolved", ["evolved_by"])["evolved_by"])


def _description(run: Run, replicas: int, earlier: Header) -> str | None:
    """Return the SetDesc that the card gives, or None if the user has written their own."""

    def text(description: str, count: int) -> str:
        words = " ".join(description.split()) or run.files.lhapdf.name
        return one_line(f"{words} (mem=0: the mean; mem=1-{count}: replicas)")

    written_from = run.card.description
    with suppress(OSError, ValueError, LookupError):
        written_from = json.loads((run.files.lhapdf / FILE_NAME).read_bytes())["card"][
            "description"
        ]
    count = len(earlier.values.get("ReplicaIDs", ()))
    ours = (None, text(written_from, count), text(run.card.description, count))
    return text(run.card.description, replicas) if earlier.values.get("SetDesc") in ours else None


def _entries(run: Run, members: list[int], earlier: Header) -> dict[str, Any]:
    theory, description = read_theory(run.files.setup), _description(run, len(members), earlier)
    return {
        **({"SetDesc": description} if description else {}),
        **{key: value for key, value in _LEFT_TO_THE_USER.items() if key not in earlier.values},
        "Generator": f"nnpdf-tools {__version__}",
        **({KEY: "; ".join(faults)} if (faults := known_faults(run.files)) else {}),
        "TheoryID": theory.ID,
        "ReplicaIDs": members,
        "InputsDigest": run_stamp(run)["inputs_digest"],
        "ReplicasDigest": run.files.digest(members),
        "EvolvedBy": _evolved_by(run, members),
        "OrderQCD": theory.PTO,
        "AlphaS_OrderQCD": theory.PTO,
        "MZ": theory.MZ,
        "MUp": 0,
        "MDown": 0,
        "MStrange": 0,
        "MCharm": theory.mc,
        "MBottom": theory.mb,
        "MTop": theory.mt,
    }
