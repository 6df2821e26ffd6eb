"""Folds: nothing leaks from held-out data, and a trial that diverges is recorded."""

from dataclasses import replace

import numpy as np
import pytest
from support import rewrite_setup, run_of
from toys import BASIS, HELD_OUT, SCAN

from nnpdf_tools.data.covariance import correlated_points
from nnpdf_tools.rundir.records import read_setup
from nnpdf_tools.scan.folds import FoldFitter
from nnpdf_tools.scan.scores import score_trial
from nnpdf_tools.setup.setting_up import set_up


@pytest.mark.parametrize(("by_modes", "auto"), [(True, False), (False, True)])
def test_held_out_data_change_the_score_and_not_the_fit(named_t0, tmp_path, by_modes, auto):
    fractions = {f"dataset_inputs.{number}.frac": 0.75 for number in range(6)}
    changes = SCAN | fractions | named_t0 | {"diagonal_basis": by_modes}
    run = run_of(tmp_path / "run", changes | {"kfold": {"partitions": [{"datasets": HELD_OUT}]}})
    set_up(run)
    if auto:
        run = replace(run, _card=run.card.model_copy(
            update={"datacuts": run.card.datacuts.model_copy(update={"t0pdfset": "auto"})}
        ))  # fmt: skip
    setup, results = read_setup(run.files.setup), []
    held = setup.data.dataset == HELD_OUT
    assert any(0 < held[b].sum() < len(b) for b in correlated_points(setup.data.measurements, None))
    for factor in (1, 10):
        data = setup.data.with_central(setup.data.central * np.where(held, factor, 1))
        # A t0 that was fitted to all the data has seen the held-out ones.
        t0 = setup.t0 * np.where(held & auto, factor, 1)
        rewrite_setup(run.files.setup, run.card, replace(setup, data=data, t0=t0))
        run.files.folds.unlink(missing_ok=True)
        fitter = FoldFitter(run, None)
        (fold,) = fitter.fit(run.card.parameters)
        score = score_trial(run.card.kfold, run.card.parameters, fitter._held_out, [fold], 2, BASIS)
        results.append(([replica.xf for replica in fold], score["chi2"]))
    assert len(results[0][0]) == 2 and np.array_equal(results[0][0], results[1][0])
    assert results[1][1] > 10 * results[0][1]


def test_a_trial_that_diverges_is_recorded(named_t0, tmp_path):
    run = run_of(tmp_path / "run", SCAN | named_t0)
    set_up(run)
    wild = {"optimizer": {"optimizer_name": "SGD", "learning_rate": 1e30}, "threshold_chi2": 1e-9}
    score = FoldFitter(run, 2).score(run.card.parameters.changed(wild))
    assert score == {"status": "most replicas of fold 1 failed", "good": [0, 0]}


def test_replicas_without_a_best_epoch_are_scored_at_their_last(named_t0, tmp_path):
    kfold = {"threshold": 1e6, "partitions": [{"datasets": HELD_OUT}]}
    changes = {"parameters.threshold_chi2": 1e-9, "kfold": kfold}
    set_up(run := run_of(tmp_path / "run", SCAN | named_t0 | changes))
    score = FoldFitter(run, 2).score(run.card.parameters)
    assert score["status"] == "scored, but most replicas of fold 1 never met threshold_chi2"
    assert score["good"] == [0] and score["loss"] - 1001000 == pytest.approx(score["chi2"])
