"""What goes into the trainer, and what comes out."""

from dataclasses import dataclass

import numpy as np

from nnpdf_tools.arrays import Array, Float, Int
from nnpdf_tools.card.schema import Card
from nnpdf_tools.replicas.reduction import Chi2Forms, Reduction
from nnpdf_tools.replicas.sampling import Sample
from nnpdf_tools.replicas.seeds import stream
from nnpdf_tools.training.loss import STEPS_PER_MULTIPLIER, Objective, multiplier_schedule
from nnpdf_tools.training.model import Model, Weights


@dataclass(frozen=True)
class Problem:
    """What all the tasks share."""

    model: Model
    objective: Objective
    schedule: Float[Array, "constrained_point 2"]  # the first lambda, and its factor

    def multipliers(self, step: Int[Array, "replica"]) -> Float[Array, "replica constrained_point"]:
        # A slot with no task left runs on, and must not overflow its multipliers.
        updates = np.minimum(step, self.model.settings.epochs) // STEPS_PER_MULTIPLIER
        return np.asarray(self.schedule[:, 0] * self.schedule[:, 1] ** updates[:, None])


@dataclass(frozen=True)
class Task:
    id: int
    sample: Sample
    forms: Chi2Forms
    weights: Weights
    exponents: Float[Array, "flavour 2"]


@dataclass(frozen=True)
class Outcome:
    task: Task
    status: str  # "ok", or why there is no result
    weights: Weights
    best_epoch: int | None
    stop_epoch: int
    chi2: Float[Array, "2"]  # per point, for training and validation, at the best epoch
    history: Float[Array, "hundred 2"]  # the same, at the last step of every hundred


def make_problem(card: Card, reduction: Reduction, constraint_sizes: Int[Array, "set"]) -> Problem:
    """`constraint_sizes` counts the points of each of the card's constraints."""
    settings, positive = card.parameters, len(card.positivity.posdatasets)
    schedules = [
        multiplier_schedule(
            settings.positivity if number < positive else settings.integrability,
            constraint.maxlambda,
            settings.epochs,
        )
        for number, constraint in enumerate(card.constraints)
    ]
    membership = np.repeat(np.eye(len(schedules)), constraint_sizes, axis=0)
    return Problem(
        model=Model(settings, card.fitting.basis),
        objective=Objective(
            reduction.tables, reduction.centre, membership[:, :positive], membership[:, positive:]
        ),
        schedule=membership @ np.reshape(schedules, (-1, 2)),
    )


def make_task(model: Model, reduction: Reduction, sample: Sample, seed: int, replica: int) -> Task:
    return Task(
        id=replica,
        sample=sample,
        forms=reduction.chi2_forms(sample),
        weights=model.draw_weights(stream(seed, "weights", replica)),
        exponents=model.draw_exponents(stream(seed, "exponents", replica)),
    )
