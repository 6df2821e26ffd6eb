"""The compiled part of training: the hundred steps between two changes of the multipliers.

Steps are taken in chunks. Early stopping looks at a whole chunk at its end, since the validation
chi2 of many steps takes only one pass through its matrix.

A pass through the hadronic tables costs as much as ten steps without one. So a linearised chunk
uses them to first order around an expansion point, the anchor. The best step of a chunk is the next
anchor, so one bad step cannot become the expansion point. The pass that gives the tangents there
also gives its exact metrics, and only those decide which weights are kept.
"""

from typing import NamedTuple

import numpy as np
from keras import ops, tree

from nnpdf_tools.arrays import Bool, Float, Int, Tensor
from nnpdf_tools.card.parameters import STEPS_PER_MULTIPLIER
from nnpdf_tools.replicas.reduction import Chi2Forms
from nnpdf_tools.theory.convolution import Tangents, tangents_at
from nnpdf_tools.training import backend, genetic, optimizer, stopping
from nnpdf_tools.training.loss import LossTables, LossTerms, chi2, loss_terms, with_indices
from nnpdf_tools.training.model import Nodes, Weights
from nnpdf_tools.training.problem import Problem


class TrainState(NamedTuple):
    """What one step changes: the weights, the optimiser's state and the count of steps."""

    weights: Weights
    optimizer_state: optimizer.OptimizerState
    step: Int[Tensor, "replica"]


class Anchor(NamedTuple):
    """The weights around which the loss is expanded, with their step and lambdas."""

    weights: Weights
    step: Int[Tensor, "replica"]
    multipliers: Float[Tensor, "replica constrained_point"]


class SlotState(NamedTuple):
    """All that changes while a replica trains in a slot of the stack."""

    train_state: TrainState
    anchor: Anchor
    near: Anchor  # where the next surrogate is made
    early_stopping: stopping.EarlyStoppingState
    best: Weights  # the very weights that early stopping found best
    chi2: Float[Tensor, "replica 2"]  # per point, of the last step that was judged


class Targets(NamedTuple):
    """What stays fixed while a replica trains: its chi2 matrices and its random key."""

    forms: Chi2Forms
    key: Int[Tensor, "replica"]


def initial_state(problem: Problem, weights: Weights) -> SlotState:
    """Return the state of one replica before its first step, as numpy arrays."""
    step = np.zeros((), np.int32)
    train_state = TrainState(
        weights, optimizer.initial_optimizer_state(problem.settings.optimizer, weights), step
    )
    anchor = Anchor(weights, step, problem.schedule[:, 0])
    return SlotState(
        train_state, anchor, anchor, stopping.initial_early_stopping(), weights, np.zeros(2)
    )


def hundred_steps(
    problem: Problem,
    state: SlotState,
    targets: Targets,
    multipliers: Float[Tensor, "replica constrained_point"],
    shared: tuple[LossTables, Nodes],
) -> SlotState:
    """Advance every replica of the stack by a hundred steps, with fixed multipliers."""
    steps = _Steps(
        problem, targets, multipliers, with_indices(shared[0], problem.objective), shared[1]
    )
    chunk = steps.linearised if problem.linearised else steps.exact
    state = backend.repeat(lambda _, s: chunk(s), state, STEPS_PER_MULTIPLIER // problem.chunk)
    now, grown = state.train_state, multipliers * backend.rounded(problem.schedule[:, 1])
    return state._replace(near=Anchor(now.weights, now.step, grown))


class _Steps(NamedTuple):
    """The two ways to take a chunk of steps, with the inputs that they share."""

    problem: Problem
    targets: Targets
    multipliers: Float[Tensor, "replica constrained_point"]
    objective: LossTables
    nodes: Nodes

    def exact(self, start: SlotState) -> SlotState:
        """Take a chunk of steps with the full tables. Any of them may become the best."""
        train_state, weights, metrics = self._take_chunk(start.train_state, None)
        early_stopping = self._judge_each(start.early_stopping, metrics)
        best = _weights_at(
            weights, ops.maximum(early_stopping.best_step - start.train_state.step, 0)
        )
        return with_best(start, early_stopping, best)._replace(
            train_state=train_state, chi2=metrics.chi2[:, -1]
        )

    def linearised(self, start: SlotState) -> SlotState:
        """Judge the anchor exactly, take a chunk of steps on its tangents, and choose the next."""
        anchor, first = start.anchor, start.train_state.step
        xf = self.problem.model.xf(anchor.weights, self.nodes)
        tangents = tangents_at(self.objective.tables, ops.transpose(xf), ops)
        terms = self._replace(multipliers=anchor.multipliers)._evaluate(anchor.weights, tangents)
        exact = self._metrics(anchor.step, terms)
        now = with_best(start, self._judge_each(start.early_stopping, exact), anchor.weights)

        train_state, weights, metrics = self._take_chunk(start.train_state, tangents)
        # The next anchor is the step that seems a new best, or else the one of lowest loss.
        promising = self._judge_each(now.early_stopping, metrics).best_step - first
        lowest = ops.argmin(ops.where(ops.isnan(metrics.loss), np.inf, metrics.loss), axis=1)
        index = ops.where(promising >= 0, promising, ops.cast(lowest, "int32"))
        anchor = Anchor(_weights_at(weights, index), first + index, self.multipliers)
        return now._replace(train_state=train_state, anchor=anchor, chi2=exact.chi2[:, 0])

    def _take_chunk(
        self, start: TrainState, tangents: Tangents | None
    ) -> tuple[TrainState, Weights, stopping.StepMetrics]:
        """Take a chunk of steps, and return the last state and each step's weights and metrics.

        Each step appends its stack of weights to a buffer, so the rows go by step and then replica.
        """
        forms, width, length = self.targets.forms, start.step.shape[0], self.problem.chunk

        def step[T](
            _: Tensor, carried: tuple[TrainState, Tensor, T]
        ) -> tuple[TrainState, Tensor, T]:
            def write(buffer: Tensor, new: Tensor) -> Tensor:
                return ops.slice_update(buffer, [row, *[0] * len(new.shape[1:])], new)

            now, row, buffers = carried
            after, terms = self._step(now, tangents)
            return after, row + width, tree.map_structure(write, buffers, (now.weights, terms))

        sets = ops.matmul(self.multipliers, self.objective.positivity)
        buffers = tree.map_structure(
            lambda like: ops.zeros((length * width, *like.shape[1:]), like.dtype),
            (start.weights, LossTerms(forms.points[:, 0], forms.points[:, 0], sets, forms.centre)),
        )
        end, _, (weights, terms) = backend.repeat(step, (start, 0, buffers), length)
        return end, weights, self._metrics(start.step, terms)

    def _step(self, now: TrainState, tangents: Tangents | None) -> tuple[TrainState, LossTerms]:
        """Take one step. Return the new state, and the loss terms from before the step."""
        model, settings, key = self.problem.model, self.problem.settings, self.targets.key
        if settings.is_genetic:
            weights, terms = genetic.generation(self._evaluate, now.weights, key, now.step)
            return TrainState(weights, now.optimizer_state, now.step + 1), terms
        mask = model.dropout(now.weights, self.nodes, key, now.step) if settings.dropout else None
        grads, terms = backend.gradient(lambda w: self._evaluate(w, tangents, mask), now.weights)
        after = descended(self.problem, now, grads)
        return after, terms if mask is None else self._evaluate(now.weights)

    def _evaluate(
        self, weights: Weights, tangents: Tangents | None = None, dropout: Tensor | None = None
    ) -> LossTerms:
        xf = self.problem.model.xf(weights, self.nodes, dropout)
        terms = loss_terms(xf, self.objective, self.targets.forms, self.multipliers, tangents)
        return terms._replace(loss=terms.loss + self.problem.model.penalty(weights))

    def _metrics(self, first: Int[Tensor, "replica"], terms: LossTerms) -> stopping.StepMetrics:
        """Turn a buffer of loss terms into metrics by replica and step, from step `first` on."""

        def by_replica(buffer: Tensor) -> Tensor:
            return ops.swapaxes(ops.reshape(buffer, (length, width, *buffer.shape[1:])), 0, 1)

        width, length = first.shape[0], terms.loss.shape[0] // first.shape[0]
        forms, terms = self.targets.forms, tree.map_structure(by_replica, terms)
        both = ops.stack([terms.chi2_training, chi2(terms.shift, forms.validation)], axis=2)
        steps = first[:, None] + ops.arange(length, dtype="int32")
        return step_metrics(
            self.problem, steps, terms.loss, both, terms.positivity, forms.points[:, None]
        )

    def _judge_each(
        self, early_stopping: stopping.EarlyStoppingState, metrics: stopping.StepMetrics
    ) -> stopping.EarlyStoppingState:
        def judge(
            number: Tensor, so_far: stopping.EarlyStoppingState
        ) -> stopping.EarlyStoppingState:
            one = tree.map_structure(lambda buffer: buffer[:, number], metrics)
            return stopping.update(self.problem.settings, so_far, one, self.targets.forms.weight)

        return backend.repeat(judge, early_stopping, metrics.step.shape[1])


def _weights_at(buffers: Weights, index: Int[Tensor, "replica"]) -> Weights:
    """Return each replica's weights at its own step of a chunk."""
    rows = index * index.shape[0] + ops.arange(index.shape[0], dtype="int32")
    return tree.map_structure(lambda buffer: ops.take(buffer, rows, axis=0), buffers)


def with_best(
    state: SlotState, early_stopping: stopping.EarlyStoppingState, weights: Weights
) -> SlotState:
    """Store the early-stopping state, and `weights` for each replica that has a new best step."""
    is_new = early_stopping.best_step != state.early_stopping.best_step
    return state._replace(early_stopping=early_stopping, best=where(is_new, weights, state.best))


def where[T](condition: Bool[Tensor, "replica"], these: T, others: T) -> T:
    """Choose between two nests of tensors, replica by replica."""
    return tree.map_structure(
        lambda this, other: ops.where(optimizer.per_replica(condition, other), this, other),
        these,
        others,
    )


def descended(problem: Problem, now: TrainState, gradients: Weights) -> TrainState:
    """Return the state after the optimiser's step with these gradients."""
    weights, optimizer_state = optimizer.update(
        problem.settings.optimizer,
        now.weights,
        problem.model.needed(gradients),
        now.optimizer_state,
        now.step,
    )
    return TrainState(
        problem.model.constrained(weights, now.weights), optimizer_state, now.step + 1
    )


def step_metrics(
    problem: Problem,
    step: Int[Tensor, "*step"],
    loss: Float[Tensor, "*step"],
    chi2: Float[Tensor, "*step 2"],
    positivity: Float[Tensor, "*step set"],
    points: Float[Tensor, "*step 2"],
) -> stopping.StepMetrics:
    """Return what early stopping looks at. `chi2` and `points` are of training and validation."""
    return stopping.StepMetrics(
        step=step,
        loss=loss,
        monitored=chi2[..., 1] + ops.sum(positivity, axis=-1),
        chi2=chi2 / points,
        is_positive=ops.all(positivity < problem.settings.positivity.threshold, axis=-1),
    )
