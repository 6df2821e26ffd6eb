"""Evolve an analytic PDF with eko, and store the results that the tests compare ours with.

    NUMBA_OPT=0 python benchmarks/record_eko.py tests/stored/eko.json [CASE...]

It takes an hour or more, and leaves the cases that the file has already as they are.
NUMBA_OPT=0 shortens the compilation of eko's N3LO matching.

eko 0.15.8 has a fault that 0.13 to 0.15.1 have not: its truncated singlet adds to the leading-order
matrix in place, and then takes the sum for that matrix from NNLO on. A copy with that one line
corrected is run here.
"""

import json
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

COPY = TemporaryDirectory()
SINGLET = shutil.copytree(Path(find_spec("eko").origin).parent, Path(COPY.name, "eko"))
SINGLET /= "kernels/singlet.py"
SINGLET.write_text(SINGLET.read_text().replace("    e = e0\n", "    e = e0.copy()\n"))
sys.path[:0] = [COPY.name, str(Path(__file__).parents[1] / "tests")]

# ruff: noqa: E402 (these must find the copy)
from eko_peer import apply_operator, compute_operator
from toys import les_houches_pdf, with_charm

from nnpdf_tools.data.theory_card import find_theory_card
from nnpdf_tools.pdf.grids import stretched, unstretched

X = np.append(unstretched(np.linspace(stretched(1e-4, 8), 0, 42)[:-1], 8), 1)
KEPT = slice(3, 37, 3)

# A theory of NNPDF's, changes to it, and the scales as (Q, number of flavours).
CASES: dict[str, tuple[int, dict[str, Any], list[tuple[float, int]]]] = {
    "displaced thresholds": (40001003, {"kbThr": 1.5}, [(20.0, 5)]),
    "intrinsic charm below its mass": (41007001, {}, [(1.45, 3), (4.0, 4)]),
    "intrinsic charm below a displaced threshold": (
        40000001, {"Q0": 1.3, "kcThr": 1.5}, [(4.0, 4)]
    ),
    "halved scale": (706, {"XIF": 0.5}, [(2.0, 4), (4.0, 4)]),
    "doubled scale": (40008005, {"XIF": 2.0}, [(4.0, 4)]),
    "halved scale above a threshold": (40000001, {"XIF": 0.5}, [(6.0, 5)]),
    "N3LO, varied kernels": (40005000, {"n3lo_ad_variation": [1, 2, 0, 1, 2, 1, 2]}, [(4.0, 4)]),
}  # fmt: skip


def main(path: Path, names: list[str]) -> None:
    stored = json.loads(path.read_text()) if path.exists() else {}
    for name, (base, changes, scales) in CASES.items():
        if name in stored or (names and name not in names):
            continue
        theory = find_theory_card(base).model_copy(update=changes)
        initial = (with_charm if theory.IC else les_houches_pdf)(X)
        with TemporaryDirectory() as scratch:
            operator = compute_operator(theory, X, scales, Path(scratch, "eko.tar"), varied=True)
            xf = [apply_operator(operator, initial, scale)[KEPT] for scale in scales]
        rounded = np.vectorize(lambda value: float(f"{value:.6e}"))(xf).tolist()
        stored[name] = {
            "base": base, "changes": changes, "scales": scales, "x": X[KEPT].tolist(), "xf": rounded
        }  # fmt: skip
        lines = (f"{json.dumps(key)}: {json.dumps(case)}" for key, case in stored.items())
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        print(name, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
