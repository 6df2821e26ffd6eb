"""Jobs that share, resume or replay a scan, and what its trials become."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import QUICK_CARD, execute, nnpdf, refused, result, run_of, write_card
from toys import SCAN

from nnpdf_tools.card.loader import load_card, parse
from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.fitting.job import FitJob
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.rundir.records import read_replica, read_setup
from nnpdf_tools.rundir.trials import read_trials, write_trial


@pytest.fixture(scope="module")
def scan(named_t0, tmp_path_factory):
    card = write_card(tmp_path_factory.mktemp("scan") / "scan.yml", SCAN | named_t0, QUICK_CARD)
    return card, nnpdf("hyperscan", card, "--trials", 3, cwd=card.parent, ranks=2)


def test_two_jobs_finish_a_scan_whole_though_one_is_killed(scan, tmp_path):
    """The trials are TPE's random first ones, so they equal those of one job on two ranks."""
    command = [
        Path(sys.executable).with_name("nnpdf"),
        "hyperscan",
        scan[0],
        "--trials=3",
        "--json",
    ]
    files = RunDirectory(tmp_path / "scan")
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as doomed:
        while not files.trials():
            assert doomed.poll() is None
            time.sleep(0.02)
        doomed.send_signal(19)  # it stops, with the lock of trial 1
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as other:
            # It may also have stopped with the lock of the whole scan.
            deadline = time.monotonic() + 40
            while len(files.trials()) < 3 and time.monotonic() < deadline:
                time.sleep(0.1)
            assert read_trials(files)[0]["status"] == "proposed"
            doomed.kill()
            printed = json.loads(other.communicate(timeout=300)[0])
    assert printed["trials"] == scan[1]["trials"] and printed["selected"] == scan[1]["selected"]
    assert [trial["status"] for trial in printed["trials"]] == ["ok"] * 3


def test_a_trial_replays_and_a_changed_scan_is_refused(scan, tmp_path):
    folder = scan[0].with_suffix("")
    assert result("hyperscan", folder, "--replay", 3)["trials"] == scan[1]["trials"][2:3]
    changed = write_card(tmp_path / "card.yml", {"kfold.loss_type": "phi2"}, scan[0])
    assert "differs in kfold.loss_type" in refused(
        "hyperscan", changed, "-o", folder, "--trials", 5
    )
    assert "Give either" in execute("nnpdf", "hyperscan", folder).stderr
    assert "Scan" in Path(result("report", folder)["path"]).read_text()


def test_selected_trials_become_cards_and_an_ensemble_of_methodologies(scan, named_t0, tmp_path):
    folder = shutil.copytree(scan[0].with_suffix(""), tmp_path / "scan")
    best = scan[1]["trials"][scan[1]["selected"][0] - 1]
    card = load_card(folder / f"scan/summary/trial_{best['id']}.yml")
    assert card.parameters == Parameters(**best["parameters"]) and card.replicas == 100

    for trial in read_trials(files := RunDirectory(folder)):
        write_trial(files, trial | {"chi2": 1, "phi2": trial["id"]})
    specs = {"hyperscan": str(folder), "number_of_trials": 2, "override": {"epochs": 299}}
    run = run_of(tmp_path / "mixed", named_t0 | {"trial_specs": specs, "parameters": None})
    FitJob(run, 2).train([1, 2, 3])
    for replica, trial in ((1, 2), (2, 3), (3, 2)):
        stored, settings = (
            read_replica(run.files.replica(replica)),
            scan[1]["trials"][trial - 1]["parameters"],
        )
        assert stored.stop_epoch <= 299 and stored.weights[1].size == settings["nodes_per_layer"][0]
    rates = [
        parse(Parameters, text, "").optimizer for text in read_setup(run.files.setup).methodologies
    ]
    assert [o.model_dump() for o in rates] == [
        scan[1]["trials"][n]["parameters"]["optimizer"] for n in (2, 1)
    ]


def test_a_selected_card_that_was_edited_stays(scan, tmp_path):
    folder = shutil.copytree(scan[0].with_suffix(""), tmp_path / "scan")
    card = folder / f"scan/summary/trial_{scan[1]['selected'][0]}.yml"
    card.write_text(edited := card.read_text() + "replicas: 1000\n")
    result("hyperscan", folder, "--trials", 3)
    assert card.read_text() == edited
    shutil.copyfile(*(RunDirectory(folder).trial(number) for number in (1, 9)))
    assert "renamed or copied" in refused("status", folder)
