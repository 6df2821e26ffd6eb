"""Compare two fits of the same data, such as with and without `exact_hadronic`.

    python benchmarks/two_ensembles.py RUN OTHER_RUN

It runs postfit on both. Distances and errors are at Q0, for 1e-4 < x < 0.7, and on the data.
"""

import sys
from pathlib import Path

import numpy as np
from timing import command

from nnpdf_tools import open_run
from nnpdf_tools.analysis.pdfs import MemberValues, distance
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.grids import X_GRID

NAMES = {21: "g", 2: "u", -2: "ubar", 1: "d", -1: "dbar", 3: "s", -3: "sbar", 4: "c"}
FIGURES = ("chi2_per_point", "chi2_training", "chi2_validation", "best_epoch")


def main(*folders: Path) -> None:
    values, window = [], (X_GRID > 1e-4) & (X_GRID < 0.7)
    for folder in folders:
        chosen, run = command("postfit", folder).result, open_run(folder)
        print(f"{folder.name}: {chosen['passed']} of {chosen['fitted']} pass")
        print(f"  chi2 of the mean: {chosen['chi2_per_point_of_mean']:.4f}")
        for name in FIGURES:
            each = [getattr(replica, name) for replica in run.replicas]
            print(f"  {name}: {np.mean(each):.5g} +- {np.std(each) / np.sqrt(len(each)):.2g}")
        pdfs = {name: run.xf_at_q0[:, window, PARTONS.index(pid)] for pid, name in NAMES.items()}
        values.append(pdfs | {"data": run.predictions})
    print("| of | rms distance | median ratio of errors |\n|---|--:|--:|")
    for name in values[0]:
        one, other = (ensemble[name] for ensemble in values)
        ratio = np.median(one.std(axis=0, ddof=1) / other.std(axis=0, ddof=1))
        distances = distance(*(MemberValues.of_replicas(name, xf) for xf in (one, other)))
        print(f"| {name} | {np.sqrt(np.mean(distances**2)):.2f} | {ratio:.2f} |")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
