"""Time each kind of training step alone, and show how near it comes to the machine's peak.

    python benchmarks/inside_a_step.py RUN...

A RUN needs only its card.yml and setup.h5. The peak is that of a large product in numpy. Only the
matrix products of a step are counted.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import timing  # noqa: F401 (it sets one thread, before numpy starts)

# isort: split
import numpy as np

from nnpdf_tools.fitting.worker import Worker
from nnpdf_tools.rundir.opening import locate_run
from nnpdf_tools.training import backend
from nnpdf_tools.training.ensemble import ReplicaInput
from nnpdf_tools.training.problem import Problem, Task
from nnpdf_tools.training.steps import Targets, hundred_steps, initial_state
from nnpdf_tools.training.surrogate_steps import CHUNK, HUNDREDS_IN_A_ROUND, surrogate_round


def fastest(work: Callable[[], Any]) -> float:
    seconds = []
    for _ in range(8):
        start = time.monotonic()
        work()
        seconds.append(time.monotonic() - start)
    return min(seconds)


def operations(problem: Problem, task: Task) -> tuple[float, float]:
    """Return the operations of a direct step and of one on the surrogate, per replica."""
    tables, shared = problem.objective.tables, problem.surrogate
    exact = 2 * sum(forms.matrices.size for forms in tables.quadratic)
    tangents = sum(len(matrices) * len(columns) for columns, matrices in tables.quadratic)
    data = 4 * (tables.linear.size + tangents + sum(g.size for g in task.forms.training))
    fine, rough = (
        6 * problem.settings.weights * nodes.logs.shape[1]
        for nodes in (problem.model.nodes(tables.x), shared.nodes)
    )
    each = rough + 2 * shared.variables().size ** 2 + 4 * (shared.linear.size + shared.slopes.size)
    now_and_then = 1.5 * data / CHUNK + exact / (100 * HUNDREDS_IN_A_ROUND)
    return fine + data + exact / problem.chunk, each + now_and_then


def measure(folder: Path, peak: float) -> None:
    from keras import tree

    worker = Worker(locate_run(folder, None))
    ensemble, data = worker.ensemble(), worker.setup.data
    problem, width, reduced = (
        ensemble.problem,
        ensemble.width,
        worker.tables.reduced(data, worker.setup.t0),
    )
    tasks = [ensemble.task(ReplicaInput(n + 1, data, reduced)) for n in range(width)]
    slots = [(initial_state(problem, t.weights), Targets(t.forms, np.int32(t.key))) for t in tasks]
    stack = backend.to_device(tree.map_structure(lambda *arrays: np.stack(arrays), *slots))
    columns, first = problem.surrogate.variables(), problem.multipliers(np.zeros(width, int))
    shared = (problem.objective, problem.model.nodes(problem.objective.tables.x))
    curvature = tasks[0].curvature()[np.ix_(columns, columns)][None]
    every = np.stack([first] * HUNDREDS_IN_A_ROUND)
    kinds = {
        "direct": (hundred_steps, 1, (first, shared)),
        "surrogate": (
            surrogate_round,
            HUNDREDS_IN_A_ROUND,
            (every, (*shared, problem.surrogate), curvature),
        ),
    }
    for name, flops in zip(kinds, operations(problem, tasks[0]), strict=True):
        function, hundreds, inputs = kinds[name]
        call = partial(
            backend.compiled(partial(function, problem)), *stack, *backend.to_device(inputs)
        )
        step = fastest(lambda call=call: np.asarray(tree.flatten(call())[0])) / (
            100 * hundreds * width
        )
        cells = f"{1e6 * step:.0f} | {flops / 1e6:.2f} | {flops / step / peak:.0%}"
        print(f"| {folder.name}, {name} | {cells} |")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    matrix = np.ones((2000, 2000), np.float32)
    peak = 16e9 / fastest(lambda: matrix @ matrix)
    print(f"| step | µs | MFLOP | share of {peak / 1e9:.0f} GFLOP/s |\n|---|--:|--:|--:|")
    for argument in sys.argv[1:]:
        measure(Path(argument), peak)
