"""Nothing that is out of date is taken for what is current, and old runs still open."""

import os
import shutil

import h5py
import pytest
from support import QUICK_CARD, ROOT, nnpdf, noted, refusal, refused, result, write_card
from toy_sets import ONLY_SLAC, SLAC, edit, write_set

from nnpdf_tools import __version__
from nnpdf_tools.data import catalogue
from nnpdf_tools.rundir.records import read_replica
from nnpdf_tools.theory.locations import find_theory_folder

SHORT = ONLY_SLAC | {"parameters.epochs": 1, "parameters.threshold_chi2": 1e30, "replicas": 1}


def test_an_outdated_set_answers_to_no_name(quick, quick_run, here, monkeypatch):
    _, notes = noted("postfit", quick, "--keep", 3)
    card = write_card(here / "next.yml", {"datacuts.t0pdfset": "quick"}, QUICK_CARD)
    other = shutil.copytree(quick_run[0], here / "other")
    for name in ("quick", "quick/1", quick / "lhapdf/quick"):
        assert "no set of its chosen replicas" in refused("chi2", quick, "--pdf", name)
    monkeypatch.setenv("LHAPDF_DATA_PATH", str(quick / "lhapdf"))
    assert "no set of its chosen replicas" in refused("setupfit", card)
    assert "no set of its chosen replicas" in refused("report", other, "--against", "quick")
    assert "out of date" in notes


def test_an_outdated_set_does_not_hide_an_installed_one(quick, here, monkeypatch):
    installed = write_set(here / "sets/quick")
    monkeypatch.setenv("LHAPDF_DATA_PATH", str(installed.parent))
    result("postfit", quick, "--keep", 3)
    by_name, notes = noted("chi2", quick, "--pdf", "quick")
    assert by_name["total"] == result("chi2", quick, "--pdf", installed)["total"]
    assert f"quick is {installed}" in notes


def test_a_set_is_outdated_by_a_replica_that_was_fitted_again(quick, quick_run):
    first = quick_run[1]["postfit"]["members"][0]
    with h5py.File(quick / f"replicas/replica_{first:04d}.h5", "r+") as file:
        file["stack_width"][()] = 4
    assert result("postfit", quick, "--keep", 7)["members"] == quick_run[1]["postfit"]["members"]
    assert "no set of its chosen replicas" in refused("chi2", quick, "--pdf", "quick")


def test_a_renamed_replica_is_refused(quick):
    shutil.copyfile(quick / "replicas/replica_0001.h5", quick / "replicas/replica_0099.h5")
    for command in ("postfit", "status", "fit"):
        assert "replica_0099.h5 holds replica 1" in refused(command, quick)


def test_what_evolven3fit_made_of_other_replicas_is_set_aside(quick, quick_run):
    folder = quick / "n3fit/quick"
    first, second = quick_run[1]["postfit"]["members"][:2]
    theirs = [f"nnfit/replica_{first}/quick.dat", "evolven3fit.log", "postfit/quick/quick_0000.dat"]
    result("export", quick, "--format", "n3fit")
    (folder / "postfit/quick").mkdir()
    for name in (*theirs, f"nnfit/replica_{second}/quick.dat"):
        (folder / name).write_text("evolved")
    result("export", quick, "--format", "n3fit")
    assert all((folder / name).exists() for name in theirs)
    with h5py.File(quick / f"replicas/replica_{first:04d}.h5", "r+") as file:
        file["xf"][0] = 1.001 * file["xf"][0]
    result("postfit", quick)
    result("export", quick, "--format", "n3fit")
    assert [path.parent.name for path in folder.rglob("*.dat")] == [f"replica_{second}"]
    assert [(quick / "n3fit/quick.old-1" / name).read_text() for name in theirs] == ["evolved"] * 3


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """A run with one replica, in a folder that has its card and its t0 set."""
    folder = tmp_path_factory.mktemp("fitted")
    write_set(folder / "t0")
    changes = SHORT | {"datacuts.t0pdfset": "t0", "theory.theoryid": "mine"}
    shutil.copytree(find_theory_folder("nnlo-dis"), folder / "theory_mine")
    card = write_card(folder / "run.yml", changes, QUICK_CARD)
    nnpdf("fit", card, cwd=folder, NNPDF_THEORY_PATH=".")
    return folder


@pytest.mark.parametrize("what", ["metadata", "cuts", "card", ".info", "label"])
def test_every_input_that_reaches_the_fit_is_in_its_fingerprint(fitted, here, monkeypatch, what):
    shutil.copytree(fitted, here, dirs_exist_ok=True)
    monkeypatch.setenv("NNPDF_THEORY_PATH", ".")
    package, name = here / "nnpdf_data", f"commondata/{SLAC.rpartition('_')[0]}"
    metadata = shutil.copytree(catalogue.package_folder() / name, package / name) / "metadata.yaml"
    changes = {
        "metadata": (metadata, b"conversion_factor: 1.0", b"conversion_factor: 1.1"),
        "cuts": (metadata, b"process_type: DIS_NC", b"process_type: DIS_NC_CHARM"),
        "card": (here / "theory_mine/theory.yml", b"alphas: 0.118", b"alphas: 0.119"),
        ".info": (here / "t0/t0.info", b"Format", b"ForcePositive: 1\nFormat"),
        "label": (metadata, b"SLAC $p$", b"SLAC"),
    }
    edit(*changes[what])
    (package / "__init__.py").touch()
    newer = {"PYTHONPATH": os.pathsep.join([str(here), *filter(None, [os.getenv("PYTHONPATH")])])}
    if what == "label":
        assert nnpdf("status", "run.yml", **newer)["next"] == "postfit"
        return
    assert f"the {what}" in refusal("fit", "run.yml", **newer)
    if what == "metadata":
        assert len(nnpdf("fit", "run", **newer)["replicas"]) == 1
        (here / "run/setup.h5").unlink()
        assert "differs in the content" in refusal("fit", "run.yml", **newer)


def test_a_report_needs_no_theory(fitted, here, monkeypatch):
    changes = {"theory.theoryid": "mine", "datacuts.t0pdfset": "t0", "parameters.epochs": 1500}
    shutil.copytree(fitted, here, dirs_exist_ok=True)
    monkeypatch.setenv("NNPDF_THEORY_PATH", ".")
    result("fit", write_card(here / "full.yml", changes, QUICK_CARD))
    result("postfit", "full")
    shutil.rmtree(here / "theory_mine")
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    result("report", "full")
    assert "NNPDF_POS_2P24GEV_XGL,10," in (here / "full/report/tables/positivity.csv").read_text()


# Never make the stored runs again: they stand for what users have.


def test_a_run_of_release_0_1_opens_whole_and_is_extended_as_it_was_fitted(here):
    folder = shutil.copytree(ROOT / "tests/stored/version_1", here / "old")
    assert result("evolve", folder) == {"members": 1, "evolved": 1}
    assert result("export", folder)["members"] == 2
    assert result("postfit", folder)["chi2_per_point_of_mean"] == pytest.approx(22.615808)
    result("report", folder)
    edit(folder / "card.yml", b"replicas: 2", b"replicas: 2\nexact_hadronic: true")
    replicas = result("fit", folder, "--replicas", "1-3")["replicas"]
    assert [replica["best_epoch"] for replica in replicas[:2]] == [105, 53]
    assert replicas[2]["stop_epoch"] > 0 and result("postfit", folder)["fitted"] == 3


def test_a_run_of_release_0_2_passes_by_its_own_fingerprint(here):
    folder = shutil.copytree(ROOT / "tests/stored/release_0_2", here / "old")
    card = shutil.copyfile(folder / "card.yml", here / "old.yml")
    status, notes = noted("status", card)
    assert status["next"] == "evolve" and not notes
    (folder / "setup.h5").unlink()
    result("fit", card, "--replicas", 3)
    assert len({read_replica(path).inputs_digest for path in folder.glob("replicas/*")}) == 1


def test_an_old_set_up_with_wrong_neutrino_tables_is_never_used_in_silence(here):
    folder = shutil.copytree(ROOT / "tests/stored/release_0_2", here / "old")
    with h5py.File(folder / "setup.h5", "r+") as file:
        file["input_files"][-1] = "CHORUS_CC_NB_PB_SIGMARED.pineappl.lz4"
    assert "neutrino cross sections that are wrong" in noted("evolve", folder)[1]
    result("export", folder)
    assert "wrong by up to 6%" in (folder / "lhapdf/old/old.info").read_text()
    copy = shutil.copytree(folder / "lhapdf/old", here / "sets/old")
    card = write_card(here / "card.yml", ONLY_SLAC | {"datacuts.t0pdfset": str(copy)}, QUICK_CARD)
    assert "neutrino cross sections that are wrong" in noted("setupfit", card)[1]


def test_a_set_that_an_earlier_release_evolved_wrongly_is_not_taken(quick):
    edit(info := quick / "lhapdf/quick/quick.info", f"tools {__version__}".encode(), b"tools 0.2.0")
    assert result("chi2", quick, "--pdf", quick)["total"]["ndata"] == 339
    edit(info, b"EvolvedBy: hoppet", b"EvolvedBy: eko_40001000.tar")
    assert "nnpdf evolve" in refused("chi2", quick, "--pdf", quick)


def test_a_set_is_known_for_its_runs_after_a_renaming_and_outlives_its_replicas(quick, here):
    result("setupfit", write_card(here / "next.yml", {"datacuts.t0pdfset": "quick"}, QUICK_CARD))
    pruned = shutil.copytree(quick, here / "archive/quick")
    for path in sorted(pruned.glob("replicas/*"))[1:]:
        path.unlink()
    assert result("chi2", "next", "--pdf", pruned)["total"]["ndata"] == 339
    result("postfit", quick, "--keep", 3)
    assert "no set of its chosen replicas" in refused("setupfit", "next.yml")
    quick.rename(here / "other")
    assert "no set of its chosen replicas" in refused("chi2", "other", "--pdf", "quick")
