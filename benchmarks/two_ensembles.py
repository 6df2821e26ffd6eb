"""Compare two fits with the same seeds, such as without and with `exact_hadronic`.

    python benchmarks/two_ensembles.py RUN OTHER_RUN [LAST_ID]

It applies postfit's vetoes to both, and pairs the replicas that pass in both. Distances and errors
are at Q0, for 1e-4 < x < 0.7, and on the data. A bootstrap gives the error of a ratio.
"""

import sys
from pathlib import Path

import timing  # noqa: F401 (it sets one thread, before numpy starts)

# isort: split
import numpy as np

from nnpdf_tools import Thresholds, open_run
from nnpdf_tools.analysis.pdfs import MemberValues, distance
from nnpdf_tools.fitting.selection import rejected_replicas
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.rundir.records import Replica, read_replicas, read_setup

NAMES = {21: "g", 2: "u", -2: "ubar", 1: "d", -1: "dbar", 3: "s", -3: "sbar", 4: "c"}
FIGURES = ("chi2_per_point", "chi2_training", "chi2_validation", "best_epoch")


def passing(folder: Path, last: int | None) -> dict[int, Replica]:
    run = open_run(folder)
    ids = range(1, last + 1) if last else run.files.replica_ids()
    replicas = list(read_replicas(run.files, ids))
    rejected = rejected_replicas(replicas, run.card, read_setup(run.files.setup), Thresholds())
    print(f"{folder.name}: {len(ids) - len(rejected)} of {len(ids)} pass")
    return {replica.id: replica for replica in replicas if replica.id not in rejected}


def ratio_of_errors(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.median(one.std(axis=0) / other.std(axis=0)))


def compare(first: Path, second: Path, last: int | None = None) -> None:
    both = [passing(folder, last) for folder in (first, second)]
    ids, window = sorted(both[0].keys() & both[1].keys()), (X_GRID > 1e-4) & (X_GRID < 0.7)

    def paired(name: str) -> np.ndarray:
        return np.array([[getattr(replicas[i], name) for i in ids] for replicas in both])

    for name in FIGURES:
        one, other = paired(name)
        error = np.std(one - other) / np.sqrt(len(ids))
        print(f"{name}: {other.mean():.5g}; first {np.mean(one - other):+.4f} ± {error:.4f}")
    xf = paired("xf")[:, :, window]
    values = {name: xf[..., PARTONS.index(pid)] for pid, name in NAMES.items()}
    draws = np.random.default_rng(0).integers(len(ids), size=(100, len(ids)))
    print("| of | rms distance | median ratio of errors |\n|---|--:|--:|")
    for name, pair in (values | {"data": paired("prediction")}).items():
        distances = distance(*(MemberValues.of_replicas(name, some) for some in pair))
        error = np.std([ratio_of_errors(*pair[:, draw]) for draw in draws])
        rms, ratio = np.sqrt(np.mean(distances**2)), ratio_of_errors(*pair)
        print(f"| {name} | {rms:.2f} | {ratio:.2f} ± {error:.2f} |")


if __name__ == "__main__":
    if not 3 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    compare(*map(Path, sys.argv[1:3]), *map(int, sys.argv[3:]))
