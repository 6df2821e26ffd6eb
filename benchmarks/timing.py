"""How the benchmarks time a training step and a whole command."""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

from nnpdf_tools.cli.environment import set_environment

set_environment()
# ruff: noqa: E402 (numpy reads the environment when it is imported)

import numpy as np
import pandas as pd
import yaml

from nnpdf_tools.rundir.records import read_setup


class Finished(NamedTuple):
    result: dict[str, Any]
    seconds: float
    megabytes: int  # the peak of one rank


def words(*arguments: object, ranks: int = 1) -> list[str]:
    programs = Path(sys.executable).parent
    launcher = [programs / "mpirun", "-n", ranks] if ranks > 1 else []
    return list(map(str, [*launcher, programs / "nnpdf", *arguments, "--json"]))


def command(*arguments: object, ranks: int = 1) -> Finished:
    start = time.monotonic()
    with subprocess.Popen(words(*arguments, ranks=ranks), stdout=subprocess.PIPE) as process:
        output, peak = process.stdout.read(), os.wait4(process.pid, 0)[2].ru_maxrss // 1024
    return Finished(json.loads(output), time.monotonic() - start, peak)


def use_reference_data(shared: Path) -> None:
    os.environ["NNPDF_THEORY_PATH"] = str(shared / "NNPDF" / "theories")
    os.environ["LHAPDF_DATA_PATH"] = str(shared / "LHAPDF")


def fresh_card(path: Path, card: dict[str, Any], epochs: int | None = None) -> Path:
    """Write a card, and remove its run. With `epochs`, every replica takes so many and passes."""
    if epochs:
        lenient = {"positivity": card["parameters"]["positivity"] | {"threshold": 1e30}}
        lenient |= {"epochs": epochs, "stopping_patience": 1.0, "threshold_chi2": 1e30}
        card = card | {"parameters": card["parameters"] | lenient}
    shutil.rmtree(path.with_suffix(""), ignore_errors=True)
    path.write_text(yaml.safe_dump(card))
    return path


def write_dense_covariance(run: Path, path: Path) -> None:
    """Write a theory covariance that correlates every point of a run with every other."""
    data = read_setup(run / "setup.h5").data
    labels = pd.MultiIndex.from_arrays([data.dataset, data.dataset, data.index])
    shift = 0.01 * data.central
    pd.DataFrame(np.outer(shift, shift), labels, labels).to_csv(path, float_format="%.9g")


def step(card: Path) -> tuple[int, float]:
    """Return the default width, and the mean seconds per replica per step from epoch 100 on.

    The card must make every replica take all its epochs. A first stack is trained to compile.
    """
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
        return fresh_process.submit(_step, card).result()


def _step(card: Path) -> tuple[int, float]:
    from nnpdf_tools.fitting.worker import Worker
    from nnpdf_tools.rundir.opening import locate_run
    from nnpdf_tools.setup.setting_up import set_up

    run = locate_run(card, card.with_suffix(""))
    set_up(run)
    worker, times = Worker(run), []
    width = worker.ensemble().width
    for first in (1 + width, 1):
        times.clear()
        stack = [(0, first + n) for n in range(width)]
        worker.train(stack, lambda _: times.append(time.monotonic()))
    return width, (times[-1] - times[0]) / (run.card.parameters.epochs - 100) / width
