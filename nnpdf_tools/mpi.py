"""The processes (MPI ranks) of a job. Without a launcher there is one rank, and no MPI."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from socket import gethostname
from tempfile import NamedTemporaryFile
from typing import Any

from nnpdf_tools.errors import InputError, StageError
from nnpdf_tools.launcher import HYDRA, SRUN, Launcher, find_launcher, is_interactive

_SEPARATE_TASKS = (
    "For separate commands, use `srun --mpi=none env -u SLURM_STEP_NUM_TASKS COMMAND`."
)
_SHARE_IT = "Use a folder on a file system that all the nodes share, or run on one node."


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
        commands = self.gather([(sys.argv[1:], here, here.stat().st_ino, gethostname())])

        def compare() -> None:
            words, folder, inode, host = commands[0]
            for rank, (other, other_folder, other_inode, other_host) in enumerate(commands):
                # Nodes may mount one folder in different places.
                if other != words or (other_folder != folder and other_inode != inode):
                    # srun starts a task in /tmp if its node lacks the working directory.
                    is_local = other == words and other_host != host
                    raise InputError(
                        f"These tasks are one MPI job, but rank 0 has `{shlex.join(words)}` in "
                        f"{folder} on {host}, and rank {rank} `{shlex.join(other)}` in "
                        f"{other_folder} on {other_host}. "
                        + (_SHARE_IT if is_local else _SEPARATE_TASKS)
                    )

        self.once(compare)

    def check_shared(self, folder: Path) -> None:
        """Refuse a folder that is not the same on all the nodes. It need not exist yet."""
        hosts = self.gather([gethostname()])
        if self.once(lambda: len(set(hosts))) == 1:
            return

        def leave_mark() -> Path | None:
            nearest = next(path for path in (folder, *folder.parents) if path.is_dir())
            with suppress(OSError):  # if nothing can be written there, a stage says so
                mark = marks.enter_context(NamedTemporaryFile(prefix=".nnpdf-", dir=nearest))  # noqa: SIM115
                return nearest / Path(mark.name).name
            return None

        with ExitStack() as marks:
            mark = self.once(leave_mark)
            blind = self.gather([gethostname()] if mark and not os.access(mark, os.F_OK) else [])
        if blind:
            raise InputError(
                f"{folder} is on {hosts[0]}'s own disk: {', '.join(sorted(set(blind)))} cannot see "
                f"what is written there. {_SHARE_IT}"
            )
        self.wait()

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


def join_job(*, alone: bool = False) -> World:
    """Make this process a rank. MPI is started only if there are other ranks to join."""
    global _job
    if _job is None:
        launcher = None if alone else find_launcher()
        _job = _connect(launcher) if launcher else World()
    return _job


def without_launcher(environment: Mapping[str, str]) -> dict[str, str]:
    """Return an environment in which a new process does not try to join this one's MPI job."""
    launcher = find_launcher(environment)
    if launcher and launcher.tasks and not (launcher.name == SRUN and is_interactive(environment)):
        raise InputError(
            f"This script runs as one of {launcher.tasks} tasks, and each would start the same "
            f"job. Start it once and give it cores=N, or use the command nnpdf. {_SEPARATE_TASKS}"
        )
    ours = ("PMI_", "PMIX_", "OMPI_COMM_WORLD_", "MPI_LOCAL", "SLURM_STEP_NUM_TASKS")
    return {name: value for name, value in environment.items() if not name.startswith(ours)}


def _connect(launcher: Launcher) -> World:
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
    if may_join(launcher, MPI.Get_library_version()):
        MPI.Init_thread(MPI.THREAD_FUNNELED)
    if not MPI.Is_initialized() or (launcher.tasks or 1) > MPI.COMM_WORLD.size:
        raise InputError(wrong_launcher(launcher, vendor))
    return World(MPI.COMM_WORLD, MPI.COMM_WORLD.Split_type(MPI.COMM_TYPE_SHARED).rank)


def may_join(launcher: Launcher, library: str) -> bool:
    """Tell whether an MPI library, known by the text of its version, may try to start.

    One that lacks the launcher's protocol would end the process with a message of its own.
    """
    if configured := re.search("^MPICH configure:(.*)", library, re.MULTILINE):
        return launcher.protocol != "PMIx" or "pmix" in configured[1].lower()
    if library.startswith("Open MPI") and launcher.protocol != "PMIx":
        return launcher.name != HYDRA and (launcher.name != SRUN or _open_mpi_has_pmi())
    return True


def _open_mpi_has_pmi() -> bool:
    """Tell whether Open MPI was built for SLURM's PMI-1 or PMI-2 or for Cray's, as 4 can be."""
    if not (program := shutil.which("ompi_info")):
        return False
    parts = subprocess.run([program, "--parsable"], capture_output=True, check=False).stdout
    return re.search(rb"^mca:pmix:(s1|s2|cray):", parts, re.MULTILINE) is not None


def wrong_launcher(launcher: Launcher, vendor: str) -> str:
    """Return the message for tasks that cannot find each other, with the cure."""
    if launcher.name == SRUN:
        option = "pmix" if vendor == "Open MPI" else "pmi2"
        is_tried = launcher.protocol == {"pmix": "PMIx", "pmi2": "PMI"}[option]
        option = "another --mpi of `srun --mpi=list`" if is_tried else f"--mpi={option}"
        problem, cure = "srun's --mpi", f"Give srun {option}, or use the mpirun of that MPI."
    else:
        problem, cure = launcher.name, "Use the mpirun of that MPI."
    return (
        f"{launcher.tasks or 'Several'} processes were started, but each is alone: {problem} does "
        f"not belong to mpi4py's MPI ({vendor}). {cure} For your cluster's own MPI, load its "
        f"module and `pip uninstall mpich`. {_SEPARATE_TASKS}"
    )
