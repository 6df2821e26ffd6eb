"""Load a set with the real LHAPDF, in that library's own Python, and print what it sees."""

import json
import sys
from pathlib import Path

import lhapdf
import numpy as np

folder = Path(sys.argv[1])
lhapdf.setVerbosity(0)
lhapdf.pathsPrepend(str(folder.parent))
pdf_set = lhapdf.getPDFSet(folder.name)
members = pdf_set.mkPDFs()
t, weights = np.polynomial.legendre.leggauss(400)
half = -np.log(1e-9) / 2
x = np.exp(half * (t - 1))
seen = {
    "description": pdf_set.description,
    "alpha_s": [[pdf.alphasQ(q) for q in (91.2, 1.65, 4.9199, 4.9201)] for pdf in members],
    "momentum": [
        half * weights * x @ [sum(pdf.xfxQ(node, 100.0).values()) for node in x] for pdf in members
    ],
    "gluon": [pdf.xfxQ(21, 0.01, 100.0) for pdf in members],
    "bottom": [members[0].xfxQ(5, 0.01, q) for q in (4.9199, 4.9201)],
    "up": [members[1].xfxQ(2, node, 1.65) for node in np.geomspace(1e-9, 1, 30)],
    "error_type": pdf_set.errorType,
}
print(json.dumps(seen))
