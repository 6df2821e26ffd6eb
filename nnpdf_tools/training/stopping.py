"""Keep each replica's best state, and stop it when it has not improved for long enough."""

from typing import NamedTuple

import numpy as np
from keras import ops, tree

from nnpdf_tools.arrays import Bool, Float, Int, Tensor
from nnpdf_tools.card.parameters import Parameters
from nnpdf_tools.training.loss import Terms
from nnpdf_tools.training.model import Weights
from nnpdf_tools.training.optimizer import per_replica

NEVER = -1


class Record(NamedTuple):
    weights: Weights  # the best ones, exactly as they were judged
    monitored: Float[Tensor, "replica"]
    chi2: Float[Tensor, "replica 2"]  # per point, for training and validation, at the best step
    best_step: Int[Tensor, "replica"]
    stop_step: Int[Tensor, "replica"]
    reached_chi2: Bool[Tensor, "replica"]
    diverged: Bool[Tensor, "replica"]


def initial_record(weights: Weights) -> Record:
    never, no = np.array(NEVER, np.int32), np.array(False)
    return Record(weights, np.array(np.inf), np.full(2, np.nan), never, never, no, no)


def judge(
    settings: Parameters,
    record: Record,
    weights: Weights,
    terms: Terms,
    chi2: Float[Tensor, "replica 2"],
    step: Int[Tensor, "replica"],
) -> Record:
    """Judge the weights after `step` updates. A stopped replica's record stays as it is."""
    running = record.stop_step == NEVER
    monitored = terms.chi2_validation + ops.sum(terms.positivity, axis=1)
    finite = ops.isfinite(terms.loss + monitored)
    low_chi2 = chi2[:, 1] < settings.threshold_chi2
    is_best = (
        running
        & finite
        & (monitored < record.monitored - settings.stopping_delta)
        & ops.all(terms.positivity < settings.positivity.threshold, axis=1)
        & (low_chi2 | (record.best_step != NEVER))
    )

    def keep(new: Tensor, old: Tensor) -> Tensor:
        return ops.where(per_replica(is_best, old), new, old)

    best_step = keep(step, record.best_step)
    out_of_patience = (best_step != NEVER) & (step - best_step >= settings.patience)
    stops = running & (~finite | out_of_patience | (step >= settings.epochs))
    return Record(
        weights=tree.map_structure(keep, weights, record.weights),
        monitored=keep(monitored, record.monitored),
        chi2=keep(chi2, record.chi2),
        best_step=best_step,
        stop_step=ops.where(stops, step, record.stop_step),
        reached_chi2=record.reached_chi2 | (running & low_chi2),
        diverged=record.diverged | (running & ~finite),
    )


def status(record: Record) -> str:
    """Return "ok", or why a stopped replica has no result."""
    if record.best_step != NEVER:
        return "ok"
    if record.diverged:
        return "diverged"
    return "never met positivity" if record.reached_chi2 else "never met threshold_chi2"
