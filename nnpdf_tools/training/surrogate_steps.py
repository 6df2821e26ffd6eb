"""The compiled part of training once a replica has settled: a round of steps on the surrogate.

There are three levels. Every step follows the surrogate loss. After a chunk of steps, the most
promising of them is evaluated with the replica's own chi2, and the next surrogate is made there.
With hadronic data that chi2 is linearised, so the most promising of those points in a round is the
anchor of the next, and gets a pass through the exact tables. Only exact values decide what is kept.
"""

from typing import NamedTuple

import numpy as np
from keras import ops

from nnpdf_tools.arrays import Float, Int, Tensor
from nnpdf_tools.card.parameters import STEPS_PER_MULTIPLIER
from nnpdf_tools.theory.convolution import Tangents, tangents_at
from nnpdf_tools.training import backend, stopping
from nnpdf_tools.training.loss import LossTables, with_indices
from nnpdf_tools.training.model import Nodes, Weights
from nnpdf_tools.training.problem import Problem
from nnpdf_tools.training.steps import (
    Anchor,
    SlotState,
    Targets,
    TrainState,
    descended,
    step_metrics,
    where,
    with_best,
)
from nnpdf_tools.training.surrogate import (
    Expansion,
    HadronicRows,
    SurrogateTables,
    SurrogateTerms,
    expand,
    hadronic_rows,
    surrogate_terms,
)

HUNDREDS_IN_A_ROUND = 4
CHUNK = 50  # steps


class _Choice[T](NamedTuple):
    """The most promising of some points: the last that seems a new best, or that of lowest loss."""

    point: T
    early_stopping: stopping.EarlyStoppingState  # as if each had been judged
    lowest: Float[Tensor, "replica"]  # the loss to beat; -inf once there is a new best


class _Carried(NamedTuple):
    """What one chunk hands to the next."""

    state: SlotState
    anchor: _Choice[Anchor]
    expected: Float[Tensor, "replica"]  # the surrogate's training chi2 at `state.near`, or NaN
    errors: Float[Tensor, "replica chunk"]  # of the latest such expectations


def surrogate_round(
    problem: Problem,
    state: SlotState,
    targets: Targets,
    multipliers: Float[Tensor, "hundred replica constrained_point"],
    shared: tuple[LossTables, Nodes, SurrogateTables],
    curvature: Float[Tensor, "fold variable variable"],
) -> tuple[SlotState, Float[Tensor, "replica chunk"]]:
    """Advance every replica of the stack by a round of steps.

    Also return the errors of its surrogates: the training chi2 that each expected where the next
    was made, less the true one. Weights of datasets are divided out.
    """
    assert problem.surrogate is not None, "or no replica would have settled"
    objective, nodes = with_indices(shared[0], problem.objective), shared[1]
    tables = shared[2]._replace(ratios=problem.surrogate.ratios, terms=problem.surrogate.terms)
    tangents = hadronic = None
    if objective.tables.quadratic:
        xf = problem.model.xf(state.anchor.weights, nodes)
        tangents = tangents_at(objective.tables, ops.transpose(xf), ops)
        hadronic = hadronic_rows(tables, tangents) if tables.slopes.shape[0] else None
    steps = _Round(
        problem, targets, multipliers, objective, nodes, tables, curvature, tangents, hadronic
    )
    unknown = ops.full_like(state.early_stopping.monitored, np.nan)
    anchor = _first_choice(state.near, state.early_stopping)
    chunks = HUNDREDS_IN_A_ROUND * STEPS_PER_MULTIPLIER // CHUNK
    start = _Carried(state, anchor, unknown, ops.stack([unknown] * (chunks - 1), axis=1))
    if tangents is None:
        end = backend.repeat(steps.chunk, start, chunks)
    else:
        end = backend.repeat(lambda number, now: steps.chunk(number - 1, now), start, 1 + chunks)
    # The last surrogate is not checked, but it must not have diverged.
    errors = ops.where(ops.isfinite(end.expected)[:, None], end.errors, np.nan)
    return end.state._replace(anchor=end.anchor.point), errors


class _Round(NamedTuple):
    """The chunks of a round, with the inputs that they share."""

    problem: Problem
    targets: Targets
    multipliers: Float[Tensor, "hundred replica constrained_point"]
    objective: LossTables
    nodes: Nodes
    tables: SurrogateTables
    curvature: Float[Tensor, "fold variable variable"]
    tangents: Tangents | None
    hadronic: HadronicRows | None

    def chunk(self, number: Int[Tensor, ""], carried: _Carried) -> _Carried:
        """Evaluate the last chunk's choice, and take a chunk of steps on the surrogate there.

        Chunk -1 takes no steps. It evaluates the anchor, at which the tangents are exact. This way
        the evaluation is compiled only once.
        """
        state, anchor, expected, errors = carried
        is_anchor = ops.full(expected.shape, number < 0, "bool")
        point = state.near if self.tangents is None else where(is_anchor, state.anchor, state.near)
        expansion, terms = expand(
            self.problem.model,
            point.weights,
            (self.objective, self.nodes, self.tables),
            self.targets.forms,
            self.tangents,
            self.hadronic,
            point.multipliers,
        )
        metrics = self._metrics(point.step, terms)
        error = (expected - terms.chi2[:, 0]) / self.targets.forms.weight
        errors = ops.concatenate([errors[:, 1:], error[:, None]], axis=1)
        anchor = self._considered(anchor, point, metrics)
        if self.tangents is None:
            state = with_best(state, anchor.early_stopping, point.weights)._replace(
                chi2=metrics.chi2
            )
        else:
            judged = where(is_anchor, anchor.early_stopping, state.early_stopping)
            state = with_best(state, judged, point.weights)._replace(
                chi2=where(is_anchor, metrics.chi2, state.chi2)
            )
            anchor = anchor._replace(lowest=ops.where(is_anchor, np.inf, anchor.lowest))

        multipliers = self.multipliers[ops.maximum(number, 0) * CHUNK // STEPS_PER_MULTIPLIER]
        length = CHUNK if self.tangents is None else ops.where(number < 0, 0, CHUNK)
        train_state, (weights, step, expected) = self._steps(
            state.train_state, anchor.early_stopping, expansion, multipliers, length
        )
        near = Anchor(weights, step, multipliers)
        near = near if self.tangents is None else where(is_anchor, state.near, near)
        return _Carried(
            state._replace(train_state=train_state, near=near), anchor, expected, errors
        )

    def _steps(
        self,
        start: TrainState,
        early_stopping: stopping.EarlyStoppingState,
        expansion: Expansion,
        multipliers: Float[Tensor, "replica constrained_point"],
        length: int | Tensor,
    ) -> tuple[TrainState, tuple[Weights, Int[Tensor, "replica"], Float[Tensor, "replica"]]]:
        """Return the last state, and the weights, step and training chi2 of the most promising."""
        ordered = ops.take(multipliers, self.tables.order, axis=1)

        def evaluate(weights: Weights) -> SurrogateTerms:
            return surrogate_terms(
                self.problem.model,
                weights,
                self.tables,
                self.curvature,
                expansion,
                self.hadronic,
                ordered,
            )

        def step(_: Tensor, carried: tuple[TrainState, _Choice]) -> tuple[TrainState, _Choice]:
            now, choice = carried
            gradients, terms = backend.gradient(evaluate, now.weights)
            point = (now.weights, now.step, terms.chi2[:, 0])
            choice = self._considered(choice, point, self._metrics(now.step, terms))
            return descended(self.problem, now, gradients), choice

        first = (start.weights, start.step, expansion.chi2[:, 0] * np.nan)
        end, choice = backend.repeat(step, (start, _first_choice(first, early_stopping)), length)
        return end, choice.point

    def _metrics(self, step: Int[Tensor, "replica"], terms: SurrogateTerms) -> stopping.StepMetrics:
        return step_metrics(self.problem, step, *terms, self.targets.forms.points)

    def _considered[T](
        self, choice: _Choice[T], point: T, metrics: stopping.StepMetrics
    ) -> _Choice[T]:
        before = choice.early_stopping
        after = stopping.update(self.problem.settings, before, metrics, self.targets.forms.weight)
        is_best, is_lower = after.best_step != before.best_step, metrics.loss < choice.lowest
        lowest = ops.where(is_best, -np.inf, ops.where(is_lower, metrics.loss, choice.lowest))
        return _Choice(where(is_best | is_lower, point, choice.point), after, lowest)


def _first_choice[T](point: T, early_stopping: stopping.EarlyStoppingState) -> _Choice[T]:
    return _Choice(point, early_stopping, ops.full_like(early_stopping.monitored, np.inf))
