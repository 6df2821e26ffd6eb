"""Scans: no leak from held-out data, scores by hand, and jobs that share or resume one."""

import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import QUICK_CARD, ROOT, execute, nnpdf, refusal, refused, result, run_of, write_card
from toys import measurement

from nnpdf_tools.card.loader import load_card, parse
from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.card.scan import Folds, SearchSpace
from nnpdf_tools.data.covariance import correlated_points
from nnpdf_tools.data.fitted import combine
from nnpdf_tools.fitting.job import FitJob
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.rundir.files import RunDirectory
from nnpdf_tools.rundir.records import read_replica, read_setup, write_setup
from nnpdf_tools.rundir.trials import read_trials, select_trials, write_trial
from nnpdf_tools.scan.folds import FoldFitter
from nnpdf_tools.scan.scores import FoldReplica, penalty, score_trial
from nnpdf_tools.scan.search_space import propose
from nnpdf_tools.setup.setting_up import set_up

HELD_OUT = "HERA_CC_318GEV_EM-SIGMARED"  # it shares nuisance parameters with the HERA NC data
SCAN = {
    "replicas": 2,
    "parameters.epochs": 300,
    "parameters.threshold_chi2": 1e30,  # so that no short fit can fail
    "parameters.positivity": {"threshold": 1e30},
    "kfold": {
        "threshold": 1e30,
        "partitions": [{"datasets": [HELD_OUT]}, {"datasets": ["SLAC_NC_NOTFIXED_D_EM-F2"]}],
    },
    "hyperscan_config": {
        "optimizer": [{"optimizer_name": "Adam", "learning_rate": {"min": 1e-3, "max": 1e-2}}],
        "architecture": {"n_layers": [1], "min_units": 3, "max_units": 9},
    },
}


@pytest.mark.parametrize(("by_modes", "auto"), [(True, False), (False, True)])
def test_held_out_data_change_the_score_and_not_the_fit(named_t0, tmp_path, by_modes, auto):
    fractions = {f"dataset_inputs.{number}.frac": 0.75 for number in range(6)}
    changes = SCAN | fractions | named_t0 | {"diagonal_basis": by_modes}
    run = run_of(tmp_path / "run", changes | {"kfold": {"partitions": [{"datasets": HELD_OUT}]}})
    set_up(run)
    if auto:
        run = replace(run, card=run.card.model_copy(
            update={"datacuts": run.card.datacuts.model_copy(update={"t0pdfset": "auto"})}
        ))  # fmt: skip
    setup, results = read_setup(run.files.setup), []
    held = setup.data.dataset == HELD_OUT
    assert any(0 < held[b].sum() < len(b) for b in correlated_points(setup.data.measurements, None))
    for factor in (1, 10):
        data = setup.data.with_central(setup.data.central * np.where(held, factor, 1))
        # A t0 that was fitted to all the data has seen the held-out ones.
        t0 = setup.t0 * np.where(held & auto, factor, 1)
        write_setup(run.files.setup, run.card, replace(setup, data=data, t0=t0))
        run.files.folds.unlink(missing_ok=True)
        fitter = FoldFitter(run, None)
        (fold,) = fitter.fit(run.card.parameters)
        score = score_trial(run.card.kfold, run.card.parameters, fitter._held_out, [fold], 2)
        results.append(([replica.xf for replica in fold], score["chi2"]))
    assert len(results[0][0]) == 2 and np.array_equal(results[0][0], results[1][0])
    assert results[1][1] > 10 * results[0][1]


DATA = [combine([measurement("A", [1.0, 2.0], [[1.0], [2.0]], (None,))])] * 2
FLAT = np.zeros((len(X_GRID), len(PARTONS)))


def scored(**options):
    """The chi2 per point of the replicas are 0, 1, 4 in one fold, and 1/2, 1/2, 2 in the other."""
    predictions = [[[1, 2], [2, 4], [3, 6]], [[2, 2], [0, 2], [1, 6]]]
    folds = [
        [
            FoldReplica(n, np.array(values, float), FLAT, n, 17000 - 1700)
            for n, values in enumerate(fold)
        ]
        for fold in predictions
    ]
    kfold = Folds(partitions=[{"datasets": "A"}], reduce_proportion=0.7, **options)
    return score_trial(kfold, Parameters(stopping_patience=0.1), DATA, folds, 3)


def with_pdf_covariance(predictions):
    covariance = np.diag([1.0, 4.0]) + np.cov(np.transpose(predictions))
    residual = np.mean(predictions, axis=0) - [1, 2]
    chi2 = residual @ np.linalg.solve(covariance, residual)
    return chi2 / 2, (chi2 + np.log(np.linalg.det(covariance) / 4) + 2 * np.log(2 * np.pi)) / 4


CHI2P, LOGP = np.mean(
    [with_pdf_covariance(p) for p in ([[1, 2], [2, 4]], [[2, 2], [0, 2]])], axis=0
)


@pytest.mark.parametrize(
    ("options", "loss"),
    [
        ({}, (5 / 3 + 1) / 2),
        ({"replica_statistic": "best_worst"}, 3),
        ({"replica_statistic": "average_best"}, 0.5),
        ({"fold_statistic": "std"}, 1 / 3),
        ({"loss_type": "phi2"}, 2 / (2 / 3 + 7 / 9)),
        ({"loss_type": "phi2", "fold_statistic": "best_worst"}, 3 / 2),
        ({"loss_type": "chi2p"}, CHI2P),
        ({"loss_type": "logp"}, LOGP),
        ({"penalties": "patience"}, 4 / 3),
        ({"penalties": "patience", "penalties_in_loss": True}, 4 / 3 + 1),
        ({"threshold": 1.5}, None),
    ],
)
def test_scores_match_a_hand_calculation(options, loss):
    score = scored(**options)
    assert score["loss"] == pytest.approx(loss) and (score["status"] == "ok") == (loss is not None)
    assert score["chi2_folds"] == pytest.approx([5 / 3, 1])
    assert score["phi2_folds"] == pytest.approx([5 / 3 - 1, 1 - 2 / 9])
    assert score["chi2_spread"] == pytest.approx(np.std([0.25, 0.75, 3]))


def test_penalties_match_a_hand_calculation():
    xf = FLAT.copy()
    xf[:, PARTONS.index(21)], xf[:, PARTONS.index(2)] = 4 * np.log10(X_GRID), 0.5 * np.log10(X_GRID)
    replica, settings = (
        FoldReplica(1, np.zeros(2), xf, 2.0, 5000),
        Parameters(stopping_patience=0.5),
    )
    assert penalty("saturation", replica, settings) == pytest.approx(1 / 4 + 1 / 0.5, rel=1e-4)
    assert penalty("patience", replica, settings) == pytest.approx(2 * np.exp(0.35))
    assert penalty("integrability", replace(replica, xf=xf / 20), settings) == pytest.approx(
        np.expm1(3), rel=1e-4
    )


def test_the_selection_is_the_largest_phi2_within_one_sigma_of_the_best():
    figures = [(1.2, 9, 0.5), (1.0, 0.1, 0.2), (1.05, 9, 0.4), (1.09, 9, 0.3), (0.5, 9, 9)]
    trials = [
        {
            "id": n,
            "status": "ok" if n < 4 else "failed",
            "chi2": chi2,
            "chi2_spread": sigma,
            "phi2": phi2,
        }
        for n, (chi2, sigma, phi2) in enumerate(figures)
    ]
    assert [trial["id"] for trial in select_trials(trials, 9)] == [2, 3, 1]
    assert [trial["id"] for trial in select_trials(trials, 1)] == [2]


def next_trial(card, seed, number, earlier):
    """The next trial, with a loss that is lowest at one positivity multiplier. Some fail."""
    trial = propose(card.hyperscan_config, card.parameters, seed, number, earlier)
    loss = abs(np.log(trial["parameters"]["positivity"]["initial"] / 500))
    return trial | ({"status": "failed"} if number % 9 == 0 else {"status": "ok", "loss": loss})


def test_tpe_covers_the_space_and_needs_only_the_stored_trials(tmp_path):
    card, files = load_card(ROOT / "cards/hyperscan.yml"), RunDirectory(tmp_path)
    unbroken = []
    for number in range(1, 61):
        unbroken.append(next_trial(card, 1, number, unbroken))
        if number in (5, 25, 60):
            assert unbroken[-1] == next_trial(card, 1, number, read_trials(files))
        write_trial(files, unbroken[-1])
    settings = [Parameters(**trial["parameters"]) for trial in unbroken]
    assert {len(s.nodes_per_layer) for s in settings} == {2, 3, 4}
    assert {s.optimizer.optimizer_name for s in settings} == {"Nadam", "Adam", "Amsgrad"}
    assert all(4000 <= s.epochs <= 12000 and s.threshold_chi2 == 3.5 for s in settings)


def test_tpe_learns():
    """The first 20 trials are random. One scan has too few to tell, so four are pooled."""
    card = load_card(ROOT / "cards/hyperscan.yml")
    scans = [[] for _ in range(4)]
    for seed, trials in enumerate(scans):
        for number in range(1, 61):
            trials.append(next_trial(card, seed, number, trials))
    losses = np.array([[trial["loss"] for trial in trials] for trials in scans], float)
    assert np.nanmedian(losses[:, 20:]) < 0.7 * np.nanmedian(losses[:, :20])


def test_what_is_not_scanned_stays_and_options_that_clash_fail_only_their_trial():
    space = SearchSpace(
        optimizer=[{"optimizer_name": "nadam", "learning_rate": 0.5}],
        architecture={
            "activations": ["tanh", "square_singlet"],
            "layer_types": "dense_per_flavour",
        },
    )
    trials = [propose(space, load_card(QUICK_CARD).parameters, 1, n, []) for n in range(9)]
    assert {trial["status"].split(":")[0] for trial in trials} == {"proposed", "not fitted"}
    proposed = next(trial for trial in trials if trial["status"] == "proposed")
    assert [*proposed["parameters"]["optimizer"].values()] == ["Nadam", 0.5, 6.073e-6]


@pytest.fixture(scope="module")
def scan(named_t0, tmp_path_factory):
    card = write_card(tmp_path_factory.mktemp("scan") / "scan.yml", SCAN | named_t0, QUICK_CARD)
    return card, nnpdf("hyperscan", card, "--trials", 4, cwd=card.parent, ranks=2)


def test_two_jobs_finish_a_scan_whole_though_one_is_killed(scan, tmp_path):
    """The trials are TPE's random first ones, so they equal those of one job on two ranks."""
    command = [
        Path(sys.executable).with_name("nnpdf"),
        "hyperscan",
        scan[0],
        "--trials=4",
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
    assert [trial["status"] for trial in printed["trials"]] == ["ok"] * 4


def test_a_trial_replays_and_a_changed_scan_is_refused(scan, tmp_path):
    folder = scan[0].with_suffix("")
    assert nnpdf("hyperscan", folder, "--replay", 3)["trials"] == scan[1]["trials"][2:3]
    changed = write_card(tmp_path / "card.yml", {"kfold.loss_type": "phi2"}, scan[0])
    assert "differs in kfold.loss_type" in refusal(
        "hyperscan", changed, "-o", folder, "--trials", 5
    )
    assert "Give either" in execute("nnpdf", "hyperscan", folder).stderr
    assert "Scan" in Path(nnpdf("report", folder)["path"]).read_text()


def test_a_trial_that_diverges_is_recorded(named_t0, tmp_path):
    run = run_of(tmp_path / "run", SCAN | named_t0)
    set_up(run)
    wild = {"optimizer": {"optimizer_name": "SGD", "learning_rate": 1e30}, "threshold_chi2": 1e-9}
    score = FoldFitter(run, 2).score(run.card.parameters.changed(wild))
    assert score == {"status": "most replicas of fold 1 failed", "good": [0, 0]}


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
    for replica, trial in ((1, 3), (2, 4), (3, 3)):
        stored, settings = (
            read_replica(run.files.replica(replica)),
            scan[1]["trials"][trial - 1]["parameters"],
        )
        assert stored.stop_epoch <= 299 and stored.weights[1].size == settings["nodes_per_layer"][0]
    rates = [
        parse(Parameters, text, "").optimizer for text in read_setup(run.files.setup).methodologies
    ]
    assert [o.model_dump() for o in rates] == [
        scan[1]["trials"][n]["parameters"]["optimizer"] for n in (3, 2)
    ]


def test_a_selected_card_that_was_edited_stays(scan, tmp_path):
    folder = shutil.copytree(scan[0].with_suffix(""), tmp_path / "scan")
    card = folder / f"scan/summary/trial_{scan[1]['selected'][0]}.yml"
    card.write_text(edited := card.read_text() + "replicas: 1000\n")
    result("hyperscan", folder, "--trials", 4)
    assert card.read_text() == edited
    shutil.copyfile(*(RunDirectory(folder).trial(number) for number in (1, 9)))
    assert "renamed or copied" in refused("status", folder)
