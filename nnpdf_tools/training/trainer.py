"""The training loop: each slot of a stack trains one replica, and takes the next when it stops."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from keras import tree

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.parameters import STEPS_PER_MULTIPLIER
from nnpdf_tools.training import backend, stopping
from nnpdf_tools.training.problem import Checkpoint, Problem, Task, TrainingResult
from nnpdf_tools.training.steps import SlotState, Targets, hundred_steps, initial_state

# Called every hundred steps with the epoch of the oldest task. It returns True to pause training.
ProgressCallback = Callable[[int], bool | None]


class _Slot(NamedTuple):
    label: Any
    history: list[Float[Array, "2"]]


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
        self._slots: dict[int, _Slot] = {}
        self._state: Any = None

    def train(
        self, tasks: Iterable[Task], report: ProgressCallback = lambda _: None
    ) -> Iterator[TrainingResult]:
        """Train the tasks, and yield each result when its task stops.

        A task is taken from `tasks` only when a slot is free.
        """
        waiting, slots, targets, on_device = iter(tasks), self._slots, None, None
        slots.clear()
        while True:
            for index in range(self._width):
                if index not in slots and (task := next(waiting, None)) is not None:
                    slots[index], state = self._start(task)
                    self._state = _put(self._state, index, state, self._width)
                    target = Targets(task.forms, np.array(task.key, np.int32))
                    targets, on_device = _put(targets, index, target, self._width), None
            if not slots:
                return
            on_device = on_device or backend.to_device(targets)
            multipliers = self._problem.multipliers(self._state.train_state.step)
            state, multipliers = backend.to_device((self._state, multipliers))
            state = backend.to_host(self._advance(state, on_device, multipliers, self._shared))
            self._state = state
            for index in sorted(slots):
                if state.early_stopping.stop_step[index] == stopping.NEVER:
                    slots[index].history.append(state.chi2[index].copy())
                else:
                    yield _outcome(slots.pop(index), _take(state, index))
            hundreds = max((len(slot.history) for slot in slots.values()), default=0)
            if report(STEPS_PER_MULTIPLIER * hundreds):
                return

    def unfinished(self) -> Iterator[tuple[Any, Checkpoint]]:
        """Yield the label and the progress of each running task. Call this from `report`."""
        for index, slot in self._slots.items():
            state = tree.flatten(_take(self._state, index))
            yield slot.label, Checkpoint(state, np.array(slot.history))

    def _start(self, task: Task) -> tuple[_Slot, SlotState]:
        state = initial_state(self._problem, task.weights)
        if task.progress is None:
            return _Slot(task.label, []), state
        saved = tree.pack_sequence_as(state, task.progress.state)
        typed = tree.map_structure(lambda new, like: np.asarray(new, like.dtype), saved, state)
        return _Slot(task.label, list(task.progress.history)), typed


def _put(stack: Any, index: int, single: Any, width: int) -> Any:
    """Write one replica's arrays into a slot. The first replica fills all, so none is empty."""
    if stack is None:
        return tree.map_structure(lambda array: np.stack([backend.rounded(array)] * width), single)
    for stacked, array in zip(tree.flatten(stack), tree.flatten(single), strict=True):
        stacked[index] = array
    return stack


def _take(stack: SlotState, index: int) -> SlotState:
    return tree.map_structure(lambda array: np.array(array[index]), stack)


def _outcome(slot: _Slot, state: SlotState) -> TrainingResult:
    early_stopping = state.early_stopping
    return TrainingResult(
        label=slot.label,
        status=stopping.status(early_stopping),
        weights=state.best,
        best_epoch=None
        if early_stopping.best_step == stopping.NEVER
        else int(early_stopping.best_step),
        stop_epoch=int(early_stopping.stop_step),
        chi2=early_stopping.chi2,
        history=np.reshape(slot.history, (-1, 2)),
    )
