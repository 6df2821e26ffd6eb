"""Find each replica's best step, and stop it when it has not improved for long enough."""

from typing import NamedTuple

import numpy as np
from keras import ops

from nnpdf_tools.arrays import Bool, Float, Int, Tensor
from nnpdf_tools.card.parameters import Parameters

NEVER = -1


class Figures(NamedTuple):
    """What a step is judged by."""

    step: Int[Tensor, "replica"]  # how many updates came before it
    loss: Float[Tensor, "replica"]
    monitored: Float[Tensor, "replica"]  # the validation chi2 and the positivity terms
    chi2: Float[Tensor, "replica 2"]  # per point, for training and validation
    is_positive: Bool[Tensor, "replica"]


class Record(NamedTuple):
    monitored: Float[Tensor, "replica"]
    chi2: Float[Tensor, "replica 2"]  # at the best step
    best_step: Int[Tensor, "replica"]
    stop_step: Int[Tensor, "replica"]
    reached_chi2: Bool[Tensor, "replica"]
    diverged: Bool[Tensor, "replica"]


def initial_record() -> Record:
    never, no = np.array(NEVER, np.int32), np.array(False)
    return Record(np.array(np.inf), np.full(2, np.nan), never, never, no, no)


def judge(
    settings: Parameters,
    record: Record,
    now: Figures,
    weight: Float[Tensor, "replica"] | float = 1.0,
) -> Record:
    """A stopped replica's record stays as it is.

    Steps may be skipped between two calls. A best step is then in time if it ends a chain of
    improvements, however long. `weight` scales threshold_chi2 as the datasets' weights scale chi2.
    """
    running, finite = record.stop_step == NEVER, ops.isfinite(now.loss + now.monitored)
    low_chi2 = now.chi2[:, 1] < settings.threshold_chi2 * weight
    is_best = (
        running
        & finite
        & (now.step <= settings.epochs)
        & (now.monitored < record.monitored - settings.stopping_delta)
        & now.is_positive
        & (low_chi2 | (record.best_step != NEVER))
    )
    best_step = ops.where(is_best, now.step, record.best_step)
    patient = ops.where(best_step == NEVER, settings.epochs, best_step + settings.patience)
    last_step = ops.minimum(patient, settings.epochs)
    stops = running & (~finite | (now.step >= last_step))
    return Record(
        monitored=ops.where(is_best, now.monitored, record.monitored),
        chi2=ops.where(is_best[:, None], now.chi2, record.chi2),
        best_step=best_step,
        stop_step=ops.where(stops, ops.minimum(now.step, last_step), record.stop_step),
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
