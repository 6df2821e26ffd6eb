"""Nothing that is out of date, or of another card, is taken for what is current."""

import shutil

import h5py
from support import QUICK_CARD, card_text, modified, noted, refusal, refused, result, write_card
from toy_sets import write_set

from nnpdf_tools.rundir.records import read_replica, write_replica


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


def test_a_changed_card_is_refused_and_nothing_is_lost(copied_run, tmp_path):
    before, kept_card = modified(copied_run), (copied_run / "card.yml").read_text()
    card = write_card(tmp_path / "small.yml", {"datacuts.q2min": 5})
    for command in ("filter", "fit", "postfit"):
        assert "differs in datacuts.q2min" in refusal(command, card, cwd=tmp_path)
    assert (copied_run / "card.yml").read_text() == kept_card
    (copied_run / "card.yml").write_text(card_text({"nnseed": 1}))
    assert "differs in nnseed" in refused("fit", copied_run)
    assert modified(copied_run) == before


def test_a_replica_of_another_card_is_found_wherever_it_is(copied_run):
    path = copied_run / "replicas/replica_0004.h5"
    write_replica(path, {"card": card_text({"mcseed": 1})}, read_replica(path))
    assert "mcseed from what" in refused("postfit", copied_run)
