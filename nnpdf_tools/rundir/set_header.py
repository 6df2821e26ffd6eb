"""The .info file of a run's set: the entries that we write, and those that are the user's."""

import json
from contextlib import suppress
from typing import TYPE_CHECKING

from nnpdf_tools import __version__
from nnpdf_tools.evolution.grid import EvolutionGrid
from nnpdf_tools.pdf.header import Header, one_line
from nnpdf_tools.pdf.reading import info_path, read_info
from nnpdf_tools.rundir.index import index_of
from nnpdf_tools.rundir.known_faults import KEY, known_faults
from nnpdf_tools.rundir.provenance import FILE_NAME
from nnpdf_tools.rundir.records import run_stamp

if TYPE_CHECKING:
    from nnpdf_tools.rundir.run import Run


# Written once. SetIndex 0 stands for an unregistered set; some readers need the key.
_LEFT_TO_THE_USER = {"SetIndex": 0, "Authors": "", "Reference": "", "DataVersion": 1}


def set_header(run: "Run", members: list[int], grid: EvolutionGrid, evolved_by: str) -> Header:
    """Return the header for these replicas, with all that the user has added to an earlier one."""
    folder, theory = run.files.lhapdf, run.theory
    earlier = read_info(folder) if info_path(folder).exists() else Header()
    description = _description(run, len(members), earlier)
    entries = {
        **({"SetDesc": description} if description else {}),
        **{key: value for key, value in _LEFT_TO_THE_USER.items() if key not in earlier.values},
        "Generator": f"nnpdf-tools {__version__}",
        **({KEY: "; ".join(faults)} if (faults := known_faults(run.files)) else {}),
        "TheoryID": theory.ID,
        "ReplicaIDs": members,
        "InputsDigest": run_stamp(run)["inputs_digest"],
        "ReplicasDigest": index_of(run.files).digest(members),
        "EvolvedBy": evolved_by,
        "NumMembers": len(members) + 1,
        "Particle": 2212,
        "ErrorType": "replicas",
    }
    return Header(earlier.updated(entries | grid.header_entries(theory)))


def is_header_current(run: "Run", replicas: int, header: Header) -> bool:
    """Tell whether a header has the card's description or the user's, and a plain ErrorType."""
    return (
        _description(run, replicas, header) in (None, header.values.get("SetDesc"))
        and header.raw_entry("ErrorType") == "ErrorType: replicas"  # validphys looks for this text
    )


def _description(run: "Run", replicas: int, earlier: Header) -> str | None:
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
