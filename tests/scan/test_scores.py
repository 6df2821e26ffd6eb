"""The scores and penalties of a trial, against hand calculations."""

from dataclasses import replace

import numpy as np
import pytest
from toys import BASIS, measurement

from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.card.scan import Folds
from nnpdf_tools.data.fitted import combine
from nnpdf_tools.pdf.bases import PARTONS
from nnpdf_tools.pdf.grids import X_GRID
from nnpdf_tools.scan.scores import FoldReplica, penalty, score_trial

DATA = [combine([measurement("A", [1.0, 2.0], [[1.0], [2.0]], (None,))])] * 2
FLAT = np.zeros((len(X_GRID), len(PARTONS)))


def scored(failed=(), **options):
    """The chi2 per point of the replicas are 0, 1, 4 in one fold, and 1/2, 1/2, 2 in the other."""
    predictions = [[[1, 2], [2, 4], [3, 6]], [[2, 2], [0, 2], [1, 6]]]
    folds = [
        [
            FoldReplica(n, np.array(values, float), FLAT, n, 17000 - 1700)
            for n, values in enumerate(fold)
        ]
        for fold in predictions
    ]
    for n in failed:
        folds[0][n] = replace(folds[0][n], status="never met positivity")
    kfold = Folds(partitions=[{"datasets": "A"}], reduce_proportion=0.7, **options)
    return score_trial(kfold, Parameters(stopping_patience=0.1), DATA, folds, 3, BASIS)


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
    ],
)
def test_scores_match_a_hand_calculation(options, loss):
    score = scored(**options)
    assert score["loss"] == pytest.approx(loss) and score["status"] == "ok"
    assert score["chi2_folds"] == pytest.approx([5 / 3, 1])
    assert score["phi2_folds"] == pytest.approx([5 / 3 - 1, 1 - 2 / 9])
    assert score["chi2_spread"] == pytest.approx(np.std([0.25, 0.75, 3]))


@pytest.mark.parametrize(
    ("failed", "options", "loss", "status"),
    [
        ([2], {}, (1 / 2 + 1) / 2, "ok"),
        ([1, 2], {}, 1050 + 4 / 3, "scored, but most replicas of fold 1 never met positivity"),
        ([0, 1, 2], {"loss_type": "phi2"}, 1050 + 4 / 3, "scored, but most replicas of fold 1"),
        ([], {"threshold": 1.5}, 1001.5 + 4 / 3, "fold 1 is above the threshold"),
        ([1, 2], {"threshold": 1.5}, 1001.5 + 4 / 3, "fold 1 is above the threshold"),
    ],
)
def test_failed_replicas_count_only_where_they_are_most(failed, options, loss, status):
    score = scored(failed, **options)
    assert score["loss"] == pytest.approx(loss) and score["status"].startswith(status)
    assert score["good"] == [3 - len(failed), 3]


def test_penalties_match_a_hand_calculation():
    xf = FLAT.copy()
    xf[:, PARTONS.index(21)], xf[:, PARTONS.index(2)] = 4 * np.log10(X_GRID), 0.5 * np.log10(X_GRID)
    replica, settings = (
        FoldReplica(1, np.zeros(2), xf, 2.0, 5000),
        Parameters(stopping_patience=0.5),
    )
    assert penalty("saturation", replica, settings, BASIS) == pytest.approx(
        1 / 4 + 1 / 0.5, rel=1e-4
    )
    assert penalty("patience", replica, settings, BASIS) == pytest.approx(2 * np.exp(0.35))
    assert penalty("integrability", replace(replica, xf=xf / 20), settings, BASIS) == pytest.approx(
        np.expm1(3), rel=1e-4
    )
