"""Find each replica's best step, and stop it when it has not improved for long enough."""

from typing import NamedTuple

import numpy as np
from keras import ops

from nnpdf_tools.arrays import Bool, Float, Int, Tensor
from nnpdf_tools.card.parameters import Parameters

NEVER = -1


class StepMetrics(NamedTuple):
    """The numbers of one step that early stopping looks at."""

    step: Int[Tensor, "replica"]  # how many updates came before it
    loss: Float[Tensor, "replica"]
    monitored: Float[Tensor, "replica"]  # the validation chi2 and the positivity terms
    chi2: Float[Tensor, "replica 2"]  # per point, for training and validation
    is_positive: Bool[Tensor, "replica"]


class EarlyStoppingState(NamedTuple):
    """Each replica's best step so far and the step at which it stopped: NEVER if there is none."""

    monitored: Float[Tensor, "replica"]
    chi2: Float[Tensor, "replica 2"]  # at the best step
    best_step: Int[Tensor, "replica"]
    stop_step: Int[Tensor, "replica"]
    reached_chi2: Bool[Tensor, "replica"]  # whether it was ever below threshold_chi2
    diverged: Bool[Tensor, "replica"]


def initial_early_stopping() -> EarlyStoppingState:
    """Return the state of one replica that has no best step and has not stopped."""
    never, no = np.array(NEVER, np.int32), np.array(False)
    return EarlyStoppingState(np.array(np.inf), np.full(2, np.nan), never, never, no, no)


def update(
    settings: Parameters,
    early_stopping: EarlyStoppingState,
    now: StepMetrics,
    weight: Float[Tensor, "replica"] | float = 1.0,
) -> EarlyStoppingState:
    """Decide whether a step is each replica's new best, and whether the replica stops.

    A stopped replica's state stays as it is. Steps may be skipped between two calls, so a new best
    counts even if the patience ran out among them: they may have been a chain of improvements.
    `weight` scales threshold_chi2 as the datasets' weights scale chi2.
    """
    running, finite = early_stopping.stop_step == NEVER, ops.isfinite(now.loss + now.monitored)
    low_chi2 = now.chi2[:, 1] < settings.threshold_chi2 * weight
    is_best = (
        running
        & finite
        & (now.step <= settings.epochs)
        & (now.monitored < early_stopping.monitored - settings.stopping_delta)
        & now.is_positive
        & (low_chi2 | (early_stopping.best_step != NEVER))
    )
    best_step = ops.where(is_best, now.step, early_stopping.best_step)
    end_of_patience = ops.where(best_step == NEVER, settings.epochs, best_step + settings.patience)
    last_step = ops.minimum(end_of_patience, settings.epochs)
    stops = running & (~finite | (now.step >= last_step))
    return EarlyStoppingState(
        monitored=ops.where(is_best, now.monitored, early_stopping.monitored),
        chi2=ops.where(is_best[:, None], now.chi2, early_stopping.chi2),
        best_step=best_step,
        stop_step=ops.where(stops, ops.minimum(now.step, last_step), early_stopping.stop_step),
        reached_chi2=early_stopping.reached_chi2 | (running & low_chi2),
        diverged=early_stopping.diverged | (running & ~finite),
    )


def status(early_stopping: EarlyStoppingState) -> str:
    """Return "ok", or why a stopped replica has no result."""
    if early_stopping.best_step != NEVER:
        return "ok"
    if early_stopping.diverged:
        return "diverged"
    return "never met positivity" if early_stopping.reached_chi2 else "never met threshold_chi2"
