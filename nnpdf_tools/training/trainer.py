"""The loop: a stack of slots, each training one replica and taking the next when it stops."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from keras import tree

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.training import backend, stopping
from nnpdf_tools.training.loss import STEPS_PER_MULTIPLIER
from nnpdf_tools.training.problem import Outcome, Problem, Task
from nnpdf_tools.training.steps import State, Targets, hundred_steps, initial_state


@dataclass
class _Slot:
    label: Any
    history: list[Float[Array, "2"]] = field(default_factory=list)


def default_width(problem: Problem, device: str) -> int:
    """Return how many replicas to stack.

    It must not depend on how many there are to train, since the width changes the rounding and
    with it the result. On a CPU, fits are fastest while the stack stays in the cache, unless
    each step is a pass through large tables, which many replicas should share.
    """
    if problem.settings.is_genetic:
        return 8 if device == "GPU" else 1  # its mutants are a stack already
    if device == "GPU":
        return 64
    hadronic_weights = sum(forms.matrices.size for forms in problem.objective.tables.quadratic)
    return 32 if hadronic_weights > 10**7 and not problem.linearised else 8


class Trainer:
    """Trains tasks `width` at a time. One compilation serves every call of `train`."""

    def __init__(self, problem: Problem, width: int) -> None:
        self._problem, self._width = problem, width
        nodes = problem.model.nodes(problem.objective.tables.x)
        self._shared = backend.to_device((problem.objective, nodes))
        self._advance = backend.compiled(partial(hundred_steps, problem))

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
                    start = (
                        initial_state(self._problem, task.weights),
                        Targets(task.forms, np.array(task.key, np.int32)),
                    )
                    stack = _put(stack, index, start, self._width)
            if stack is None or not any(slots):
                return
            targets = targets or backend.to_device(stack[1])
            multipliers = self._problem.multipliers(stack[0].walker.step)
            state, multipliers = backend.to_device((stack[0], multipliers))
            state = backend.to_host(self._advance(state, targets, multipliers, self._shared))
            stack = state, stack[1]
            for index, slot in enumerate(slots):
                if slot is not None and state.record.stop_step[index] == stopping.NEVER:
                    slot.history.append(state.chi2[index].copy())
                elif slot is not None:
                    slots[index] = None
                    yield _outcome(slot, _take(state, index))
            report(STEPS_PER_MULTIPLIER * max(len(slot.history) if slot else 0 for slot in slots))


def _put(stack: Any, index: int, single: Any, width: int) -> Any:
    """Write one replica's arrays into a slot. The first fills every slot, so none is empty."""
    if stack is None:
        return tree.map_structure(lambda array: np.stack([backend.rounded(array)] * width), single)
    for stacked, array in zip(tree.flatten(stack), tree.flatten(single), strict=True):
        stacked[index] = array
    return stack


def _take(stack: State, index: int) -> State:
    return tree.map_structure(lambda array: np.array(array[index]), stack)


def _outcome(slot: _Slot, state: State) -> Outcome:
    record = state.record
    return Outcome(
        label=slot.label,
        status=stopping.status(record),
        weights=state.best,
        best_epoch=None if record.best_step == stopping.NEVER else int(record.best_step),
        stop_epoch=int(record.stop_step),
        chi2=record.chi2,
        history=np.reshape(slot.history, (-1, 2)),
    )
