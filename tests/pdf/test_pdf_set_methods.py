"""A set's errors, its coupling, and writing it."""

import json

import numpy as np
import pytest
from support import execute
from toy_sets import write_set

from nnpdf_tools import InputError, PdfSet

FACTORS = (1, 1.1, 0.95, 1.02, 1.05, 0.7, 1.4)
COUPLING = {
    "AlphaS_Qs": [1, 1.5, 2, 3, 3, 5, 9, 200],
    "AlphaS_Vals": [0.5, 0.36, 0.3, 0.25, 0.255, 0.2, 0.18, 0.1],
}
ERROR_TYPES = ["replicas", "replicas+as", "symmhessian+#a+$b", "hessian+as", "hessian+a*b"]
SCALES = [1, 1.2, 2.5, 2.999, 3, 4, 100]
PROBE = f"""
import json, sys, lhapdf
lhapdf.setVerbosity(0)
pdf_set = lhapdf.getPDFSet(sys.argv[1])
members = pdf_set.mkPDFs()
e = pdf_set.uncertainty([member.xfxQ(21, 0.1, 2.0) for member in members])
couplings = [members[0].alphasQ(q) for q in {SCALES}]
print(json.dumps([e.central, e.errplus, e.errminus, e.errsymm, *couplings]))
"""


@pytest.mark.parametrize("level", [{}, {"ErrorConfLevel": 90}])
@pytest.mark.parametrize("kind", ERROR_TYPES)
def test_lhapdf_gives_our_errors_and_coupling_for_a_set_that_we_wrote(
    lhapdf_python, tmp_path, kind, level
):
    level = {} if kind.startswith("replicas") else level
    folder = write_set(tmp_path / "a", factors=FACTORS, ErrorType=kind, **COUPLING, **level)
    pdf = PdfSet.read(folder)
    pdf.write(tmp_path / "b")
    done = execute(lhapdf_python, "-c", PROBE, "b", LHAPDF_DATA_PATH=str(tmp_path))
    assert done.returncode == 0, done.stderr
    theirs = json.loads(done.stdout)
    ours = pdf.uncertainty(pdf.xf(0.1, 2)[:, pdf.partons.index(21)])
    assert ours == pytest.approx(theirs[:4], rel=1e-4)  # LHAPDF's quantile has five digits
    assert [*map(pdf.alpha_s, SCALES)] == pytest.approx(theirs[4:], rel=1e-12)


def test_a_written_set_reads_back_the_same_and_replaces_nothing(tmp_path):
    two = ((1.3, 2, 3), (3, 5, 9, 200))
    pdf = PdfSet.read(write_set(tmp_path / "a", two, factors=FACTORS, ForcePositive=1, Mine="yes"))
    pdf.write(tmp_path / "b")
    copy, x = PdfSet.read(tmp_path / "b"), np.geomspace(1e-8, 1, 9)
    for q in (1.3, 2.9, 3, 100):
        assert copy.xf(x, q) == pytest.approx(pdf.xf(x, q), rel=1e-6)
    assert copy.header["Mine"] == "yes" and copy.xf(x, 3).min() == 0
    with pytest.raises(InputError, match="exists already"):
        pdf.write(tmp_path / "a")


def test_one_member_has_values_and_no_error(tmp_path):
    folder = write_set(tmp_path / "a", factors=FACTORS)
    whole, third = PdfSet.read(folder), PdfSet.read(f"{folder}/3")
    assert third.xf(0.1, 5)[0] == pytest.approx(whole.xf(0.1, 5)[3], rel=1e-6)
    with pytest.raises(InputError, match="too few members"):
        third.uncertainty([1.0])
    with pytest.raises(InputError, match="one for each member"):
        whole.uncertainty(np.ones(6))
