"""What goes into the trainer, and what comes out."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nnpdf_tools.arrays import Array, Float, Int
from nnpdf_tools.card.parameters import STEPS_PER_MULTIPLIER, Parameters
from nnpdf_tools.card.schema import Card
from nnpdf_tools.replicas.reduction import Chi2Forms
from nnpdf_tools.theory.convolution import PackedTables
from nnpdf_tools.training.loss import Objective, multiplier_schedule
from nnpdf_tools.training.model import Model, Weights

_CHUNK = 25
_LARGE_NETWORK = 10**5  # weights: too many to hold for each step, and as costly as exact tables


@dataclass(frozen=True)
class Problem:
    """What all the tasks share."""

    model: Model
    objective: Objective
    schedule: Float[Array, "constrained_point 2"]  # the first lambda, and its factor
    chunk: int  # how many steps are judged together
    linearised: bool

    @property
    def settings(self) -> Parameters:
        return self.model.settings

    def multipliers(self, step: Int[Array, "replica"]) -> Float[Array, "replica constrained_point"]:
        # A slot with no task left runs on, and must not overflow its multipliers.
        updates = np.minimum(step, self.settings.epochs) // STEPS_PER_MULTIPLIER
        return np.asarray(self.schedule[:, 0] * self.schedule[:, 1] ** updates[:, None])


class Progress(NamedTuple):
    """How far a task has come. From here it goes on exactly as if it had not paused."""

    state: list[Array]
    history: Float[Array, "hundred 2"]

    @property
    def epoch(self) -> int:
        return STEPS_PER_MULTIPLIER * len(self.history)


@dataclass(frozen=True)
class Task:
    label: Any  # for the caller to know the outcome by
    forms: Chi2Forms
    weights: Weights
    key: int  # of the random numbers in dropout and mutations
    progress: Progress | None = None


@dataclass(frozen=True)
class TrainingResult:
    label: Any
    status: str  # "ok", or why there is no result
    weights: Weights
    best_epoch: int | None
    stop_epoch: int
    chi2: Float[Array, "2"]  # per point, for training and validation, at the best epoch
    history: Float[Array, "hundred 2"]  # the same, at the last step of every hundred


def make_problem(
    model: Model, tables: PackedTables, card: Card, constraint_sizes: Int[Array, "set"]
) -> Problem:
    """`constraint_sizes` counts the points of each constraint. Those not in the card are off."""
    settings, positive = model.settings, len(card.positivity.posdatasets)
    schedules = np.zeros((len(constraint_sizes), 2))
    for number, constraint in enumerate(card.constraints):
        given = settings.positivity if number < positive else settings.integrability
        schedules[number] = multiplier_schedule(given, constraint.maxlambda, settings.epochs)
    membership = np.repeat(np.eye(len(schedules)), constraint_sizes, axis=0)
    objective = Objective(tables, tables.linear.T, *np.split(membership, [positive], axis=1))
    is_large = settings.weights > _LARGE_NETWORK
    # Dropout and mutations take the PDF far from where it was, in every step.
    exact = card.exact_hadronic or settings.dropout or settings.is_genetic or is_large
    return Problem(
        model,
        objective,
        membership @ schedules,
        chunk=1 if is_large else _CHUNK,
        linearised=bool(tables.quadratic and not exact),
    )
