"""Run a stage in processes of its own, for a caller that is not a job itself, such as a notebook.

A stage needs one thread for each rank, settings that TensorFlow takes only once, and libraries
that end the process when they fail. In a new process, it gives the command's result bit for bit,
and leaves the caller's process as it was.
"""

import inspect
import os
import pickle
import shutil
import subprocess
import sys
from collections.abc import Callable, Collection
from functools import wraps
from math import inf
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from nnpdf_tools.card.thresholds import Thresholds
from nnpdf_tools.errors import InputError, StageError
from nnpdf_tools.mpi import is_in_job, without_launcher
from nnpdf_tools.storage.locks import lock

_ENTRY_POINT = "nnpdf_tools.cli.library_job"
REQUEST, RESULT, ERROR = "request", "result", "error"  # the files through which a job is called
CALLER = "caller"  # a lock that is held for as long as the caller lives
# The lowest and the highest value of each whole-number option of a stage.
LIMITS = {
    "cores": (1, None),
    "stack_width": (1, 1024),
    "keep": (1, None),
    "fits": (2, 9999),
    "trials": (1, 99999),
    "select": (1, None),
    "replay": (0, None),
}
_KINDS: dict[str, tuple[Any, str]] = {
    "card": (str | os.PathLike, "a card's file or a run"),
    **dict.fromkeys(("output", "grids"), (str | os.PathLike, "a folder")),
    **dict.fromkeys(("pdf", "against"), (str | os.PathLike, "a set's name, its folder or a run")),
    "replicas": (Collection, "a list of ids, such as range(1, 101)"),
    "thresholds": (Thresholds, "such as nnpdf.Thresholds(chi2=3)"),
}


def in_a_job[**P, T](stage: Callable[P, T]) -> Callable[P, T]:
    """Decorate a stage: it runs here if this process is a rank, and else on `cores` new ranks."""

    @wraps(stage)
    def call(*arguments: P.args, **options: P.kwargs) -> T:
        given = inspect.signature(stage).bind(*arguments, **options).arguments
        for name, value in given.items():
            _check_argument(name, value)
        if is_in_job():
            return stage(*arguments, **options)
        return _launch((call, arguments, options), given.get("cores") or 1)

    return call


def _check_argument(name: str, value: Any) -> None:
    if name in LIMITS:
        low, high = LIMITS[name]
        is_right = isinstance(value, Integral) and low <= int(value) <= (high or inf)
        wanted = "a whole number " + (f"from {low} to {high}" if high else f"of at least {low}")
    else:
        kind, wanted = _KINDS.get(name, (object, ""))
        is_right = isinstance(value, kind)
    if value is not None and not is_right:
        raise InputError(f"{name} is {value!r:.80}, but must be {wanted}.")


def save_message(path: Path, content: object) -> None:
    """Store a call, a result or an error, in the private folder of one job."""
    path.write_bytes(pickle.dumps(content))


def load_message(path: Path) -> Any:
    """Read what `save_message` has stored."""
    return pickle.loads(path.read_bytes())


def _launch(request: object, cores: int) -> Any:
    with TemporaryDirectory(prefix="nnpdf-") as name, lock(Path(name, CALLER)):
        save_message((folder := Path(name)) / REQUEST, request)
        # -P keeps a file such as numpy.py in the working directory from being imported.
        status = _wait_for([*_mpirun(cores), sys.executable, "-P", "-m", _ENTRY_POINT, name])
        for path in sorted(folder.glob(f"{ERROR}_*")):
            raise load_message(path)
        if status or not (folder / RESULT).exists():
            raise StageError(
                f"The job ended with status {status}, and has no result. If it was stopped, the "
                "same call goes on from there."
            )
        return load_message(folder / RESULT)


def _mpirun(cores: int) -> list[str]:
    if cores == 1:
        return []
    beside_python = shutil.which("mpirun", path=Path(sys.executable).parent)
    if not (mpirun := beside_python or shutil.which("mpirun")):
        raise InputError(
            f"cores={cores} needs mpirun. Install nnpdf-tools with its mpich extra, or load your "
            "cluster's MPI module."
        )
    return [mpirun, "-n", str(cores)]


def _wait_for(command: list[str]) -> int:
    """Run a job and return its exit status. An interrupt stops the job.

    Its output is passed on to sys.stderr, which a notebook shows.
    """
    with subprocess.Popen(
        command,
        # mpirun calls srun, which would wait for ever for the cores of a caller that srun started.
        env={"SLURM_OVERLAP": "1"} | without_launcher(os.environ),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as job:
        try:
            for line in job.stdout or ():
                print(line, end="", file=sys.stderr, flush=True)
        except BaseException:
            job.terminate()  # it saves the replicas that are in training
            job.communicate()
            raise
    return job.returncode
