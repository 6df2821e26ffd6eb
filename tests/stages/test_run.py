"""Stages that are run again, go on from others, or say what is next."""

import shutil

from support import (
    SMALL_CARD,
    execute,
    imported,
    modified,
    nnpdf,
    refused,
    result,
    rewrite_setup,
    write_card,
)

from nnpdf_tools.card.loader import load_card
from nnpdf_tools.rundir.records import read_setup


def test_status_follows_a_run_and_writes_nothing(copied_run, small_run, tmp_path):
    assert result("status", SMALL_CARD, "-o", tmp_path / "new")["next"] == "setupfit"
    assert not (tmp_path / "new").exists()
    status = result("status", copied_run)
    assert status["replicas"] == small_run[1]["replicas"] and status["next"] is None
    shutil.rmtree(copied_run / "lhapdf")
    assert result("status", copied_run)["next"] == "export"
    more = write_card(tmp_path / "small.yml", {"replicas": 40})
    text = execute("nnpdf", "status", more, cwd=tmp_path).stdout
    assert f"waiting: {len(status['replicas']) + 1}-40" in text and "Next: nnpdf fit" in text


def test_a_second_run_does_nothing_and_needs_no_theory(copied_run, small_run):
    before = modified(copied_run)
    again = nnpdf("run", copied_run, NNPDF_THEORY_PATH="", LHAPDF_DATA_PATH="")
    assert again["postfit"] == small_run[1]["postfit"] and modified(copied_run) == before


def test_more_replicas_need_only_the_set_up_file_and_a_new_postfit(copied_run):
    status, modules = imported("fit", copied_run, "--replicas", "30-37", NNPDF_THEORY_PATH="")
    assert status == 0 and "tensorflow" in modules
    assert not modules & {"pineappl", "hoppet", "yaml_rs"}
    assert "Run `nnpdf postfit` again" in refused("export", copied_run)
    passed = result("postfit", copied_run)["passed"]
    info = copied_run / "lhapdf/small/small.info"
    info.write_text(info.read_text().replace('Authors: ""', "Authors: our group"))
    assert "Run `nnpdf evolve` first" in refused("export", copied_run)
    assert result("evolve", copied_run) == {"members": passed, "evolved": passed - 4}
    assert result("export", copied_run)["members"] == passed + 1
    assert len(list(copied_run.glob("lhapdf/small/*.dat"))) == passed + 1
    assert "Authors: our group" in info.read_text()


def test_a_theory_is_never_evolved_the_wrong_way(copied_run):
    path = copied_run / "setup.h5"
    setup = read_setup(path)
    vars(setup)["theory"] = setup.theory.model_copy(update={"HQ": "MSBAR"})
    shutil.rmtree(copied_run / "evolved")
    rewrite_setup(path, load_card(SMALL_CARD), setup)
    for command in ("evolve", "run"):
        assert "running masses" in refused(command, copied_run)
