"""The processes (MPI ranks) of a job. Without a launcher there is one rank, and no MPI."""

import os
import shlex
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from nnpdf_tools.errors import InputError, StageError

# An MPI library finds its peers through PMI or PMIx, so every launcher sets one of these.
_LAUNCHER_VARIABLES = ("PMI_RANK", "PMI_FD", "PMI_PORT", "PMIX_RANK", "OMPI_COMM_WORLD_SIZE")
_SEPARATE_TASKS = (
    "For separate commands, use `srun --mpi=none env -u SLURM_STEP_NUM_TASKS COMMAND`."
)


class World:
    """This process's rank, and its communication with the other ranks of the job.

    All the ranks must call each method together, except `abort`.
    """

    def __init__(self, communicator: Any = None, rank_in_node: int = 0) -> None:
        self._communicator = communicator
        self.rank: int = communicator.rank if communicator else 0
        self.size: int = communicator.size if communicator else 1
        self.rank_in_node = rank_in_node

    def once[T](self, work: Callable[[], T]) -> T:
        """Do the work on rank 0, and give its result to every rank."""
        result: Any = work() if self.rank == 0 else None
        self.wait()
        return self._communicator.bcast(result) if self._communicator else result

    def share[T](self, items: list[T]) -> list[T]:
        """Return this rank's slice of the items."""
        return items[self.rank :: self.size]

    def gather[T](self, items: list[T]) -> list[T]:
        """Return the items of all the ranks on rank 0, and none on the others."""
        if not self._communicator:
            return items
        self.wait()
        return [item for part in self._communicator.gather(items) or [] for item in part]

    def wait(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        """Wait for the other ranks, calling `meanwhile` now and then.

        It sleeps between checks, since a blocking MPI call would keep a core busy.
        """
        if self._communicator:
            barrier, pause = self._communicator.Ibarrier(), 1e-3
            while not barrier.Test():
                meanwhile()
                time.sleep(pause)
                pause = min(2 * pause, 0.1)

    def check_same_command(self) -> None:
        """Refuse a job whose ranks were given different commands or working directories.

        Each rank does only its share of a command, so the rest of the work would be skipped.
        """
        if self.size == 1:
            return
        here = Path.cwd()
        commands = self.gather([(sys.argv[1:], here, here.stat().st_ino)])

        def compare() -> None:
            words, folder, inode = commands[0]
            for rank, (other, other_folder, other_inode) in enumerate(commands):
                # Nodes may mount one folder in different places.
                if other != words or (other_folder != folder and other_inode != inode):
                    raise InputError(
                        f"These tasks are one MPI job, but rank 0 has `{shlex.join(words)}` in "
                        f"{folder}, and rank {rank} `{shlex.join(other)}` in {other_folder}. "
                        f"{_SEPARATE_TASKS}"
                    )

        self.once(compare)

    def abort(self, status: int) -> None:
        """End the whole job, since the other ranks would wait for this one for ever."""
        if self.size > 1:
            sys.stderr.flush()
            time.sleep(0.2)  # the launcher drops the output that it has not yet forwarded
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # MPI's own report would bury ours
            self._communicator.Abort(status)


_job: World | None = None


def world() -> World:
    """Return this process's World. Outside a job, as in a notebook, it has a single rank."""
    return _job or World()


def is_in_job() -> bool:
    """Tell whether this process has been set up to run stages."""
    return _job is not None


def join_job() -> World:
    """Make this process a rank, starting MPI if a launcher started the process."""
    global _job
    _job = _job or _connect()
    return _job


def without_launcher(environment: Mapping[str, str]) -> dict[str, str]:
    """Return an environment in which a new process does not try to join this one's MPI job."""
    if _launched() > 1:
        raise InputError(
            f"This script runs as one of {_launched()} tasks, and each would start the same job. "
            f"Start it once and give it cores=N, or use the command nnpdf. {_SEPARATE_TASKS}"
        )
    ours = ("PMI_", "PMIX_", "OMPI_COMM_WORLD_")
    return {name: value for name, value in environment.items() if not name.startswith(ours)}


def _connect() -> World:
    launched = _launched()
    if launched == 1 and not any(name in os.environ for name in _LAUNCHER_VARIABLES):
        return World()
    try:
        import mpi4py

        mpi4py.rc(initialize=False, finalize=True)
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise StageError(
            "mpi4py finds no MPI library. Load your cluster's MPI module, or install "
            "nnpdf-tools with its mpich extra."
        ) from error
    vendor = MPI.get_vendor()[0]
    # MPICH cannot join a job of Open MPI, so it need not try.
    if "OMPI_COMM_WORLD_SIZE" not in os.environ or "MPICH" not in vendor:
        MPI.Init_thread(MPI.THREAD_FUNNELED)
    elif launched == 1:
        return World()
    if not MPI.Is_initialized() or launched > MPI.COMM_WORLD.size:
        raise InputError(
            f"{launched} processes were started, but each is alone: the launcher does not belong "
            f"to mpi4py's MPI ({vendor}). Use the mpirun of that MPI, or srun with the --mpi that "
            "it needs. For your cluster's own MPI, load its module and `pip uninstall mpich`. "
            f"{_SEPARATE_TASKS}"
        )
    return World(MPI.COMM_WORLD, MPI.COMM_WORLD.Split_type(MPI.COMM_TYPE_SHARED).rank)


def _launched() -> int:
    """Return how many processes the launcher says that it started."""
    # mpirun starts its own helpers with srun, and a shell from `srun --pty` is one task of many.
    names = ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE"]
    names += [] if "SLURM_PTY_PORT" in os.environ else ["SLURM_STEP_NUM_TASKS"]
    return next((int(os.environ[name]) for name in names if os.environ.get(name)), 1)
