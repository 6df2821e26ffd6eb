"""`nnpdf evolve`: evolve the chosen replicas, a slice of them on each rank."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from nnpdf_tools.console import progress
from nnpdf_tools.mpi import world
from nnpdf_tools.pdf.grids import interpolate
from nnpdf_tools.stages.run_state import Run
from nnpdf_tools.stages.stored import read_setup
from nnpdf_tools.storage import hdf5
from nnpdf_tools.theory.evolution import Evolution, check_evolvable


def evolve_members(run: Run) -> dict[str, Any]:
    ranks, files = world(), run.files
    members, missing = ranks.once(lambda: _plan(run))
    if mine := ranks.share(missing):
        evolution = Evolution(read_setup(files.setup).theory)
        with progress("Evolving replicas", len(missing)) as show:
            for done, replica in enumerate(mine, start=1):
                initial = hdf5.read(files.replica(replica), "replica", ["xf"])["xf"]
                content = {
                    "xf": evolution.evolve(partial(interpolate, initial)).astype(np.float32),
                    "layout": asdict(evolution.layout),
                    "replicas_digest": files.digest([replica]),
                }
                hdf5.write(files.evolved(replica), "evolved", content)
                show(done / len(mine) * len(missing))
    ranks.wait()
    return {"members": len(members), "evolved": len(missing)}


def _plan(run: Run) -> tuple[list[int], list[int]]:
    if run.files.setup.exists():
        check_evolvable(read_setup(run.files.setup).theory)
    members = run.members()
    return members, unevolved(run, members)


def unevolved(run: Run, members: list[int]) -> list[int]:
    """Return the replicas that were not evolved, or that have been fitted anew since."""
    files = run.files
    return [
        replica
        for replica in members
        if not files.evolved(replica).exists()
        or hdf5.read(files.evolved(replica), "evolved", ["replicas_digest"])["replicas_digest"]
        != files.digest([replica])
    ]
