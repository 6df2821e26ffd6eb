"""What one call of the device does: the steps between two changes of the multipliers.

Steps are taken in stretches, and judged after each, since the validation chi2 of many steps is
one pass through its matrix.

A pass through the hadronic tables costs as much as ten steps without one. So a linearised stretch
runs on their tangents at an anchor. Its best point is the next anchor, and the pass that gives the
tangents there also gives its exact figures. Only those decide what is kept. A point that a
replica has jumped to is never the best, so it does not spoil the tangents.
"""

from typing import NamedTuple, TypeVar

import numpy as np
from keras import ops, tree

from nnpdf_tools.arrays import Float, Int, Tensor
from nnpdf_tools.card.parameters import STEPS_PER_MULTIPLIER
from nnpdf_tools.replicas.reduction import Chi2Forms
from nnpdf_tools.theory.convolution import Tangents, tangents_at
from nnpdf_tools.training import backend, genetic, optimizer, stopping
from nnpdf_tools.training.loss import Objective, Terms, chi2, loss_terms
from nnpdf_tools.training.model import Nodes, Weights
from nnpdf_tools.training.problem import Problem

T = TypeVar("T")


class Walker(NamedTuple):
    weights: Weights
    memory: optimizer.Memory
    step: Int[Tensor, "replica"]


class Anchor(NamedTuple):
    weights: Weights
    step: Int[Tensor, "replica"]
    multipliers: Float[Tensor, "replica constrained_point"]


class State(NamedTuple):
    walker: Walker
    anchor: Anchor
    record: stopping.Record
    best: Weights  # exactly as they were judged
    chi2: Float[Tensor, "replica 2"]  # per point, of the last step that was judged


class Targets(NamedTuple):
    forms: Chi2Forms
    key: Int[Tensor, "replica"]


def initial_state(problem: Problem, weights: Weights) -> State:
    """Return that of one replica, as arrays."""
    step = np.zeros((), np.int32)
    walker = Walker(weights, optimizer.initial_memory(problem.settings.optimizer, weights), step)
    anchor = Anchor(weights, step, problem.schedule[:, 0])
    return State(walker, anchor, stopping.initial_record(), weights, np.zeros(2))


def hundred_steps(
    problem: Problem,
    state: State,
    targets: Targets,
    multipliers: Float[Tensor, "replica constrained_point"],
    shared: tuple[Objective, Nodes],
) -> State:
    steps = _Steps(problem, targets, multipliers, *shared)
    stretch = steps.linearised if problem.linearised else steps.exact
    return backend.repeat(lambda _, s: stretch(s), state, STEPS_PER_MULTIPLIER // problem.stretch)


class _Steps(NamedTuple):
    problem: Problem
    targets: Targets
    multipliers: Float[Tensor, "replica constrained_point"]
    objective: Objective
    nodes: Nodes

    def exact(self, start: State) -> State:
        walker, weights, figures = self._walk(start.walker, None)
        record = self._judge_each(start.record, figures)
        best = _at(weights, ops.maximum(record.best_step - start.walker.step, 0))
        return _with_record(start, record, best)._replace(walker=walker, chi2=figures.chi2[:, -1])

    def linearised(self, start: State) -> State:
        anchor, first = start.anchor, start.walker.step
        xf = self.problem.model.xf(anchor.weights, self.nodes)
        tangents = tangents_at(self.objective.tables, ops.transpose(xf), ops)
        terms = self._replace(multipliers=anchor.multipliers)._evaluate(anchor.weights, tangents)
        exact = self._figures(anchor.step, terms)
        now = _with_record(start, self._judge_each(start.record, exact), anchor.weights)

        walker, weights, figures = self._walk(start.walker, tangents)
        promising = self._judge_each(now.record, figures).best_step - first
        lowest = ops.argmin(ops.where(ops.isnan(figures.loss), np.inf, figures.loss), axis=1)
        index = ops.where(promising >= 0, promising, ops.cast(lowest, "int32"))
        anchor = Anchor(_at(weights, index), first + index, self.multipliers)
        return now._replace(walker=walker, anchor=anchor, chi2=exact.chi2[:, 0])

    def _walk(
        self, start: Walker, tangents: Tangents | None
    ) -> tuple[Walker, Weights, stopping.Figures]:
        """Take a stretch of steps. Each adds its stack of weights to the end of a trail."""
        forms, width, length = self.targets.forms, start.step.shape[0], self.problem.stretch

        def step(_: Tensor, carried: tuple[Walker, Tensor, T]) -> tuple[Walker, Tensor, T]:
            def note(trail: Tensor, new: Tensor) -> Tensor:
                return ops.slice_update(trail, [row, *[0] * len(new.shape[1:])], new)

            now, row, trails = carried
            after, terms = self._step(now, tangents)
            return after, row + width, tree.map_structure(note, trails, (now.weights, terms))

        sets = ops.matmul(self.multipliers, self.objective.positivity)
        trails = tree.map_structure(
            lambda like: ops.zeros((length * width, *like.shape[1:]), like.dtype),
            (start.weights, Terms(forms.points[:, 0], forms.points[:, 0], sets, forms.centre)),
        )
        end, _, (weights, terms) = backend.repeat(step, (start, 0, trails), length)
        return end, weights, self._figures(start.step, terms)

    def _step(self, now: Walker, tangents: Tangents | None) -> tuple[Walker, Terms]:
        """Return the next weights, and the terms of these."""
        model, settings, key = self.problem.model, self.problem.settings, self.targets.key
        if settings.is_genetic:
            weights, terms = genetic.generation(self._evaluate, now.weights, key, now.step)
            return Walker(weights, now.memory, now.step + 1), terms
        mask = model.dropout(now.weights, self.nodes, key, now.step) if settings.dropout else None
        slopes, terms = backend.gradient(lambda w: self._evaluate(w, tangents, mask), now.weights)
        weights, memory = optimizer.update(
            settings.optimizer, now.weights, slopes, now.memory, now.step
        )
        after = Walker(model.constrained(weights, now.weights), memory, now.step + 1)
        return after, terms if mask is None else self._evaluate(now.weights)

    def _evaluate(
        self, weights: Weights, tangents: Tangents | None = None, dropout: Tensor | None = None
    ) -> Terms:
        xf = self.problem.model.xf(weights, self.nodes, dropout)
        terms = loss_terms(xf, self.objective, self.targets.forms, self.multipliers, tangents)
        return terms._replace(loss=terms.loss + self.problem.model.penalty(weights))

    def _figures(self, first: Int[Tensor, "replica"], terms: Terms) -> stopping.Figures:
        """Turn a trail of terms into figures with a second axis, for the steps from `first` on."""

        def by_replica(trail: Tensor) -> Tensor:
            return ops.swapaxes(ops.reshape(trail, (length, width, *trail.shape[1:])), 0, 1)

        width, length = first.shape[0], terms.loss.shape[0] // first.shape[0]
        forms, terms = self.targets.forms, tree.map_structure(by_replica, terms)
        validation = chi2(terms.shift, forms.validation)
        return stopping.Figures(
            step=first[:, None] + ops.arange(length, dtype="int32"),
            loss=terms.loss,
            monitored=validation + ops.sum(terms.positivity, axis=2),
            chi2=ops.stack([terms.chi2_training, validation], 2) / forms.points[:, None],
            is_positive=ops.all(terms.positivity < self.problem.settings.positivity.threshold, 2),
        )

    def _judge_each(self, record: stopping.Record, figures: stopping.Figures) -> stopping.Record:
        def judge(number: Tensor, so_far: stopping.Record) -> stopping.Record:
            one = tree.map_structure(lambda trail: trail[:, number], figures)
            return stopping.judge(self.problem.settings, so_far, one, self.targets.forms.weight)

        return backend.repeat(judge, record, figures.step.shape[1])


def _at(trails: Weights, index: Int[Tensor, "replica"]) -> Weights:
    """Return each replica's weights at its own step of a stretch."""
    rows = index * index.shape[0] + ops.arange(index.shape[0], dtype="int32")
    return tree.map_structure(lambda trail: ops.take(trail, rows, axis=0), trails)


def _with_record(state: State, record: stopping.Record, weights: Weights) -> State:
    """Keep the weights of the replicas whose record has a new best step."""
    is_new = record.best_step != state.record.best_step
    best = tree.map_structure(
        lambda new, old: ops.where(optimizer.per_replica(is_new, old), new, old),
        weights,
        state.best,
    )
    return state._replace(record=record, best=best)
