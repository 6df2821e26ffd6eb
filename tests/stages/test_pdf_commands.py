"""`nnpdf pdf evolve` and `nnpdf pdf check`."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from support import imported, noted, refusal, refused, result
from toys import les_houches_pdf, with_charm

import nnpdf_tools as library
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.pdf.header import Header
from nnpdf_tools.pdf.pdf_set import PdfSet
from nnpdf_tools.pdf.subgrid import Subgrid

GLUON, CHARM, BOTTOM, PHOTON = map(PARTONS.index, (21, 4, 5, 22))
X = np.array([2e-5, 1e-3, 0.1, 0.5])


def flat_set(folder, xf=les_houches_pdf, x=X_GRID, members=1, **keys):
    """A set that is the same at every Q."""
    values = np.broadcast_to(xf(x)[:, None], (members, len(x), 3, len(PARTONS)))
    header = {"Flavors": list(PARTONS), "NumMembers": members, "ErrorType": "replicas"} | keys
    grid = Subgrid(x, np.array([1.0, 2, 4]), values)
    PdfSet("flat", [grid], Header(Header().updated(header))).write(folder)
    return folder


def failed(pdf):
    checks = library.check_set(pdf)["checks"]
    return {name: check["detail"] for name, check in checks.items() if check["passed"] is False}


def test_a_run_evolved_again_with_its_own_theory_is_its_own_set(quick_run, here):
    assert (
        result("pdf", "evolve", quick_run[0], "--theory", "nnlo-dis", "-o", "new")["members"] == 8
    )
    for old, new in zip(*(PdfSet.read(s).subgrids for s in (quick_run[0], "new")), strict=True):
        assert np.array_equal(old.x, new.x) and np.array_equal(old.q, new.q)
        assert np.abs(new.xf - old.xf).max() < 1e-6 * np.abs(old.xf).max()
    assert result("pdf", "check", "new")["passed"] and not failed(quick_run[0])
    assert "exists already" in refused("pdf", "evolve", "new", "--theory", 200, "-o", "new")


def test_a_truncated_theory_evolves_without_eko(here):
    flat_set(here / "flat")
    status, modules = imported("pdf", "evolve", "flat", "--theory", 40000000, "-o", "new")
    assert status == 0 and not modules & {"eko", "numba", "tensorflow"}
    assert not failed("new")


def test_intrinsic_charm_below_a_displaced_threshold_is_in_the_set(here):
    (here / "t.yml").write_text("{base: 40000001, Q0: 1.3, kcThr: 1.5, MaxNfPdf: 6}")
    result("pdf", "evolve", flat_set(here / "flat", with_charm), "--theory", "t.yml", "-o", "new")
    new = PdfSet.read("new")
    assert [grid.q[0] for grid in new.subgrids] == pytest.approx([1.3, 2.265, 4.92, 172.5])
    assert new.xf(X_GRID, 2.2)[0, :, CHARM] == pytest.approx(with_charm(X_GRID)[:, CHARM], rel=1e-5)
    assert float(new.header["ThresholdCharm"]) == 2.265 and "6" in new.header["Flavors"]
    assert list(failed("new")) == ["sum rules"]  # the toy's charm comes on top of all the momentum
    assert "momentum is 1.0054" in failed("new")["sum rules"]
    assert "intrinsic" in library.check_set("new")["checks"]["thresholds"]["detail"]


@pytest.mark.parametrize("flavours", [3, 4])
def test_fewer_flavours_keep_the_coupling_at_q0(here, flavours):
    (here / "t.yml").write_text(f"{{base: 40001001, MaxNfPdf: {flavours}}}")
    for theory, name in ((40001001, "five"), ("t.yml", "fewer")):
        result("pdf", "evolve", flat_set(here / f"flat_{name}"), "--theory", theory, "-o", name)
    five, fewer = PdfSet.read("five"), PdfSet.read("fewer")
    assert fewer.alpha_s(1) == pytest.approx(five.alpha_s(1)) and not failed(fewer)
    assert fewer.alpha_s(91) < 0.117 and int(fewer.header["Flavors"][-1]) == flavours


def test_a_varied_scale_is_applied_only_when_asked(here):
    evolve = ["pdf", "evolve", flat_set(here / "flat"), "--theory"]
    result(*evolve, 708, "-o", "central")
    assert "--vary-scale" in noted(*evolve, 705, "-o", "plain")[1]
    result(*evolve, 705, "-o", "varied", "--vary-scale")
    central, plain, varied = (
        PdfSet.read(name).xf(X, 20)[0, :, GLUON] for name in ("central", "plain", "varied")
    )
    assert np.array_equal(plain, central) and 1e-3 < np.abs(varied / central - 1).max() < 0.05
    (here / "low.yml").write_text("{base: 708, XIF: 0.25}")
    assert "below Q = 3.2" in refused(*evolve, "low.yml", "-o", "other", "--vary-scale")
    assert "XIF: 1" in refused(*evolve, 708, "-o", "other", "--vary-scale")


def test_a_narrow_hessian_set_stays_narrow_and_hessian(here):
    keys = {"ErrorType": "hessian", "ErrorConfLevel": 90}
    narrow = flat_set(here / "narrow", x=X_GRID[35:], members=3, **keys)
    for source in (narrow, flat_set(here / "wide")):
        result("pdf", "evolve", source, "--theory", 40000001, "-o", f"{source.name}_new")
    new, wide = PdfSet.read("narrow_new"), PdfSet.read("wide_new")
    assert new.error_type == PdfSet.read(narrow).error_type and not failed(new)
    assert np.array_equal((last := new.subgrids[-1]).x, wide.subgrids[-1].x[35:])
    assert last.xf[0] == pytest.approx(wide.subgrids[-1].xf[0, 35:], rel=1e-4, abs=1e-12)


@pytest.mark.parametrize(
    ("parton", "theory", "keys", "cause"),
    [
        (PHOTON, 40000000, {}, "partons 22"),
        (BOTTOM, 40000000, {}, "partons 5"),
        (CHARM, 40001000, {}, "partons 4"),
        (GLUON, 40000000, {"ErrorType": "replicas+as", "members": 5}, "other parameters"),
        (GLUON, 40000100, {}, "QED"),
        (GLUON, 815, {}, "Q from 1 to 4"),
        (GLUON, "none", {}, "neither a number"),
    ],
)
def test_what_would_be_lost_or_wrong_is_refused(here, parton, theory, keys, cause):
    def xf(x):
        return les_houches_pdf(x) + np.outer(x * (1 - x) ** 5, np.eye(len(PARTONS))[parton])

    flat_set(here / "flat", xf, **keys)
    assert cause in refused("pdf", "evolve", "flat", "--theory", theory, "-o", "new")
    assert not (here / "new").exists()


@pytest.mark.parametrize(
    ("keys", "check", "cause"),
    [
        ({"XMin": 1e-10}, "header", "XMin is 1e-10"),
        ({"Flavors": [21, 1, 2]}, "header", "Flavors lacks -5"),
        ({"NumMembers": 9}, "members", "8 of its 9"),
        ({"MBottom": 5.5}, "thresholds", "not zero below"),
        ({"MBottom": 4.5}, "thresholds", "still zero above"),
        ({"AlphaS_MZ": 0.119}, "alpha_s", "the table gives 0.118"),
        ({"AlphaS_OrderQCD": 0}, "alpha_s", "does not run at 1 loop"),
        ({"AlphaS_Qs": [], "AlphaS_Vals": []}, "alpha_s", "is wrong"),
        ({"AlphaS_MZ": "high"}, "alpha_s", "high"),
    ],
)
def test_a_wrong_header_is_found(quick_run, keys, check, cause):
    pdf = PdfSet.read(quick_run[0])
    assert cause in failed(replace(pdf, info=Header(pdf.info.updated(keys))))[check]


@pytest.mark.parametrize(
    ("place", "factor", "check", "cause"),
    [
        (np.s_[3, :, 5:, GLUON], 1.02, "sum rules", "in member 3"),
        (np.s_[2, :, :, PARTONS.index(2)], 1.01, "sum rules", "u - ubar"),
        (np.s_[0, 50, 2, GLUON], 1.001, "members", "not the mean"),
        (np.s_[4, 50, 2, GLUON], np.nan, "members", "member 4 is not finite"),
    ],
)
def test_a_wrong_value_is_found(quick_run, place, factor, check, cause):
    pdf = PdfSet.read(quick_run[0])
    pdf.subgrids[1].xf[place] *= factor
    assert cause in failed(pdf)[check]


def test_a_set_that_fails_ends_the_command_with_status_1(quick_run, here):
    folder = shutil.copytree(quick_run[0] / "lhapdf/quick", here / "quick")
    (folder / "quick_0003.dat").unlink()
    assert "fails the check of members" in refusal("pdf", "check", folder, status=1)
    assert not failed(f"{folder}/1")


def test_published_sets_pass(shared):
    assert not failed("NNPDF31_nnlo_as_0118_luxqed") and not failed("NNPDF40_nnlo_as_01180/2")


def test_a_polarised_set_is_not_evolved_as_an_unpolarised_one(shared, here):
    message = refused("pdf", "evolve", "JAM17_PPDF_nlo", "--theory", 41100010, "-o", "new")
    assert "not an unpolarised set" in message
