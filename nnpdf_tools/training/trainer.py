"""The loop: a stack of slots, each training one replica and taking the next when it stops."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from keras import ops, tree

from nnpdf_tools.arrays import Array, Float, Int, Tensor
from nnpdf_tools.replicas.reduction import Chi2Forms
from nnpdf_tools.training import backend, genetic, optimizer, stopping
from nnpdf_tools.training.loss import STEPS_PER_MULTIPLIER, Terms, loss_terms
from nnpdf_tools.training.model import Nodes, Weights
from nnpdf_tools.training.problem import Outcome, Problem, Task


class _State(NamedTuple):
    weights: Weights
    memory: optimizer.Memory
    step: Int[Tensor, "replica"]
    chi2: Float[Tensor, "replica 2"]
    record: stopping.Record


class _Targets(NamedTuple):
    forms: Chi2Forms
    key: Int[Tensor, "replica"]


@dataclass
class _Slot:
    label: Any
    history: list[Float[Array, "2"]] = field(default_factory=list)


def default_width(problem: Problem, device: str) -> int:
    """Return how many replicas to stack.

    It must not depend on how many there are to train, since the width changes the rounding and
    with it the result. On a CPU, DIS fits are fastest while the stack stays in the cache, and
    hadronic ones when many replicas share each pass through the tables.
    """
    if problem.model.settings.is_genetic:
        return 8 if device == "GPU" else 1  # its mutants are a stack already
    if device == "GPU":
        return 64
    hadronic_weights = sum(forms.matrices.size for forms in problem.objective.tables.quadratic)
    return 32 if hadronic_weights > 10**7 else 8


class Trainer:
    """Trains tasks `width` at a time. One compilation serves every call of `train`."""

    def __init__(self, problem: Problem, width: int) -> None:
        self._problem, self._width = problem, width
        nodes = problem.model.nodes(problem.objective.tables.x)
        self._shared = backend.to_device((problem.objective, nodes))
        self._advance = backend.compiled(self._many_steps)

    def train(
        self, tasks: Iterable[Task], report: Callable[[int], None] = lambda _: None
    ) -> Iterator[Outcome]:
        """Yield each task's outcome as it stops. Tasks are drawn only when a slot is free.

        `report` is told, every hundred steps, how far the oldest running task has come.
        """
        waiting = iter(tasks)
        slots: list[_Slot | None] = [None] * self._width
        stack = targets = None
        while True:
            for index in range(self._width):
                if slots[index] is None and (task := next(waiting, None)) is not None:
                    slots[index], targets = _Slot(task.label), None
                    stack = _put(stack, index, self._start(task), self._width)
            if stack is None or not any(slots):
                return
            targets = targets or backend.to_device(stack[1])
            multipliers = self._problem.multipliers(stack[0].step)
            state, multipliers = backend.to_device((stack[0], multipliers))
            state = backend.to_host(self._advance(state, targets, multipliers, self._shared))
            stack = state, stack[1]
            for index, slot in enumerate(slots):
                if slot is not None and state.record.stop_step[index] == stopping.NEVER:
                    slot.history.append(state.chi2[index].copy())
                elif slot is not None:
                    slots[index] = None
                    yield _outcome(
                        slot, tree.map_structure(lambda a, i=index: np.array(a[i]), state.record)
                    )
            report(STEPS_PER_MULTIPLIER * max(len(slot.history) if slot else 0 for slot in slots))

    def _start(self, task: Task) -> tuple[_State, _Targets]:
        state = _State(
            task.weights,
            optimizer.initial_memory(self._problem.model.settings.optimizer, task.weights),
            np.zeros((), np.int32),
            np.zeros(2),
            stopping.initial_record(task.weights),
        )
        return state, _Targets(task.forms, np.array(task.key, np.int32))

    def _many_steps(
        self, state: _State, targets: _Targets, multipliers: Tensor, shared: tuple[Any, Nodes]
    ) -> _State:
        """Take the steps between two changes of the multipliers, in one call of the device."""
        model, (objective, nodes) = self._problem.model, shared
        settings = model.settings

        def evaluate(weights: Weights, dropout: Tensor | None = None) -> Terms:
            xf = model.xf(weights, nodes, dropout)
            terms = loss_terms(xf, objective, targets.forms, multipliers)
            return terms._replace(loss=terms.loss + model.penalty(weights))

        def descend(now: _State) -> tuple[Weights, optimizer.Memory, Terms]:
            dropout = None
            if settings.dropout:
                dropout = model.dropout(now.weights, nodes, targets.key, now.step)
            gradients, terms = backend.gradient(lambda w: evaluate(w, dropout), now.weights)
            weights, memory = optimizer.update(
                settings.optimizer, now.weights, gradients, now.memory, now.step
            )
            judged = terms if dropout is None else evaluate(now.weights)
            return model.constrained(weights, now.weights), memory, judged

        def breed(now: _State) -> tuple[Weights, optimizer.Memory, Terms]:
            weights, terms = genetic.generation(evaluate, now.weights, targets.key, now.step)
            return weights, now.memory, terms

        def step(now: _State) -> _State:
            weights, memory, terms = (breed if settings.is_genetic else descend)(now)
            chi2 = ops.stack([terms.chi2_training, terms.chi2_validation], 1) / targets.forms.points
            record = stopping.judge(settings, now.record, now.weights, terms, chi2, now.step)
            return _State(weights, memory, now.step + 1, chi2, record)

        return backend.repeat(step, state, STEPS_PER_MULTIPLIER)


def _put(stack: Any, index: int, single: Any, width: int) -> Any:
    """Write one replica's arrays into a slot. The first fills every slot, so none is empty."""
    if stack is None:
        return tree.map_structure(lambda array: np.stack([backend.rounded(array)] * width), single)
    for stacked, array in zip(tree.flatten(stack), tree.flatten(single), strict=True):
        stacked[index] = array
    return stack


def _outcome(slot: _Slot, record: stopping.Record) -> Outcome:
    return Outcome(
        label=slot.label,
        status=stopping.status(record),
        weights=record.weights,
        best_epoch=None if record.best_step == stopping.NEVER else int(record.best_step),
        stop_epoch=int(record.stop_step),
        chi2=record.chi2,
        history=np.reshape(slot.history, (-1, 2)),
    )
