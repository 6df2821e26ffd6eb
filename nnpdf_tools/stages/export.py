"""`nnpdf export`: write the evolved replicas as an LHAPDF set."""

from pathlib import Path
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

_DECISIVE = ("ReplicasDigest", "EvolvedBy", "SetDesc")
_LEFT_TO_THE_USER = ("Authors", "Reference")


def export_lhapdf(run: Run) -> dict[str, Any]:
    members, folder = run.members(), run.files.lhapdf
    if unevolved(run, members[:1]) or unevolved(run, members, _evolved_by(run, members)):
        raise InputError(f"{run.files.path} has replicas left to evolve. Run `nnpdf evolve` first.")
    facts, earlier = _facts(run, members), _earlier_info(folder)
    facts |= {key: earlier[key] for key in _LEFT_TO_THE_USER if key in earlier}
    is_whole = all(member_path(folder, member).exists() for member in range(len(members) + 1))
    if not is_whole or any(earlier.get(key) != facts[key] for key in _DECISIVE):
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


def _evolved_by(run: Run, members: list[int]) -> str:
    return str(hdf5.read(run.files.evolved(members[0]), "evolved", ["evolved_by"])["evolved_by"])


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
        return dict(yaml.load(info_path(folder).read_bytes(), yaml.BaseLoader))
    except (OSError, yaml.YAMLError, TypeError, ValueError):
        return {}
