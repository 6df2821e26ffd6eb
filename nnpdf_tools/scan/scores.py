"""Score a trial on the data that each fold held out (arXiv:2410.16248)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nnpdf_tools.analysis.estimators import chi2_of_each, chi2_with_pdf_errors, phi2
from nnpdf_tools.analysis.vetoes import integrability
from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.card.scan import Folds
from nnpdf_tools.data.fitted import Data
from nnpdf_tools.pdf.bases import in_components
from nnpdf_tools.pdf.fit_basis import Basis
from nnpdf_tools.pdf.grids import interpolate
from nnpdf_tools.rundir.trials import SCORED

_SMALL_X = np.logspace(-6, -4, 100)
_BEHIND = 1000  # how far above the threshold the losses of trials that are not good start


@dataclass(frozen=True)
class FoldReplica:
    """A replica of one fold, with all that scoring needs.

    One that has no best epoch is taken at its last, as in n3fit, and its `status` says why.
    """

    id: int
    prediction: Float[Array, "point"]
    xf: Float[Array, "grid parton"]
    chi2_validation: float
    best_epoch: int
    status: str = "ok"


def penalty(name: str, replica: FoldReplica, settings: Parameters, basis: Basis) -> float:
    """Return one of a replica's penalties.

    saturation: Sigma or g is flat in log x, from x = 1e-6 to 1e-4.
    patience: the replica stops far from the last epoch.
    integrability: V, V3, V8, T3 or T8 does not vanish at small x.
    """
    if name == "saturation":
        xf = interpolate(in_components(replica.xf, ("sng", "g")), _SMALL_X)
        slope = np.diff(xf, axis=0) / np.diff(np.log10(_SMALL_X))[:, None]
        return float(np.sum(1 / (1e-7 + np.abs(slope.mean(axis=0)) + slope.std(axis=0))))
    if name == "patience":
        early = settings.epochs - settings.patience - replica.best_epoch
        return float(replica.chi2_validation * np.exp(min(50, 1e-4 * abs(early))))
    numbers = integrability(replica.xf, basis)
    return float(np.expm1(min(50, numbers[numbers > 0.5].sum())))


def statistic(name: str, values: Sequence[float] | Array, proportion: float) -> float:
    """Combine losses by their mean, maximum or spread, or the mean of the lowest `proportion`."""
    if name == "average_best":
        return float(np.mean(np.sort(values)[: _share(len(values), proportion)]))
    return float({"average": np.mean, "best_worst": np.max, "std": np.std}[name](values))  # type: ignore[operator]


def _share(count: int, proportion: float) -> int:
    return max(1, int(count * proportion + 1e-9))


def score_trial(
    kfold: Folds,
    settings: Parameters,
    held_out: Sequence[Data],
    folds: Sequence[Sequence[FoldReplica]],
    replicas: int,
    basis: Basis,
) -> dict[str, Any]:
    """Return a trial's status, its loss, and its held-out chi2 and phi2.

    A good trial is scored on its successful replicas. If most of a fold's have no best epoch, all
    are scored. Such a trial, like one with a fold above the threshold, gets a loss that is behind
    those of the good trials: the threshold + 1000 + the mean loss of its folds.
    """
    good = [[replica for replica in fold if replica.status == "ok"] for fold in folds]
    counts, status = [len(fold) for fold in good], "ok"
    if 2 * min(finite := [len(fold) for fold in folds]) < replicas:
        return {"status": f"most replicas of fold {np.argmin(finite) + 1} failed", "good": counts}
    if 2 * min(counts) < replicas:
        worst = int(np.argmin(counts))
        reasons = Counter(replica.status for replica in folds[worst] if replica.status != "ok")
        status = f"{SCORED}most replicas of fold {worst + 1} {reasons.most_common(1)[0][0]}"
    else:
        folds = good
    scores = [
        _score_fold(kfold, settings, basis, *pair) for pair in zip(held_out, folds, strict=True)
    ]
    chi2, phi2s, losses, penalties, each = ([s[key] for s in scores] for key in scores[0])
    if kfold.loss_type == "phi2":  # where the largest is the best
        extra = np.mean([sum(p.values()) for p in penalties]) if kfold.penalties_in_loss else 0
        spread = -statistic(kfold.fold_statistic, np.negative(phi2s), kfold.reduce_proportion)
        combined = 1 / max(spread, 1e-300) + float(extra)
    else:
        combined = statistic(kfold.fold_statistic, losses, kfold.reduce_proportion)
    if not np.isfinite([combined, *chi2, *phi2s, *losses]).all():
        return {"status": "a score is not finite", "good": counts}
    # Each chi2 is relative to its fold's mean, since a replica may have failed in some folds.
    by_replica = [np.mean([f[i] for f in each if i in f]) for i in sorted(set().union(*each))]
    if len(above := np.flatnonzero(np.array(losses) > kfold.threshold)):
        status = f"fold {above[0] + 1} is above the threshold"
    return {
        "status": status,
        "good": counts,
        "loss": combined if status == "ok" else kfold.threshold + _BEHIND + float(np.mean(losses)),
        "chi2": float(np.mean(chi2)),
        "chi2_spread": float(np.std(by_replica)),
        "phi2": float(np.mean(phi2s)) if replicas > 1 else None,
        "chi2_folds": chi2,
        "phi2_folds": phi2s,
        "penalties": penalties,
    }


def _score_fold(
    kfold: Folds, settings: Parameters, basis: Basis, data: Data, replicas: Sequence[FoldReplica]
) -> dict[str, Any]:
    predictions = np.array([replica.prediction for replica in replicas])
    chi2, spread = chi2_of_each(data, predictions), phi2(data, predictions)
    penalties = {
        n: np.array([penalty(n, r, settings, basis) for r in replicas]) for n in kfold.penalties
    }
    added = sum(penalties.values()) if kfold.penalties_in_loss else 0
    if kfold.loss_type == "chi2":
        loss = statistic(kfold.replica_statistic, chi2 + added, kfold.reduce_proportion)
    elif kfold.loss_type == "phi2":
        loss = chi2.mean()  # for the threshold; the loss of a trial is made from all its phi2
    else:
        by_validation = np.argsort([replica.chi2_validation for replica in replicas])
        best = by_validation[: _share(len(replicas), kfold.reduce_proportion)]
        loss, log_det = chi2_with_pdf_errors(data, predictions[best])
        loss = loss if kfold.loss_type == "chi2p" else (loss + log_det + np.log(2 * np.pi)) / 2
        loss += np.mean(added)
    return {
        "chi2": float(chi2.mean()),
        "phi2": spread,
        "loss": float(loss),
        "penalties": {name: float(values.mean()) for name, values in penalties.items()},
        "each": {
            replica.id: value for replica, value in zip(replicas, chi2 - chi2.mean(), strict=True)
        },
    }
