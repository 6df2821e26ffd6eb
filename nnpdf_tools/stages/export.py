"""`nnpdf export`: write the evolved replicas as an LHAPDF set."""

from typing import Any

import numpy as np
import yaml

from nnpdf_tools import __version__
from nnpdf_tools.console import track
from nnpdf_tools.errors import InputError
from nnpdf_tools.pdf.reading import info_path, member_path
from nnpdf_tools.pdf.writing import SetLayout, write_info, write_member
from nnpdf_tools.stages.evolve import unevolved
from nnpdf_tools.stages.run_state import Run
from nnpdf_tools.stages.stored import read_setup
from nnpdf_tools.storage import hdf5
from nnpdf_tools.storage.atomic import replacing


def export_lhapdf(run: Run) -> dict[str, Any]:
    members, folder = run.members(), run.files.lhapdf
    if unevolved(run, members):
        raise InputError(f"{run.files.path} has replicas left to evolve. Run `nnpdf evolve` first.")
    facts = _facts(run, members)
    if not _is_current(run, facts):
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
    return {"name": folder.name, "path": str(folder), "members": len(members) + 1}


def _facts(run: Run, members: list[int]) -> dict[str, Any]:
    theory = read_setup(run.files.setup).theory
    description = " ".join(run.card.description.split()) or run.files.lhapdf.name
    return {
        "SetDesc": f"{description} (mem=0: the mean; mem=1-{len(members)}: replicas)",
        "SetIndex": 0,  # unregistered; some readers need the key
        "Authors": "",
        "Reference": "",
        "Generator": f"nnpdf-tools {__version__}",
        "TheoryID": theory.ID,
        "ReplicaIDs": members,
        "ReplicasDigest": run.files.digest(members),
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


def _is_current(run: Run, facts: dict[str, Any]) -> bool:
    """Tell whether the set is whole and made of these replicas. Edits to its .info then stay."""
    folder = run.files.lhapdf
    try:
        info = yaml.safe_load(info_path(folder).read_bytes())
        return info["ReplicasDigest"] == facts["ReplicasDigest"] and all(
            member_path(folder, member).exists() for member in range(info["NumMembers"])
        )
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return False
