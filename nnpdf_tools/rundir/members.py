"""The replicas that postfit chose, as arrays."""

from dataclasses import dataclass

import numpy as np

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.errors import InputError
from nnpdf_tools.rundir.records import Replica, read_replica
from nnpdf_tools.rundir.run import Run


@dataclass(frozen=True)
class Members:
    replicas: list[Replica]
    xf: Float[Array, "replica grid parton"]
    predictions: Float[Array, "replica point"]


def read_members(run: Run, at_least: int = 1) -> Members:
    replicas = [read_replica(run.files.replica(replica)) for replica in run.members()]
    if len(replicas) < at_least:
        raise InputError(f"{run.files.path} has too few replicas for a spread. Fit more.")
    return Members(
        replicas, np.array([r.xf for r in replicas]), np.array([r.prediction for r in replicas])
    )
