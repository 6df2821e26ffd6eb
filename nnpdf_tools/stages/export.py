"""`nnpdf export`: write the evolved replicas as an LHAPDF set."""

from pathlib import Path
from typing import Any

import numpy as np

from nnpdf_tools import __version__
from nnpdf_tools.console import track
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.reading import info_path, member_path, read_info
from nnpdf_tools.pdf.writing import SetLayout, write_info, write_member
from nnpdf_tools.stages.evolve import unevolved
from nnpdf_tools.stages.provenance import FILE_NAME, write_provenance
from nnpdf_tools.stages.run_state import Run
from nnpdf_tools.stages.stored import read_theory, run_stamp
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.atomic import replacing

_DECISIVE = ("ReplicasDigest", "EvolvedBy", "SetDesc")
_LEFT_TO_THE_USER = ("Authors", "Reference")


def export_lhapdf(run: Run) -> dict[str, Any]:
    members, folder = run.members(), run.files.lhapdf
    if unevolved(run, members[:1]) or unevolved(run, members, _evolved_by(run, members)):
        raise InputError(f"{run.files.path} has replicas left to evolve. Run `nnpdf evolve` first.")
    if not is_exported(run, members):
        earlier = _earlier_info(folder)
        facts = _facts(run, members) | {k: earlier[k] for k in _LEFT_TO_THE_USER if k in earlier}
        with replacing(folder) as draft:
            draft.mkdir()
            total = np.zeros(())
            for member, replica in enumerate(track("Writing members", members), start=1):
                stored = hdf5.read(run.files.evolved(replica), "evolved")
                layout, xf = SetLayout(**stored["layout"]), stored["xf"].astype(float)
                write_member(member_path(draft, member), layout, xf, "replica")
                total = total + xf
            write_member(member_path(draft, 0), layout, total / len(members), "central")
            write_info(info_path(draft), layout, len(members) + 1, facts)
            write_provenance(draft, run, members)
    return {"name": folder.name, "path": str(folder), "members": len(members) + 1}


def is_exported(run: Run, members: list[int]) -> bool:
    folder = run.files.lhapdf
    files = [folder / FILE_NAME, *(member_path(folder, n) for n in range(len(members) + 1))]
    facts, earlier = _facts(run, members), _earlier_info(folder)
    return all(map(Path.exists, files)) and all(earlier.get(k) == facts[k] for k in _DECISIVE)


def _evolved_by(run: Run, members: list[int]) -> str:
    return str(hdf5.read(run.files.evolved(members[0]), "evolved", ["evolved_by"])["evolved_by"])


def _facts(run: Run, members: list[int]) -> dict[str, Any]:
    theory = read_theory(run.files.setup)
    description = " ".join(run.card.description.split()) or run.files.lhapdf.name
    return {
        "SetDesc": f"{description} (mem=0: the mean; mem=1-{len(members)}: replicas)",
        "SetIndex": 0,  # unregistered; some readers need the key
        "Authors": "",
        "Reference": "",
        "Generator": f"nnpdf-tools {__version__}",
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


def _earlier_info(folder: Path) -> dict[str, Any]:
    try:
        return read_info(folder)
    except (OSError, ValueError):
        return {}
