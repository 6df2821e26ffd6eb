"""Have validphys make a Hessian set from a run's set, and compare the errors that LHAPDF gives.

    PEER_PYTHON benchmarks/hessian_by_validphys.py RUN

Run it with n3fit's Python, in its environment. All the eigenvectors are kept, so the errors must
be those of the replicas.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import lhapdf
import numpy as np
from validphys import lhaindex
from validphys.core import PDF
from validphys.mc2hessian import mc2hessian, mc2hessian_xgrid


def errors(name: str) -> np.ndarray:
    pdf_set = lhapdf.getPDFSet(name)
    members = pdf_set.mkPDFs()
    return np.array([
        pdf_set.uncertainty([member.xfxQ(parton, x, q) for member in members]).errsymm
        for parton in (-3, -2, -1, 21, 1, 2, 3, 4)
        for x in (1e-4, 1e-3, 1e-2, 0.1, 0.3, 0.6)
        for q in (1.65, 10, 100)
    ])  # fmt: skip


def main(run: Path) -> None:
    lhapdf.setVerbosity(0)
    with TemporaryDirectory() as scratch:
        lhapdf.setPaths([scratch, str(run / "lhapdf")])
        lhaindex.get_lha_datapath = lambda: run / "lhapdf"  # where it looks for the replicas
        pdf = PDF(run.name)
        mc2hessian(pdf, 1.65, len(pdf) - 1, mc2hessian_xgrid(), Path(scratch), "hessian")
        ratio, kind = errors("hessian") / errors(run.name), lhapdf.getPDFSet("hessian").errorType
    print(f"{kind}: its errors are {ratio.min():.5f} to {ratio.max():.5f} times the replicas'.")
    sys.exit(int(not np.allclose(ratio, 1, atol=1e-3)))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
