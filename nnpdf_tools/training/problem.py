"""What goes into the trainer, and what comes out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Float, Int
from nnpdf_tools.card.parameters import STEPS_PER_MULTIPLIER, Parameters
from nnpdf_tools.card.schema import Card
from nnpdf_tools.replicas.reduction import Chi2Forms
from nnpdf_tools.replicas.tables import TrainingTables
from nnpdf_tools.training.loss import LossTables, multiplier_schedule
from nnpdf_tools.training.model import Model, Weights
from nnpdf_tools.training.surrogate import SurrogateTables, suits, surrogate_tables

_CHUNK = 25  # steps
# With more weights, a copy for each step is too large, and the net costs as much as exact tables.
_LARGE_NETWORK = 10**5
# Few steps on the surrogate are judged, so it does not suit a stopping rule that is less patient.
_LEAST_PATIENCE = 1000  # steps


@dataclass(frozen=True)
class Problem:
    """What all the replicas of a stack share: the model, the tables and how to take steps."""

    model: Model
    objective: LossTables
    schedule: Float[Array, "constrained_point 2"]  # the first lambda, and its factor
    chunk: int  # how many steps are judged together
    linearised: bool  # whether steps use the hadronic tables to first order
    surrogate: SurrogateTables | None  # if settled replicas may step on it

    @property
    def settings(self) -> Parameters:
        """The card's `parameters`."""
        return self.model.settings

    def multipliers(self, step: Int[Array, "replica"]) -> Float[Array, "replica constrained_point"]:
        """Return the Lagrange multiplier of each constrained point, at each replica's step."""
        # A slot with no task left keeps stepping, so cap the step or lambda would overflow.
        updates = np.minimum(step, self.settings.epochs) // STEPS_PER_MULTIPLIER
        return np.asarray(self.schedule[:, 0] * self.schedule[:, 1] ** updates[:, None])


class Checkpoint(NamedTuple):
    """A checkpoint of a task, from which it goes on exactly as if it had not paused."""

    state: list[Array]
    history: Float[Array, "hundred 2"]

    @property
    def epoch(self) -> int:
        """How many steps were taken before the checkpoint."""
        return STEPS_PER_MULTIPLIER * len(self.history)


@dataclass(frozen=True)
class Task:
    """One replica for the trainer: its chi2 matrices and the weights to start from."""

    label: Any  # comes back in the result, so that the caller can tell whose it is
    forms: Chi2Forms
    weights: Weights
    key: int  # of the random numbers in dropout and mutations
    curvature: Callable[[], Float[Array, "column column"]]  # of `replicas.curvature`
    progress: Checkpoint | None = None


@dataclass(frozen=True)
class TrainingResult:
    """How one replica's training ended, with the weights of its best epoch."""

    label: Any
    status: str  # "ok", or why there is no result
    weights: Weights
    best_epoch: int | None
    stop_epoch: int
    chi2: Float[Array, "2"]  # per point, for training and validation, at the best epoch
    history: Float[Array, "hundred 2"]  # the same, at the last step of every hundred
    last_weights: Weights  # at the end of the round of steps in which it stopped
    last_chi2: Float[Array, "2"]


def make_problem(model: Model, training: TrainingTables, card: Card) -> Problem:
    """Set up the loss and the schedule of the multipliers, and choose the kinds of step.

    A positivity or integrability set that is not in the card gets lambda = 0.
    """
    tables, constraint_sizes = training.reduction.tables, training.constraint_sizes
    settings, positive = model.settings, len(card.positivity.posdatasets)
    schedules = np.zeros((len(constraint_sizes), 2))
    for number, constraint in enumerate(card.constraints):
        given = settings.positivity if number < positive else settings.integrability
        schedules[number] = multiplier_schedule(given, constraint.maxlambda, settings.epochs)
    membership = np.repeat(np.eye(len(schedules)), constraint_sizes, axis=0)
    objective = LossTables(tables, tables.linear.T, *np.split(membership, [positive], axis=1))
    is_large = settings.weights > _LARGE_NETWORK
    # Dropout and mutations move the PDF too far in each step for an expansion.
    exact = card.exact_hadronic or settings.dropout or settings.is_genetic or is_large
    may_settle = not exact and settings.patience >= _LEAST_PATIENCE and suits(objective)
    return Problem(
        model,
        objective,
        membership @ schedules,
        chunk=1 if is_large else _CHUNK,
        linearised=bool(tables.quadratic and not exact),
        surrogate=surrogate_tables(model, objective, training.full) if may_settle else None,
    )
