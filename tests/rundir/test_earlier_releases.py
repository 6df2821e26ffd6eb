"""The runs and sets of earlier releases."""

import shutil

import h5py
import pytest
from support import QUICK_CARD, ROOT, noted, refused, result, write_card
from toy_sets import ONLY_SLAC, edit

from nnpdf_tools import __version__
from nnpdf_tools.rundir import stored
from nnpdf_tools.rundir.records import read_replica
from nnpdf_tools.storage import hdf5

# Never make the stored runs again: they stand for what users have.


def test_a_run_of_release_0_1_opens_whole_and_is_extended_as_it_was_fitted(here):
    """Not marked slow: it takes the quick tests through a fit and every stage after it."""
    folder = shutil.copytree(ROOT / "tests/stored/version_1", here / "old")
    assert result("evolve", folder) == {"members": 1, "evolved": 1}
    assert result("export", folder)["members"] == 2
    assert result("postfit", folder)["chi2_per_point_of_mean"] == pytest.approx(22.615808)
    result("report", folder)
    edit(folder / "card.yml", b"replicas: 2", b"replicas: 2\nexact_hadronic: true")
    replicas = result("fit", folder, "--replicas", "1-3")["replicas"]
    assert [replica["best_epoch"] for replica in replicas[:2]] == [105, 53]
    assert replicas[2]["stop_epoch"] > 0 and result("postfit", folder)["fitted"] == 3


@pytest.mark.slow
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
    edit(info, b'EvolvedBy: "nnpdf-tools"', b"EvolvedBy: eko_40001000.tar")
    assert "nnpdf evolve" in refused("chi2", quick, "--pdf", quick)


def test_a_run_evolved_by_an_operator_that_we_computed_is_evolved_again(quick):
    for path in quick.glob("evolved/*.h5"):
        content = hdf5.read(path, "evolved") | {"evolved_by": "computed_200.tar"}
        stored.write(path, "evolved", content)
    edit(quick / "lhapdf/quick/quick.info", b'By: "nnpdf-tools"', b"By: computed_200.tar")
    assert "nnpdf evolve" in refused("chi2", quick, "--pdf", quick)
    assert result("evolve", quick)["evolved"] == 7
