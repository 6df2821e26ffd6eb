"""The runs of earlier releases open whole, and stay as they are."""

import shutil

import h5py
import numpy as np
import pytest
from support import ROOT, refused, result
from toy_sets import SLAC, edit, write_set

import nnpdf_tools as nnpdf
from nnpdf_tools.data.catalogue import Catalogue, package_folder

# Each stored run, with the t0 chi2 per point that its own release gave it.
RELEASES = {"version_1": 22.615808, "release_0_2": 0.72183138, "version_2": 0.72183138}
MISLABELLED = b"""theorycovmatconfig: {point_prescriptions: 3 point, pdf: any, varied_theories: [
  {theoryid: 704, xif: 2, xir: 2}, {theoryid: 712, xif: 0.5, xir: 0.5}]}
"""


def snapshot(folder):
    paths = [folder, *folder.rglob("*")]
    return {p: (p.stat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in paths}


@pytest.mark.parametrize("release", RELEASES)
def test_a_stored_run_opens_whole_and_is_not_written_to(release, here):
    folder = shutil.copytree(ROOT / "tests/stored" / release, here / "old")
    before, run = snapshot(folder), nnpdf.open_run(folder)
    assert run.chi2("total").chi2_t0_per_point.item() == pytest.approx(RELEASES[release])
    assert run.predictions.shape == (1, 33) and run.covariance("t0").shape == (33, 33)
    assert run.data["Q2"].min() > 3.49 and set(run.data["dataset"]) == {SLAC}
    roles = [about.role for about in run.datasets]
    assert roles == ["data", *["positivity"] * 2, *["integrability"] * 2]
    assert run.datasets[2].kinematics[:, run.datasets[2].variables.index("x")].min() > 0.1
    assert run.theory.alphas == 0.118 and nnpdf.status(run)["next"] == "evolve"
    assert snapshot(folder) == before


def test_the_migration_gives_what_a_new_set_up_stores(here):
    old = nnpdf.open_run(shutil.copytree(ROOT / "tests/stored/release_0_2", here / "old"))
    card = old.source.read_text().replace("t0pdfset: auto", f"t0pdfset: {write_set(here / 't0')}")
    (here / "new.yml").write_text(card)
    result("setupfit", "new.yml")
    new = nnpdf.open_run("new")
    with h5py.File(new.files.setup) as file:
        assert file.attrs["version"] == 2
    assert new.data.equals(old.data)
    for ours, theirs in zip(new.datasets, old.datasets, strict=True):
        np.testing.assert_equal(vars(ours), vars(theirs))


def test_an_old_run_outlives_its_dataset(here, monkeypatch, capsys):
    monkeypatch.setattr(Catalogue, "of_package", lambda: Catalogue(()))
    run = nnpdf.open_run(ROOT / "tests/stored/release_0_2")
    assert len(run.data) == 33 and "x" not in run.data
    assert run.chi2().chi2_t0_per_point[SLAC] == pytest.approx(RELEASES["release_0_2"])
    assert "has no kinematics of SLAC" in capsys.readouterr().err


def test_an_old_run_never_gets_the_kinematics_of_other_data(here, monkeypatch):
    name = SLAC.rpartition("_")[0]
    changed = shutil.copytree(package_folder() / "commondata" / name, here / "data" / name)
    edit(next(changed.glob("kinematics*")), b"mid: 0.14", b"mid: 0.07")
    stored = ROOT / "tests/stored/release_0_2"
    expected = nnpdf.open_run(stored).data
    (here / "profile.yaml").write_text(f"data_path: [{here / 'data'}]")
    monkeypatch.setenv("NNPDF_PROFILE_PATH", str(here / "profile.yaml"))
    assert nnpdf.open_run(stored).data.equals(expected)
    monkeypatch.setattr(Catalogue, "of_package", lambda: Catalogue((here / "data",)))
    assert "x" not in nnpdf.open_run(stored).data


def test_every_fault_of_an_old_run_reaches_a_copy_of_its_set(here):
    folder = shutil.copytree(ROOT / "tests/stored/release_0_2", here / "old")
    result("evolve", folder)
    result("export", folder)
    edit(folder / "lhapdf/old/old.info", b"ErrorType: replicas", b'ErrorType: "replicas"')
    with h5py.File(folder / "setup.h5", "r+") as file:
        file["input_files"][-1] = "CHORUS_CC_NB_PB_SIGMARED.pineappl.lz4"
        file["card"][()] = file["card"][()] + MISLABELLED
    nnpdf.PdfSet.read(folder).write("copy")
    header = (here / "copy/copy.info").read_text()
    assert "ErrorType: replicas" in header and "neutrino" in header and "mislabelled" in header


def test_a_later_version_is_refused(here):
    folder = shutil.copytree(ROOT / "tests/stored/release_0_2", here / "new")
    with h5py.File(folder / "setup.h5", "r+") as file:
        file.attrs.update(version=3, writer="9.0.0")
    assert "Use 9.0.0 or later" in refused("status", folder)
