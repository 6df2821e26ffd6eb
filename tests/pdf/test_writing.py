"""The sets that we write: their headers, their numbers, and what LHAPDF sees."""

import json

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, execute, nnpdf

from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.header import Header
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.pdf.writing import as_text
from nnpdf_tools.rundir.find_sets import find_member


def test_real_lhapdf_loads_the_set(small_run, lhapdf_python):
    folder = small_run[0] / "lhapdf/small"
    done = execute(lhapdf_python, ROOT / "tests/lhapdf_probe.py", folder)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert "A small fit" in seen["description"] and len(seen["gluon"]) == 5
    assert seen["momentum"] == pytest.approx([1] * 5, abs=1e-3)
    assert seen["gluon"][0] == pytest.approx(np.mean(seen["gluon"][1:]), rel=1e-6)
    assert seen["bottom"][0] == 0 != seen["bottom"][1]
    for at_reference, at_q0, below, above in seen["alpha_s"]:
        assert at_reference == pytest.approx(0.118, abs=1e-5)
        assert at_q0 == pytest.approx(0.3307, rel=0.01)  # NNPDF4.0's, with truncated running
        # The decoupling relation for a pole mass (hep-ph/9706430).
        assert above / below == pytest.approx(1 + 7 / 24 * (below / np.pi) ** 2, abs=3e-5)
    ours = PdfSet.from_file(find_member(f"{folder}/1")).xf(np.geomspace(1e-9, 1, 30), 1.65)
    assert ours[0, :, PARTONS.index(2)] == pytest.approx(seen["up"], rel=1e-9, abs=1e-12)
    assert seen["error_type"] == "replicas"


def test_the_exported_members_have_the_chi2_of_their_replicas(small_run):
    folder, result = small_run
    fitted = {row["id"]: row["chi2_per_point"] for row in result["replicas"]}
    for member in (1, 4):
        total = nnpdf("chi2", "small", "--pdf", f"small/{member}", cwd=folder.parent)["total"]
        assert total["chi2_t0"] / total["ndata"] == pytest.approx(
            fitted[result["postfit"]["members"][member - 1]], abs=1e-3
        )


@given(st.text(st.characters().filter(str.isprintable)))
def test_a_description_stays_text(description):
    text = Header().updated({"SetDesc": description, "XMin": 1e-9})
    assert yaml.safe_load(text) == {"SetDesc": description, "XMin": 1e-9}
    assert Header(text).values["SetDesc"] == description


@pytest.mark.parametrize("end", [b"", b"\n", b"\n---\n", b" # last"])
def test_a_header_keeps_all_but_the_entries_that_change(end):
    mine = b"\xef\xbb\xbf# Jos\xe9\nMine:\t[1,\n 2] # two\n"
    text = Header(mine + b"Ids:\n- 1\n- 2\nNote: a" + end).updated({"Ids": [3], "New": "a b"})
    assert text.startswith(mine + b"Ids: [3]\nNote: a") and end.strip() in text
    assert Header(text).values == {"Mine": ["1", "2"], "Ids": ["3"], "Note": "a", "New": "a b"}


@given(st.lists(st.floats(-1e80, 1e80), min_size=6, max_size=6))
def test_numbers_are_spelt_to_eight_digits(numbers):
    table = np.reshape([*numbers, 0, 9.99999999e-5, -1e3, 1e-7, 9.9999999, 1.00000005], (-1, 3))
    read = np.loadtxt(bytes(as_text(table)).decode().splitlines())
    assert read == pytest.approx(table, rel=5.01e-8, abs=1e-90)
    assert bytes(as_text(table[2:3])) == b" 0.0000000e+00  1.0000000e-04 -1.0000000e+03\n"


def test_numbers_have_the_digits_that_printf_gives():
    random = np.random.default_rng(1)
    table = random.normal(size=(3000, 3)) * 10.0 ** random.integers(-80, 80, (3000, 3))
    table[:160] = np.outer(10.0 ** np.arange(-80, 80), [1, 0.99999999, 0.999999999])
    expected = "".join(" ".join(f"{v: .7e}" for v in row) + "\n" for row in table)
    assert bytes(as_text(table)).decode() == expected
