"""How the benchmarks time a training step and a whole command."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"


class Finished(NamedTuple):
    result: dict[str, Any]
    seconds: float
    megabytes: int  # the peak of one rank


def command(*arguments: object, ranks: int = 1) -> Finished:
    programs, start = Path(sys.executable).parent, time.monotonic()
    launcher = [programs / "mpirun", "-n", ranks] if ranks > 1 else []
    words = list(map(str, [*launcher, programs / "nnpdf", *arguments, "--json"]))
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        output, peak = process.stdout.read(), os.wait4(process.pid, 0)[2].ru_maxrss // 1024
    return Finished(json.loads(output), time.monotonic() - start, peak)


def step(card: Path) -> tuple[int, float]:
    """Return the default width, and the mean seconds per replica per step from epoch 100 on."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
        return fresh_process.submit(_step, card).result()


def _step(card: Path) -> tuple[int, float]:
    from nnpdf_tools.stages.run_state import open_run
    from nnpdf_tools.stages.setupfit import set_up
    from nnpdf_tools.stages.worker import Worker

    run = open_run(card, card.with_suffix(""))
    set_up(run)
    worker, reached = Worker(run), {}
    width = worker.ensemble().width
    worker.train(
        [(0, n + 1) for n in range(width)], lambda e: reached.update({e: time.monotonic()})
    )
    hundreds = [reached[e + 100] - reached[e] for e in reached if e and e + 100 in reached]
    return width, fmean(hundreds) / 100 / width
