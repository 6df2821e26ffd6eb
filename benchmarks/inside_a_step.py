"""Show where a training step's time goes, and how near each part comes to the machine's peak.

    python benchmarks/inside_a_step.py RUN

RUN needs only its card.yml and setup.h5. TensorFlow's profiler times the matrix products, each of
which is known by the size of its largest operand. The peak is that of a large product in numpy.
"""

import os
import re
import sys
import time
from collections import Counter
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory

import timing  # noqa: F401 (it sets one thread, before numpy starts)

# isort: split
import numpy as np

from nnpdf_tools.fitting.worker import Worker
from nnpdf_tools.rundir.opening import locate_run
from nnpdf_tools.training.ensemble import Ensemble, ReplicaInput

EPOCHS, PROFILED = 3000, 1000  # the profile is of the hundred steps from there


def peak_gflops() -> float:
    matrix, seconds = np.ones((2000, 2000), np.float32), []
    for _ in range(5):
        start = time.monotonic()
        matrix @ matrix
        seconds.append(time.monotonic() - start)
    return 16 / min(seconds)


def parts(ensemble: Ensemble, order: ReplicaInput) -> dict[str, tuple[set[int], float]]:
    """Return each part's sizes of operand, and its operations per replica per step."""
    problem, width = ensemble.problem, ensemble.width
    tables, forms = problem.objective.tables, ensemble.task(order).forms.training
    nodes = problem.model.nodes(tables.x).logs.shape[1]
    hadronic, slopes = ([prod(f.matrices.shape[:n]) for f in tables.quadratic] for n in (3, 2))
    passes = 1 / problem.chunk if problem.linearised else 1
    return {
        "network": (set(), 6 * nodes * problem.settings.weights),
        "linear tables": ({tables.linear.size}, 4 * tables.linear.size),
        "χ²": ({width * g.size for g in forms}, 4 * sum(g.size for g in forms)),
        "tangents": ({width * size for size in slopes}, 4 * sum(slopes)),
        "hadronic tables": (set(hadronic), 2 * sum(hadronic) * passes),
    }


def products(folder: Path) -> list[tuple[int, float]]:
    """Return the size of the largest operand of each matrix product, and its microseconds."""
    from tensorflow.tsl.profiler.protobuf.xplane_pb2 import XSpace

    code = max(folder.glob("*after_optimizations.txt"), key=os.path.getsize).read_text()
    shapes = dict(re.findall(r"%(\S+) = \w+\[([\d,]+)\]", code))
    for name, members in re.findall(r"%(\S+) = \((.*?)\) [a-z]", code):  # of tuples
        shapes |= {f"{name}#{n}": s for n, s in enumerate(re.findall(r"\[([\d,]*)\]", members))}
    operands = dict(re.findall(r"%((?:dot|ynn_fusion)\S*) = \S+ \w+\((.*?)\)", code))
    return [
        (max(prod(map(int, shapes[o].split(","))) for o in inputs), event.duration_ps / 1e6)
        for plane in XSpace.FromString(next(folder.rglob("*.xplane.pb")).read_bytes()).planes
        for line in plane.lines
        for event in line.events
        if (
            inputs := re.findall(
                r"%([^,]+)", operands.get(plane.event_metadata[event.metadata_id].name, "")
            )
        )
    ]


def main(folder: Path, scratch: Path) -> None:
    import tensorflow as tf

    os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} --xla_dump_to={scratch}"
    worker = Worker(run := locate_run(folder, None))
    parameters = run.card.parameters.changed({"epochs": EPOCHS, "stopping_patience": 1})
    ensemble = Ensemble(worker.tables, run.card.model_copy(update={"parameters": parameters}))
    data, reached = worker.setup.data, []
    reduced = worker.tables.reduced(data, worker.setup.t0)
    orders = [ReplicaInput(n + 1, data, reduced) for n in range(ensemble.width)]

    def report(epoch: int) -> None:
        reached.append(time.monotonic())
        if epoch == PROFILED:
            tf.profiler.experimental.start(str(scratch))
        if epoch == PROFILED + 100:
            tf.profiler.experimental.stop()

    list(ensemble.fit(orders, report))
    steps, known, spent = 100 * ensemble.width, parts(ensemble, orders[0]), Counter[str]()
    for size, microseconds in products(scratch):
        part = next((name for name, (sizes, _) in known.items() if size in sizes), "network")
        spent[part] += microseconds / steps
    whole, peak = 1e6 * np.median(np.diff(reached)) / steps, peak_gflops()
    rows = [(name, spent[name], flops) for name, (_, flops) in known.items() if flops]
    rows += [("all else", whole - spent.total(), 0), ("step", whole, sum(r[2] for r in rows))]
    print(f"| part | µs | MFLOP | share of {peak:.0f} GFLOP/s |\n|---|--:|--:|--:|")
    for name, microseconds, flops in rows:
        share = flops / microseconds / 1e3 / peak
        print(f"| {name} | {microseconds:.0f} | {flops / 1e6:.2f} | {share:.0%} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
