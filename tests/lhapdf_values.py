"""Print what the real LHAPDF makes of some sets. It runs in that library's own Python."""

import json
import sys
from pathlib import Path

import lhapdf

folder, (partons, xs, qs) = Path(sys.argv[1]), json.loads(sys.argv[2])
lhapdf.setVerbosity(0)
lhapdf.pathsPrepend(str(folder))
seen = {}
for name in (path.name for path in folder.iterdir()):
    pdf_set = lhapdf.getPDFSet(name)
    members = pdf_set.mkPDFs()
    seen[name] = {"xf": [[[members[0].xfxQ(p, x, q) for p in partons] for x in xs] for q in qs]}
    if len(members) > 1:
        error = pdf_set.uncertainty([member.xfxQ(21, 0.1, 2.0) for member in members])
        seen[name]["error"] = (
            error.central,
            error.errplus_pdf,
            error.errminus_pdf,
            error.errsymm_pdf,
        )
print(json.dumps(seen))
