"""The training loop: each slot of a stack trains one replica, and takes the next when it stops.

There are two stacks. A replica starts in that of direct steps, and moves to that of the surrogate
when its chi2 has settled. If the surrogate proves wrong in a round, the replica goes back, and
takes those steps again. `trust` has the rules.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from keras import tree

from nnpdf_tools.arrays import Array, Float
from nnpdf_tools.card.parameters import STEPS_PER_MULTIPLIER
from nnpdf_tools.training import backend, stopping
from nnpdf_tools.training.problem import Checkpoint, Problem, Task, TrainingResult
from nnpdf_tools.training.stack import Stack, of_slot
from nnpdf_tools.training.steps import SlotState, Targets, hundred_steps, initial_state
from nnpdf_tools.training.surrogate_steps import HUNDREDS_IN_A_ROUND, surrogate_round
from nnpdf_tools.training.trust import Trust

# Called after each round with the epoch of the oldest task. It returns True to pause training.
ProgressCallback = Callable[[int], bool | None]


@dataclass
class _Running:
    """A task in training."""

    task: Task
    history: list[Float[Array, "2"]]
    trust: Trust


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
    """Trains tasks `width` at a time. One compilation serves every call of `train`.

    All the tasks must have the same curvature, unless there are `folds`.
    """

    def __init__(self, problem: Problem, width: int, folds: bool = False) -> None:
        self._problem, self._folds = problem, folds
        nodes = problem.model.nodes(problem.objective.tables.x)
        self._shared = backend.to_device((problem.objective, nodes))
        self._direct_steps = backend.compiled(partial(hundred_steps, problem))
        self._surrogate_steps = backend.compiled(partial(surrogate_round, problem))
        self._direct, self._settled = Stack[_Running](width), Stack[_Running](width)
        self._waiting: deque[tuple[_Running, SlotState]] = deque()  # for a slot of their stack
        self._curvature: Any = None

    def train(
        self, tasks: Iterable[Task | None], report: ProgressCallback = lambda _: None
    ) -> Iterator[TrainingResult]:
        """Train the tasks, and yield each result when its task stops.

        A task is taken from `tasks` only when a slot is free. None means none for now.
        """
        new, direct, settled = iter(tasks), self._direct, self._settled
        for earlier in (direct.replicas, settled.replicas, self._waiting):
            earlier.clear()
        self._curvature = None
        while True:
            self._seat_waiting()
            while not (settled.is_full or direct.is_full) and (task := next(new, None)):
                self._waiting.append(self._start(task))
                self._seat_waiting()
            if direct.replicas and not settled.is_full:
                yield from self._take_direct_steps()
            elif settled.replicas:
                yield from self._take_surrogate_steps()
            else:
                return
            everyone = [*direct.replicas.values(), *settled.replicas.values()]
            everyone += [running for running, _ in self._waiting]
            if report(STEPS_PER_MULTIPLIER * max((len(r.history) for r in everyone), default=0)):
                return

    def unfinished(self) -> Iterator[tuple[Any, Checkpoint]]:
        """Yield the label and the progress of each running task. Call this from `report`."""
        stacks = (self._direct, self._settled)
        seated = [
            (r, stack.state_of(slot)) for stack in stacks for slot, r in stack.replicas.items()
        ]
        for running, state in [*seated, *self._waiting]:
            arrays = tree.flatten((state, np.array(running.trust)))
            yield running.task.label, Checkpoint(arrays, np.reshape(running.history, (-1, 2)))

    def _start(self, task: Task) -> tuple[_Running, SlotState]:
        state = initial_state(self._problem, task.weights)
        trust = Trust.at_first(bool(self._problem.objective.tables.quadratic))
        if task.progress is None:
            return _Running(task, [], trust), state
        *arrays, saved_trust = task.progress.state
        saved = tree.pack_sequence_as(state, arrays)
        typed = tree.map_structure(lambda new, like: np.asarray(new, like.dtype), saved, state)
        return _Running(task, list(task.progress.history), Trust(*saved_trust.tolist())), typed

    def _seat_waiting(self) -> None:
        for _ in range(len(self._waiting)):
            running, state = self._waiting.popleft()
            task, stack = running.task, self._direct if running.trust.wait else self._settled
            if stack.is_full:
                self._waiting.append((running, state))
                continue
            fixed: tuple[Any, ...] = (Targets(task.forms, np.array(task.key, np.int32)),)
            if stack is self._settled and self._folds:
                fixed += (self._curvature_of(task),)
            elif stack is self._settled and self._curvature is None:
                self._curvature = backend.to_device(self._curvature_of(task)[None])
            stack.add(running, state, fixed)

    def _curvature_of(self, task: Task) -> Float[Array, "variable variable"]:
        assert self._problem.surrogate is not None, "or no task would have settled"
        columns = self._problem.surrogate.variables()
        return task.curvature()[np.ix_(columns, columns)]

    @cached_property
    def _shared_by_surrogates(self) -> Any:
        return *self._shared, backend.to_device(self._problem.surrogate)

    def _take_direct_steps(self) -> Iterator[TrainingResult]:
        stack = self._direct
        state, (targets,) = stack.on_device()
        multipliers = self._problem.multipliers(np.asarray(state.train_state.step))
        state = self._direct_steps(state, targets, backend.to_device(multipliers), self._shared)
        yield from self._record(stack, state, 1)
        if self._problem.surrogate is None:
            return
        reached_chi2 = np.asarray(state.early_stopping.reached_chi2)
        for slot, running in sorted(stack.replicas.items()):
            running.trust = running.trust.after_direct_steps(running.history, reached_chi2[slot])
            if not running.trust.wait:
                self._waiting.append((stack.replicas.pop(slot), stack.state_of(slot)))

    def _take_surrogate_steps(self) -> Iterator[TrainingResult]:
        stack = self._settled
        before, (targets, *own) = stack.on_device()
        first = np.asarray(before.train_state.step)
        steps = [first + STEPS_PER_MULTIPLIER * n for n in range(HUNDREDS_IN_A_ROUND)]
        multipliers = backend.to_device(np.stack(list(map(self._problem.multipliers, steps))))
        state, errors = self._surrogate_steps(
            before, targets, multipliers, self._shared_by_surrogates, *own or [self._curvature]
        )
        errors = np.asarray(errors)
        for slot, running in sorted(stack.replicas.items()):
            running.trust = running.trust.after_a_round(errors[slot])
            if running.trust.wait:
                self._waiting.append((stack.replicas.pop(slot), of_slot(before, slot)))
        yield from self._record(stack, state, HUNDREDS_IN_A_ROUND)

    def _record(
        self, stack: Stack[_Running], state: SlotState, hundreds: int
    ) -> Iterator[TrainingResult]:
        """Take the stack's state after a round, and yield the replicas that have stopped."""
        stack.update(state)
        stop_step, chi2 = backend.to_host((state.early_stopping.stop_step, state.chi2))
        for slot, running in sorted(stack.replicas.items()):
            running.history += [chi2[slot]] * hundreds
            if stop_step[slot] != stopping.NEVER:
                yield _outcome(stack.replicas.pop(slot), stack.state_of(slot))


def _outcome(running: _Running, state: SlotState) -> TrainingResult:
    early_stopping = state.early_stopping
    history = running.history[: early_stopping.stop_step // STEPS_PER_MULTIPLIER]
    return TrainingResult(
        label=running.task.label,
        status=stopping.status(early_stopping),
        weights=state.best,
        best_epoch=None
        if early_stopping.best_step == stopping.NEVER
        else int(early_stopping.best_step),
        stop_epoch=int(early_stopping.stop_step),
        chi2=early_stopping.chi2,
        history=np.reshape(history, (-1, 2)),
        last_weights=state.train_state.weights,
        last_chi2=state.chi2,
    )
